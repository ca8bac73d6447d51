#include "app/review/repo/listing.h"

#include "base/crypto.h"
#include "base/text.h"

#define MAX_LFS_BYTES (64 * GIB)

bool listing_parse_file(struct span line, struct listed_file *out)
{
    struct span mode;
    out->path = line;
    return span_take_field(&out->path, ' ', &mode) &&
           span_take_field(&out->path, ' ', &out->type) &&
           span_take_field(&out->path, '\t', &out->id) && text_is_git_id(out->id) &&
           out->path.len > 0;
}

bool listing_parse_submodule(struct span line, struct listed_submodule *out)
{
    out->url = line;
    return span_take_field(&out->url, '\t', &out->commit) &&
           span_take_field(&out->url, '\t', &out->name) &&
           span_take_field(&out->url, '\t', &out->path) && text_is_git_id(out->commit);
}

bool listing_parse_lfs_file(struct span line, struct listed_lfs_file *out)
{
    struct span size;
    out->path = line;
    return span_take_field(&out->path, ' ', &out->oid) && span_take_field(&out->path, ' ', &size) &&
           out->oid.len == SHA256_HEX_SIZE - 1 && text_is_git_id(out->oid) &&
           span_to_number(size, MAX_LFS_BYTES, &out->size);
}

bool listing_parse_match(struct span line, struct listed_match *out)
{
    struct span digits;
    uint64_t number = 0;
    out->text = line;
    if (!span_take_field(&out->text, ':', &out->path) ||
        !span_take_field(&out->text, ':', &digits) || !span_to_number(digits, INT32_MAX, &number))
        return false;
    out->line = (uint32_t)number;
    return true;
}
