/* What a check prints or writes, through every parser of test results. */
#include <stdlib.h>

#include "app/review/checks/narrow.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = span_bytes(data, size);
    AUTO_TESTS tests = {0};
    AUTO_BUF plain = BUF_INIT(MIB);
    tests_parse_junit(&tests, input);
    tests_parse_lines(&tests, input);
    tests_parse_go(&tests, input, &plain);

    AUTO_STRLIST failed = {0};
    tests_failed(&tests, &failed);
    for (size_t i = 0; i < failed.len; i++) {
        struct span name = span_of(failed.items[i]);
        if (name.len > TESTS_MAX_NAME || !text_is_utf8(name) || span_has_byte(name, '\n'))
            abort();
    }
    AUTO_FREE char *selection = narrow_to_failures(&tests);
    if (selection != NULL && !text_is_name(span_of(selection), " _=\"$-'^()|\\\n"))
        abort();
    return 0;
}
