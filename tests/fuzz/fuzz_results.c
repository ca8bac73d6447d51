/* What a guest says about the tests that a check ran. */
#include <stdlib.h>

#include "app/review/checks/results.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct results results = results_parse(span_bytes(data, size));
    if (results.ran < 0 || results.skipped < 0 ||
        (results.state == RESULTS_DAMAGED && results.tests.count > 0))
        abort();
    for (size_t i = 0; i < results.tests.count; i++) {
        const struct test *test = &results.tests.items[i];
        struct span name = span_of(test->name);
        if (!text_is_utf8(name) || text_has_control(name) ||
            tests_find(&results.tests, test->name) != test)
            abort();
    }
    tests_release(&results.tests);
    return 0;
}
