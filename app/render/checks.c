#include "app/render/checks.h"

#define OUTPUT_MAX_BYTES (4 * KIB)

struct verdict_label {
    enum verdict verdict;
    const char *label;
};

static const struct verdict_label troubled[] = {
    {VERDICT_BROKEN, "Broken"},
    {VERDICT_FAILED, "Failed"},
    {VERDICT_TIMED_OUT, "Timed out"},
    {VERDICT_NOT_RUN, "Not run"},
};

static const struct verdict_label untroubled[] = {
    {VERDICT_PASSED, "Passed"},
    {VERDICT_FIXED, "Fixed by this change"},
    {VERDICT_ALREADY_FAILING, "Already failing without this change"},
    {VERDICT_FLAKY, "Flaky"},
};

/* The caller releases the list. */
static struct strlist names_with(const struct report *report, enum verdict verdict)
{
    struct strlist names = {0};
    for (size_t i = 0; i < report->check_count; i++) {
        if (report->checks[i].verdict == verdict)
            strlist_add(&names, report->checks[i].name);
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

static void add_troubled(const struct page *page, const char *label,
                         const struct check_result *check)
{
    buf_addf(page->out, "**%s:** ", label);
    markdown_add_code(page->out, span_of(check->name), PAGE_NAME_BYTES);

    /* The summary may start with the verdict, which the label has just given. */
    struct span words = span_of(check->summary);
    struct span rest = words;
    struct span first;
    if (span_take_field(&rest, ':', &first) && span_is_nocase(first, label))
        words = rest;
    buf_add_str(page->out, words.len > 0 ? " \xE2\x80\x94 " : " ");
    add_sentence(page->out, words);
    add_named(page, "Tests that it breaks", &check->tests.broken);
    add_named(page, "New tests that fail", &check->tests.failed);
    end_paragraph(page->out);

    struct span output = span_of(check->head.output);
    if (output.len == 0 || page->allow.output_bytes == 0)
        return;
    struct page brief = *page;
    brief.allow.output_bytes = MIN_OF(page->allow.output_bytes, OUTPUT_MAX_BYTES);
    markdown_open_fold(page->out, "Output");
    page_add_output(&brief, span_of(check->command), output);
    markdown_close_fold(page->out);
}

void checks_add_troubled(const struct page *page, const struct report *report)
{
    for (size_t k = 0; k < ARRAY_LEN(troubled); k++) {
        size_t count = 0;
        for (size_t i = 0; i < report->check_count; i++) {
            if (report->checks[i].verdict == troubled[k].verdict && count++ < page->allow.items)
                add_troubled(page, troubled[k].label, &report->checks[i]);
        }
        page_add_left_out(page, count, "more check");
    }
}

void checks_add_rest(const struct page *page, const struct report *report)
{
    for (size_t k = 0; k < ARRAY_LEN(untroubled); k++) {
        AUTO_STRLIST names = names_with(report, untroubled[k].verdict);
        add_named(page, untroubled[k].label, &names);
    }
    if (report->new_tests != NULL)
        add_sentence(page->out, span_of(report->new_tests->summary));
    end_paragraph(page->out);
}

void checks_add_broken_names(const struct page *page, const struct report *report)
{
    AUTO_STRLIST names = names_with(report, VERDICT_BROKEN);
    add_named(page, "Broken", &names);
}
