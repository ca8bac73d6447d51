/* Mocha: a line for each test, the totals, and then a numbered block for each failure.
 * A suite's title cannot be told from what tests print, so a name is the test's alone. */
#include "guest/results/formats/format.h"

struct mocha_reader {
    struct test_list run;

    size_t blank_lines;
    bool may_have_started; /* Mocha starts with two blank lines */
    bool has_opening;      /* and goes on with a title */
    bool has_heavy_marks;  /* as Mocha has printed since version 9 */
    bool ends_in_failure;  /* the last line before the totals is one's */
    bool has_totals;
    struct test_totals totals;
    uint64_t blocks;
    size_t next_item; /* where to look for the next block's test */
    bool in_title;
    bool in_block;
    struct detail *failure;
};

/* Many programs print check marks and lists, so the totals say which lines were results. */
static void end_run(struct mocha_reader *mocha, struct test_list *out)
{
    struct test_list *run = &mocha->run;
    if (run->named.skipped != mocha->totals.skipped)
        test_list_drop(run, MARK_SKIPPED);
    if (mocha->has_totals && mocha->totals.failed == 0)
        test_list_drop(run, MARK_FAILED);
    if (mocha->has_totals)
        test_list_close(run, mocha->totals);
    /* Nothing says that it stopped for `bail`, which its config may set. */
    if (!mocha->has_totals || (mocha->totals.failed == 1 && mocha->ends_in_failure))
        test_list_raise(run, RESULTS_CUT);
    if (mocha->has_totals || (mocha->has_opening && mocha->has_heavy_marks))
        test_list_move(out, run);
    test_list_release(run);
    *mocha = (struct mocha_reader){.blank_lines = mocha->blank_lines};
}

static bool skip_numbering(struct span *text, uint64_t expected)
{
    struct span rest = *text;
    uint64_t number = 0;
    if (!span_take_decimal(&rest, &number) || number != expected || !span_skip(&rest, ") "))
        return false;
    *text = rest;
    return true;
}

static bool read_result(struct mocha_reader *mocha, struct span text, struct test_list *out)
{
    bool is_heavy = span_skip(&text, "✔ ");
    uint64_t count = 0;
    bool is_dots = span_starts(text, ".") || span_starts(text, "․") || span_is(text, "!");
    if (is_heavy && !mocha->has_heavy_marks)
        test_list_drop(&mocha->run, MARK_PASSED);
    mocha->has_heavy_marks |= is_heavy;
    if (is_heavy || (!mocha->has_heavy_marks && span_skip(&text, "✓ "))) {
        test_list_add(&mocha->run, MARK_PASSED,
                      span_ends(text, "ms)") ? line_without_time(text) : text);
    } else if (skip_numbering(&text, mocha->run.named.failed + 1)) {
        test_list_add(&mocha->run, MARK_FAILED, text);
    } else if (span_skip(&text, "- ")) {
        test_list_add(&mocha->run, MARK_SKIPPED, text);
    } else if (span_take_decimal(&text, &count) && span_starts(text, " passing (")) {
        mocha->has_totals = true;
        mocha->totals.passed = count;
        return true;
    } else if (span_is(text, "─")) {
        /* AVA's lines are much the same, up to this rule. */
        mocha->has_opening = false;
        end_run(mocha, out);
    }
    if (mocha->run.len > 0)
        mocha->ends_in_failure = mocha->run.items[mocha->run.len - 1].mark == MARK_FAILED;
    else if (is_dots)
        mocha->ends_in_failure = span_ends(text, "!");
    return false;
}

/* The title is the last line of the heading, after those of the suites. Reporters
 * such as "dot" have not named the test before. */
static void read_title(struct mocha_reader *mocha, struct span text)
{
    if (!span_ends(text, ":"))
        return;
    mocha->in_title = false;
    while (mocha->next_item < mocha->run.len &&
           mocha->run.items[mocha->next_item].mark != MARK_FAILED)
        mocha->next_item++;
    if (mocha->next_item < mocha->run.len)
        mocha->failure = mocha->run.items[mocha->next_item].detail;
    else
        mocha->failure = test_list_add(&mocha->run, MARK_FAILED, span_head(text, text.len - 1));
    mocha->next_item++;
}

/* False once the run's last line is past. */
static bool read_ending(struct mocha_reader *mocha, struct span line, struct span text)
{
    struct span rest = text;
    uint64_t count = 0;
    bool at_margin = line.len - text.len == 2;
    bool expects_block = mocha->blocks < mocha->totals.failed;
    if (at_margin && expects_block && skip_numbering(&text, mocha->blocks + 1)) {
        mocha->blocks++;
        mocha->in_title = true;
        mocha->in_block = true;
    }
    if (mocha->in_title) {
        read_title(mocha, text);
    } else if (mocha->in_block) {
        detail_add(mocha->failure, line);
        return expects_block || mocha->blank_lines < 2;
    } else if (span_take_decimal(&rest, &count) && span_is(rest, " pending")) {
        mocha->totals.skipped = count;
    } else if (span_is(rest, " failing")) {
        mocha->totals.failed = count;
    } else {
        return expects_block;
    }
    return true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct mocha_reader *mocha = state;
    struct span text = line;
    size_t indent = line_take_indent(&text);
    mocha->has_opening |= mocha->blank_lines >= 2 && indent == 2;
    mocha->blank_lines = line.len == 0 ? mocha->blank_lines + 1 : 0;
    if (mocha->has_totals && read_ending(mocha, line, text))
        return true;
    if (mocha->has_totals)
        end_run(mocha, out);
    /* What looked like results before Mocha can have started was something else. */
    if (mocha->blank_lines == 2 && !mocha->may_have_started) {
        end_run(mocha, out);
        mocha->may_have_started = true;
    }
    return indent >= 2 && read_result(mocha, text, out);
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    end_run(state, out);
}

const struct format format_mocha = {sizeof(struct mocha_reader), read_line, finish, PRODUCER_MOCHA};
