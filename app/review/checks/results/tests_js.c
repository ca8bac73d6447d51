/* What Mocha, Jest and Vitest print when no reporter is chosen. Mocha lists each
 * test. The other two list each file, and of its tests only those that fail. */
#include <ctype.h>
#include <string.h>

#include "app/review/checks/results/tests.h"

#define CHECK_MARK "\xE2\x9C\x93 "
#define HEAVY_CHECK_MARK "\xE2\x9C\x94 "
#define BULLET "\xE2\x97\x8F "

/* Cuts off a remark such as " (12ms)" or " (3 tests) 5ms". */
static struct span without_figures(struct span text)
{
    for (size_t i = text.len; i >= 3; i--) {
        if (memcmp(text.data + i - 3, " (", 2) == 0 && isdigit((unsigned char)text.data[i - 1]))
            return span_head(text, i - 3);
    }
    return text;
}

static bool is_mocha_total(struct span line)
{
    uint64_t count = 0;
    return span_take_decimal(&line, &count) && span_starts(line, " passing (");
}

static void parse_mocha(struct tests *run, struct span output)
{
    AUTO_TESTS seen = {0};
    /* After the total, the failures are listed again. npm prints "> " before the next script. */
    bool recapping = false;
    for (struct span line; span_take_line(&output, &line);) {
        struct span text = span_trim(line);
        uint64_t number = 0;
        if (span_starts(line, "> ")) {
            recapping = false;
        } else if (!span_starts(line, "  ")) {
            continue;
        } else if (is_mocha_total(text)) {
            recapping = true;
        } else if (span_skip(&text, HEAVY_CHECK_MARK) || span_skip(&text, CHECK_MARK)) {
            recapping = false;
            tests_note_another(run, &seen, span_ends(text, "ms)") ? without_figures(text) : text,
                               true);
        } else if (!recapping && span_take_decimal(&text, &number) && span_skip(&text, ") ")) {
            tests_note_another(run, &seen, text, false);
        }
    }
}

static bool is_script(struct span path)
{
    static const char *const endings[] = {".js", ".jsx", ".mjs", ".cjs",
                                          ".ts", ".tsx", ".mts", ".cts"};
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        if (span_ends(path, endings[i]))
            return true;
    }
    return false;
}

/* Jest puts a file's failures under its line, and Vitest on it. */
static void parse_files(struct tests *run, struct span output)
{
    bool in_failed_file = false;
    for (struct span line; span_take_line(&output, &line);) {
        line = span_trim(line);
        if (in_failed_file && span_skip(&line, BULLET)) {
            if (!span_is(line, "Console") && !span_is(line, "Test suite failed to run"))
                tests_note(run, line, false);
            continue;
        }
        bool passed = span_skip(&line, "PASS ") || span_skip(&line, CHECK_MARK);
        if (!passed && !span_skip(&line, "FAIL "))
            continue;
        struct span file = span_trim(without_figures(span_before(span_before(line, " > "), " [ ")));
        if (!is_script(file))
            continue;
        in_failed_file = !passed;
        tests_note(run, file, passed);
        if (span_contains(line, " > "))
            tests_note(run, line, passed);
    }
}

void tests_parse_js(struct tests *run, struct span output)
{
    if (span_contains(output, " passing ("))
        parse_mocha(run, output);
    parse_files(run, output);
}
