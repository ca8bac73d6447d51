/* Unity: "file:line:name:PASS" for each test, then "3 Tests 1 Failures 0 Ignored". */
#include "base/text.h"
#include "guest/results/formats/format.h"

static bool read_result(struct test_list *run, struct span line)
{
    struct span rest = line;
    struct span file = {0};
    struct span name = {0};
    uint64_t number = 0;
    if (!span_take_field(&rest, ':', &file) || !span_take_decimal(&rest, &number) ||
        !span_skip(&rest, ":") || !span_take_field(&rest, ':', &name) ||
        !text_is_name(name, "_(), "))
        return false;
    struct span result = span_before(rest, ":");
    if (span_is(line_without_time(result), "PASS"))
        test_list_add(run, MARK_PASSED, name);
    else if (span_is(result, "IGNORE"))
        test_list_add(run, MARK_SKIPPED, name);
    else if (span_is(result, "FAIL"))
        detail_add(test_list_add(run, MARK_FAILED, name), line);
    else
        return false;
    return true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct test_list *run = state;
    struct span rest = line;
    uint64_t count = 0;
    if (!span_take_decimal(&rest, &count) || !span_starts(rest, " Tests ") ||
        !span_ends(span_trim(rest), " Ignored"))
        return read_result(run, line);

    uint64_t failed = line_count_before(rest, " Failures");
    uint64_t skipped = line_count_before(rest, " Ignored");
    test_list_close(run, (struct test_totals){.passed = count - MIN_OF(count, failed + skipped),
                                              .failed = failed,
                                              .skipped = skipped});
    test_list_move(out, run);
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct test_list *run = state;
    if (run->len > 0)
        test_list_raise(run, RESULTS_CUT);
    test_list_move(out, run);
}

const struct format format_unity = {sizeof(struct test_list), read_line, finish, PRODUCER_OTHER};
