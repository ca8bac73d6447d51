/* The "spec" reporter of node --test, its default since Node 23. Before that it was TAP.
 * A line for each test and then totals, and at the end the failures again with their errors. */
#include <string.h>

#include "guest/results/formats/format.h"

#define SEPARATOR " > "

struct node_reader {
    struct test_list run;
    struct titles suites;
    uint64_t failed_suites;
    bool has_totals;
    bool in_recap;
    struct listed unexplained[TEST_LIST_MAX_DETAILS]; /* borrowed from `run` */
    size_t unexplained_count;
    struct detail *failure;
};

static void end_run(struct node_reader *node, struct test_list *out)
{
    if (!node->has_totals && node->run.len > 0)
        test_list_raise(&node->run, RESULTS_CUT);
    test_list_move(out, &node->run);
    titles_leave(&node->suites, 0);
    *node = (struct node_reader){0};
}

/* The title in "title (1.25ms)", or nothing. Mocha's times have no fraction. */
static struct span timed_title(const struct node_reader *node, struct span text)
{
    struct span title = line_without_time(text);
    struct span time = span_tail(text, text.len - title.len);
    bool is_timed = span_ends(time, "ms)") && (node->run.len > 0 || span_has_byte(time, '.'));
    return span_head(title, is_timed ? title.len : 0);
}

static bool read_result(struct node_reader *node, struct span text, size_t depth)
{
    bool failed = span_skip(&text, "✖ ");
    bool is_heading = !failed && span_skip(&text, "▶ ");
    if (!failed && !is_heading && !span_skip(&text, "✔ ") && !span_skip(&text, "﹣ ") &&
        !span_skip(&text, "⚠ "))
        return false;
    /* A test that is skipped or to do has the reason after its time. */
    bool skipped = span_contains(text, "ms) # ");
    if (skipped)
        text.len = span_before(text, "ms) # ").len + strlen("ms)");
    struct span title = timed_title(node, text);
    if (title.len == 0 && is_heading)
        titles_enter(&node->suites, depth, text);
    if (title.len == 0)
        return false;

    const char *suite = depth < TITLES_MAX_DEPTH ? node->suites.at[depth] : NULL;
    enum mark mark = skipped ? MARK_SKIPPED : failed ? MARK_FAILED : MARK_PASSED;
    if (!skipped && suite != NULL && span_is(title, suite))
        mark = failed ? MARK_GROUP_FAILED : MARK_GROUP_PASSED;
    node->failed_suites += mark == MARK_GROUP_FAILED;
    titles_leave(&node->suites, depth);

    AUTO_BUF name = BUF_INIT(NAME_MAX_RAW);
    titles_add(&node->suites, depth, SEPARATOR, &name);
    buf_add(&name, title);
    bool has_detail = test_list_add(&node->run, mark, buf_span(&name)) != NULL;
    if (has_detail && node->unexplained_count < ARRAY_LEN(node->unexplained))
        node->unexplained[node->unexplained_count++] = node->run.items[node->run.len - 1];
    return true;
}

/* The recap gives a test's title without those of its suites. */
static struct detail *take_failure(struct node_reader *node, struct span title)
{
    AUTO_FREE char *ending = xasprintf(SEPARATOR "%.*s", SPAN_ARG(title));
    for (size_t i = 0; i < node->unexplained_count; i++) {
        struct listed *item = &node->unexplained[i];
        if (span_is(title, item->name) || span_ends(span_of(item->name), ending)) {
            struct detail *detail = item->detail;
            node->unexplained_count--;
            memmove(item, item + 1, (node->unexplained_count - i) * sizeof *item);
            return detail;
        }
    }
    return NULL;
}

/* False once the run's last line is past. */
static bool read_ending(struct node_reader *node, struct span line)
{
    if (span_is(line, "✖ failing tests:"))
        node->in_recap = true;
    else if (!node->in_recap)
        return line.len == 0 || span_starts(line, "ℹ ");
    else if (span_skip(&line, "✖ ") || span_skip(&line, "⚠ "))
        node->failure = take_failure(node, line_without_time(line));
    else if (span_skip(&line, "  ") || line.len == 0)
        detail_add(node->failure, line);
    else
        return span_starts(line, "test at ");
    return true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct node_reader *node = state;
    if (node->has_totals && read_ending(node, line))
        return true;
    if (node->has_totals)
        end_run(node, out);
    if (span_starts(line, "ℹ fail ")) {
        /* A test with subtests is in that count, and is listed as a group. */
        uint64_t failed = line_count_after(line, " fail ");
        failed -= MIN_OF(failed, node->failed_suites);
        test_list_close(&node->run, (struct test_totals){.failed = failed});
        node->has_totals = true;
        return true;
    }
    size_t indent = line_take_indent(&line);
    return read_result(node, line, indent / 2);
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    end_run(state, out);
}

const struct format format_node = {sizeof(struct node_reader), read_line, finish, PRODUCER_NODE};
