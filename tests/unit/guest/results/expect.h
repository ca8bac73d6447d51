/* expect.h: what the results file holds, for a given output and report. */
#pragma once

#include "guest/results/formats/parse.h"
#include "guest/results/list/encode.h"
#include "tests/unit/unit.h"

/* For the caller to free. `xml` may be NULL. */
static inline char *results_of(const char *output, const char *xml)
{
    struct span report = span_of(xml);
    AUTO_TEST_LIST list = {0};
    AUTO_BUF file = BUF_INIT(RESULTS_MAX_BYTES);
    parse_results(span_of(output), &report, xml == NULL ? 0 : 1, &list);
    encode_results(&list, &file);
    return buf_take(&file);
}

/* `expected` is the file without its first word, and with "|" between lines. */
#define assert_results(output, xml, expected)              \
    do {                                                   \
        AUTO_FREE char *file_ = results_of(output, xml);   \
        assert_string_equal(on_one_line(file_), expected); \
    } while (0)

#define assert_output(output, expected) assert_results(output, NULL, expected)
#define assert_report(xml, expected) assert_results("", xml, expected)

static inline const char *on_one_line(char *file)
{
    for (char *c = file; *c != '\0'; c++) {
        if (*c == '\n')
            *c = c[1] == '\0' ? '\0' : '|';
    }
    return file + sizeof "results";
}
