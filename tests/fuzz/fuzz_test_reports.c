/* What a check prints or writes, through every parser of test results. Whatever it is,
 * the results file must keep its form. */
#include <stdlib.h>

#include "base/text.h"
#include "guest/results/echo.h"
#include "guest/results/formats/junit.h"
#include "guest/results/formats/parse.h"
#include "guest/results/list/encode.h"
#include "tests/fuzz/fuzz.h"

static void check_form(struct span file)
{
    struct span line = {0};
    if (!text_is_utf8(file) || !span_take_field(&file, '\n', &line))
        abort();
    AUTO_TABLE names = {0};
    size_t room = 0;
    while (span_take_field(&file, '\n', &line)) {
        if (span_starts(line, "> ")) {
            if (line.len >= room)
                abort();
            room -= line.len + 1;
            continue;
        }
        if (line.len < 3 || line.len - 2 > RESULTS_MAX_NAME || text_has_control(line))
            abort();
        room = mark_is_failure((enum mark)line.data[0]) ? RESULTS_MAX_DETAIL : 0;
        bool *is_taken = table_get(&names, span_tail(line, line.len - 2), sizeof *is_taken);
        if (*is_taken)
            abort();
        *is_taken = true;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = span_bytes(data, size);
    AUTO_TEST_LIST list = {0};
    AUTO_BUF file = BUF_INIT(RESULTS_MAX_BYTES);
    parse_results(input, &input, junit_is_report(input) ? 1 : 0, &list);
    encode_results(&list, &file);
    check_form(buf_span(&file));

    struct echo echo;
    echo_init(&echo);
    echo_add(&echo, span_head(input, ECHO_MAX_ADD));
    echo_finish(&echo);
    echo_release(&echo);
    return 0;
}
