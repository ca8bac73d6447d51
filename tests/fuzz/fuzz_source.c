/* A repository's file, or a person's text, through all that looks inside one on the host. */
#include <stdlib.h>

#include "app/github/app/anchors.h"
#include "app/review/agents/findings/fingerprint.h"
#include "app/review/agents/text/functions.h"
#include "app/review/agents/text/lines.h"
#include "app/review/agents/text/sections.h"
#include "app/review/probes/mutation.h"
#include "app/worker/runs/remarks.h"
#include "tests/fuzz/fuzz.h"

static void read_as_code(struct span text)
{
    for (struct span line; span_take_line(&text, &line);) {
        if (functions_name_in(line).len > line.len)
            abort();
        functions_is_named(line, "name");
        for (enum language language = LANGUAGE_PYTHON; language <= LANGUAGE_C; language++) {
            AUTO_FREE char *mutated = mutation_of(language, line, span_before(text, "\n"));
            if (mutated != NULL && span_is(line, mutated))
                abort();
        }
    }
}

static void read_by_line(struct span text)
{
    uint32_t count = lines_count(text);
    if (lines_range(text, 1, count).len != text.len || !lines_equal(text, text))
        abort();
    if (count == 0)
        return;
    uint32_t middle = count / 2 + 1;
    AUTO_BUF replaced = BUF_INIT(4 * text.len + KIB);
    lines_replace(&replaced, text, middle, count, text);
    char name[FINGERPRINT_SIZE];
    fingerprint_code(text, middle, name);
    fingerprint_line("a.c", text, middle, name);
    if (fingerprint_find("a.c", text, name) > count)
        abort();
}

static void read_as_prose(struct span text)
{
    AUTO_BUF guide = BUF_INIT(2 * text.len + KIB);
    sections_add_for_review(&guide, text, text.len % 2 == 0);
    AUTO_STRLIST numbers = {0};
    remarks_find_issues(text, "acme/app", &numbers);
    for (size_t i = 0; i < numbers.len; i++) {
        uint64_t number = 0;
        if (!span_to_number(span_of(numbers.items[i]), INT64_MAX, &number))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = span_bytes(data, size);
    read_as_code(text);
    read_by_line(text);
    read_as_prose(text);
    AUTO_JSON comment = json_pack("{si si}", "start_line", 2, "line", 3);
    anchors_is_in_one_hunk(comment, text);
    return 0;
}
