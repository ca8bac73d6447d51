/* Meson always writes a report. Its output is taken so that what it relays from the
 * tests that fail is not read as results. */
#include "guest/results/formats/format.h"

struct meson_reader {
    bool is_running;
};

/* "1/3 project:name   OK   0.01s" */
static bool is_first_result(struct span line)
{
    static const char *const words[] = {" OK ",      " FAIL ",         " SKIP ",          " ERROR ",
                                        " TIMEOUT ", " EXPECTEDFAIL ", " UNEXPECTEDPASS "};
    uint64_t number = 0;
    line_take_indent(&line);
    if (!span_skip(&line, "1/") || !span_take_decimal(&line, &number) || !span_starts(line, " "))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        struct span time = span_trim(line_after(line, words[i]));
        if (span_take_decimal(&time, &number) && span_skip(&time, ".") &&
            span_take_decimal(&time, &number) && span_starts(time, "s"))
            return true;
    }
    return false;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct meson_reader *meson = state;
    if (span_is(line, "No tests defined."))
        test_list_raise(out, RESULTS_WHOLE);
    if (meson->is_running)
        meson->is_running = !span_starts(line, "Full log written to ");
    else
        meson->is_running = is_first_result(line);
    return meson->is_running;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    const struct meson_reader *meson = state;
    if (meson->is_running)
        test_list_raise(out, RESULTS_CUT);
}

const struct format format_meson = {sizeof(struct meson_reader), read_line, finish, PRODUCER_OTHER};
