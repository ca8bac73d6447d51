#include "app/render/checks.h"

#include "app/protocol/conclusion.h"
#include <inttypes.h>

#define OUTPUT_MAX_BYTES (4 * KIB)

/* Of those that can share a line. */
static const char *const labels[VERDICT_COUNT] = {
    [VERDICT_NOT_RUN] = "Not run",
    [VERDICT_PASSED] = "Passed",
    [VERDICT_ALREADY_FAILING] = "Already failing without this change",
    [VERDICT_FIXED] = "Fixed by this change",
};

static enum conclusion conclusion_of(const struct check_result *check)
{
    return conclusion_of_check(check->verdict, check->cause);
}

/* The others share a line. */
static bool has_own_paragraph(const struct check_result *check)
{
    if (check->cause == CAUSE_BLOCKED)
        return false;
    return conclusion_of(check) != CONCLUSION_SUCCESS || check->verdict == VERDICT_FLAKY ||
           check_drops_tests(check);
}

/* The caller releases the list. */
static struct strlist names_with(const struct report *report, enum verdict verdict,
                                 bool with_paragraph)
{
    struct strlist names = {0};
    for (size_t i = 0; i < report->check_count; i++) {
        const struct check_result *check = &report->checks[i];
        if (check->verdict == verdict && has_own_paragraph(check) == with_paragraph)
            strlist_add(&names, check->name);
    }
    return names;
}

static void add_named(const struct page *page, const char *label, const struct strlist *names)
{
    if (names->len == 0)
        return;
    buf_addf(page->out, "%s: ", label);
    page_add_names(page, names);
    buf_add_str(page->out, ". ");
}

static void end_paragraph(struct buf *out)
{
    if (out->overflowed || !span_ends(buf_span(out), " "))
        return;
    buf_truncate(out, out->len - 1);
    buf_add_str(out, "\n\n");
}

static void add_sentence(struct buf *out, struct span text)
{
    text = span_trim(text);
    if (text.len == 0)
        return;
    markdown_add_text(out, text, PAGE_SENTENCE_BYTES);
    buf_add_str(out, span_ends(text, ".") ? " " : ". ");
}

void checks_add_counts(struct buf *out, const struct check_side *side)
{
    page_add_count(out, side->tests_run, "test");
    buf_add_str(out, " ran");
    if (side->tests_skipped > 0)
        buf_addf(out, ", %" PRId64 " skipped", side->tests_skipped);
}

static void add_counts(const struct page *page, const struct check_result *check)
{
    if (!check->head.counted || check->cause == CAUSE_NO_TESTS)
        return;
    checks_add_counts(page->out, &check->head);
    const struct check_side *base = check->base;
    if (base != NULL && base->counted && base->tests_run != check->head.tests_run)
        buf_addf(page->out, " (%" PRId64 " ran on base)", base->tests_run);
    buf_add_str(page->out, ". ");
}

/* A failing test's own words are shown. Whatever else the command printed is folded away. */
static void add_output(const struct page *page, const struct check_result *check)
{
    struct page brief = *page;
    brief.allow.output_bytes = MIN_OF(page->allow.output_bytes, OUTPUT_MAX_BYTES);
    if (check->test_output != NULL) {
        page_add_output(&brief, span_of(NULL), span_of(check->test_output));
        return;
    }
    struct span output = span_of(check->head.output);
    bool is_sound = check->verdict == VERDICT_PASSED || check->verdict == VERDICT_FIXED ||
                    check->verdict == VERDICT_ALREADY_FAILING;
    if (output.len == 0 || page->allow.output_bytes == 0 || is_sound)
        return;
    markdown_open_fold(page->out, "Output");
    page_add_output(&brief, span_of(check->command), output);
    markdown_close_fold(page->out);
}

static void add_paragraph(const struct page *page, const struct check_result *check)
{
    markdown_add_code(page->out, span_of(check->name), PAGE_NAME_BYTES);
    buf_add_str(page->out, " \xE2\x80\x94 ");
    add_sentence(page->out, span_of(check->summary));
    add_named(page, "Tests that it breaks", &check->tests.broken);
    add_named(page, "Tests that fail", &check->tests.failed);
    add_named(page, "Tests that fail at times", &check->tests.flaky);
    add_named(page, "Tests with no result", &check->tests.missing);
    add_named(page, "Tests that it removes or renames", &check->tests.removed);
    add_named(page, "Tests that it newly skips", &check->tests.skipped);
    add_counts(page, check);
    end_paragraph(page->out);
    add_output(page, check);
}

void checks_add_troubled(const struct page *page, const struct report *report)
{
    size_t count = 0;
    for (int conclusion = CONCLUSION_FAILURE; conclusion >= 0; conclusion--) {
        for (size_t i = 0; i < report->check_count; i++) {
            const struct check_result *check = &report->checks[i];
            if ((int)conclusion_of(check) == conclusion && has_own_paragraph(check) &&
                count++ < page->allow.items)
                add_paragraph(page, check);
        }
    }
    page_add_left_out(page, count, "more check");
}

void checks_add_rest(const struct page *page, const struct report *report)
{
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        AUTO_STRLIST names = names_with(report, verdict, false);
        add_named(page, labels[verdict], &names);
    }
    if (report->new_tests != NULL)
        add_sentence(page->out, span_of(report->new_tests->summary));
    end_paragraph(page->out);
}

void checks_add_broken_names(const struct page *page, const struct report *report)
{
    AUTO_STRLIST names = names_with(report, VERDICT_BROKEN, true);
    add_named(page, "Broken", &names);
}
