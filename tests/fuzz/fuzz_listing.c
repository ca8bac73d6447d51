/* A line in which a guest lists a file, a submodule, a Git LFS file or a match. */
#include <stdlib.h>

#include "app/review/repo/listing.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

/* Ids go into commands and URLs. */
static void check_id(struct span id)
{
    if ((id.len != 40 && id.len != 64) || !text_is_name(id, ""))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span line = span_bytes(data, size);
    struct listed_file file;
    struct listed_submodule submodule;
    struct listed_lfs_file lfs;
    struct listed_match match;
    if (listing_parse_file(line, &file))
        check_id(file.id);
    if (listing_parse_submodule(line, &submodule))
        check_id(submodule.commit);
    if (listing_parse_lfs_file(line, &lfs))
        check_id(lfs.oid);
    if (listing_parse_match(line, &match) && match.path.len + match.text.len >= size)
        abort();
    return 0;
}
