#include "app/render/checks.h"

#define OUTPUT_MAX_BYTES (4 * KIB)

struct kind {
    const char *verdict;
    const char *label;
};

static const struct kind troubled[] = {
    {"broken", "Broken"},
    {"failed", "Failed"},
    {"timed_out", "Timed out"},
    {"not_run", "Not run"},
};

static const struct kind untroubled[] = {
    {"passed", "Passed"},
    {"fixed", "Fixed by this change"},
    {"already_failing", "Already failing without this change"},
    {"flaky", "Flaky"},
};

/* A new array of the checks with that verdict, or of one field of each. */
static json_t *select_checks(const json_t *report, const char *verdict, const char *field)
{
    json_t *selected = json_array();
    size_t i;
    json_t *check;
    json_array_foreach (json_at(report, "checks"), i, check) {
        if (json_is_at(check, "verdict", verdict))
            json_array_append(selected, field == NULL ? check : json_at(check, field));
    }
    return selected;
}

static void add_named(const struct page *page, const char *label, const json_t *names)
{
    if (json_array_size(names) == 0)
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

static void add_troubled(const struct page *page, const char *label, const json_t *check)
{
    buf_addf(page->out, "**%s:** ", label);
    markdown_add_code(page->out, json_span_at(check, "name"), PAGE_NAME_BYTES);

    /* The summary may start with the verdict, which the label has just given. */
    struct span words = json_span_at(check, "summary");
    struct span rest = words;
    struct span first;
    if (span_take_field(&rest, ':', &first) && span_is_nocase(first, label))
        words = rest;
    buf_add_str(page->out, words.len > 0 ? " \xE2\x80\x94 " : " ");
    add_sentence(page->out, words);
    add_named(page, "Tests that it breaks", json_at(check, "tests.broken"));
    add_named(page, "New tests that fail", json_at(check, "tests.failed"));
    end_paragraph(page->out);

    struct span output = json_span_at(check, "head.output");
    if (output.len == 0 || page->allow.output_bytes == 0)
        return;
    struct page brief = *page;
    brief.allow.output_bytes = MIN_OF(page->allow.output_bytes, OUTPUT_MAX_BYTES);
    markdown_open_fold(page->out, "Output");
    page_add_output(&brief, json_span_at(check, "command"), output);
    markdown_close_fold(page->out);
}

void checks_add_troubled(const struct page *page, const json_t *report)
{
    for (size_t k = 0; k < ARRAY_LEN(troubled); k++) {
        AUTO_JSON checks = select_checks(report, troubled[k].verdict, NULL);
        for (size_t i = 0; i < MIN_OF(json_array_size(checks), page->allow.items); i++)
            add_troubled(page, troubled[k].label, json_array_get(checks, i));
        page_add_left_out(page, json_array_size(checks), "more check");
    }
}

void checks_add_rest(const struct page *page, const json_t *report)
{
    for (size_t k = 0; k < ARRAY_LEN(untroubled); k++) {
        AUTO_JSON names = select_checks(report, untroubled[k].verdict, "name");
        add_named(page, untroubled[k].label, names);
    }
    add_sentence(page->out, json_span_at(report, "new_tests.summary"));
    end_paragraph(page->out);
}

void checks_add_broken_names(const struct page *page, const json_t *report)
{
    AUTO_JSON names = select_checks(report, "broken", "name");
    add_named(page, "Broken", names);
}
