#include "app/render/summary.h"

#include "app/render/checks.h"
#include "app/render/finding.h"
#include "app/render/headline.h"

#define DOT " \xC2\xB7 "
#define EVIDENCE_ONLY "Evidence only: no model was asked"
#define COST_MAX_USD 1e6

static bool is_inline(const struct summary *summary, const json_t *finding)
{
    return summary->is_inline != NULL && summary->is_inline(summary->context, finding);
}

static void add_findings(const struct page *page, const struct summary *summary,
                         const json_t *findings)
{
    for (size_t i = 0; i < MIN_OF(json_array_size(findings), page->allow.items); i++) {
        const json_t *finding = json_array_get(findings, i);
        finding_add_line(page, finding);
        buf_add_str(page->out, "\n\n");
        if (!is_inline(summary, finding))
            finding_add_details(page, finding);
    }
    page_add_left_out(page, json_array_size(findings), "more finding");
}

static void add_all_findings(const struct page *page, const struct summary *summary)
{
    AUTO_JSON all = findings_in_order(summary->report);
    AUTO_JSON shown = json_array();
    AUTO_JSON folded = json_array();
    size_t i;
    json_t *finding;
    json_array_foreach (all, i, finding) {
        bool is_shown =
            finding_is_important(finding) || finding_is_wanted(summary->report, finding);
        json_array_append(is_shown ? shown : folded, finding);
    }
    add_findings(page, summary, shown);

    size_t count = json_array_size(folded);
    if (count == 0)
        return;
    markdown_open_fold(page->out, "%zu minor or unproven finding%s", count, count == 1 ? "" : "s");
    add_findings(page, summary, folded);
    markdown_close_fold(page->out);
}

/* They explain a partial review. Beside a complete one they are small print. */
static void add_notes(const struct page *page, const json_t *report)
{
    const json_t *notes = json_at(report, "notes");
    size_t count = json_array_size(notes);
    bool folded = json_is_at(report, "status", "completed");
    if (count == 0)
        return;
    if (folded)
        markdown_open_fold(page->out, "Notes");
    for (size_t i = 0; i < MIN_OF(count, page->allow.items); i++) {
        const json_t *note = json_array_get(notes, i);
        buf_add_str(page->out, "- ");
        markdown_add_text(page->out, span_bytes(json_string_value(note), json_string_length(note)),
                          PAGE_SENTENCE_BYTES);
        buf_add_byte(page->out, '\n');
    }
    buf_add_byte(page->out, '\n');
    page_add_left_out(page, count, "more note");
    if (folded)
        markdown_close_fold(page->out);
}

static void add_usage(struct buf *out, const json_t *report)
{
    const json_t *cost = json_at(report, "usage.cost_usd");
    double usd = json_number_value(cost);
    markdown_add_code(out, json_span_at(report, "model"), PAGE_NAME_BYTES);
    buf_add_str(out, DOT);
    page_add_count(out, json_int_at(report, "usage.input_tokens", 0), "token");
    buf_add_str(out, " in, ");
    page_add_count(out, json_int_at(report, "usage.output_tokens", 0), "token");
    buf_add_str(out, " out");
    if (json_is_number(cost) && usd >= 0 && usd < COST_MAX_USD)
        buf_addf(out, DOT "%.*f USD", usd < 0.1 ? 3 : 2, usd);
}

void summary_add_footer(const struct page *page, const json_t *report, const char *verb)
{
    buf_addf(page->out, "<sub>%s ", verb);
    page_add_commit(page->out, page->links.commit);
    buf_add_str(page->out, " in ");
    page_add_duration(page->out, json_int_at(report, "duration_ms", 0));
    buf_add_str(page->out, DOT);
    if (json_str_at(report, "model") == NULL)
        buf_add_str(page->out, EVIDENCE_ONLY);
    else
        add_usage(page->out, report);
    buf_add_str(page->out, "</sub>\n\n");
}

void summary_add(const struct page *page, const struct summary *summary)
{
    checks_add_troubled(page, summary->report);
    add_all_findings(page, summary);
    checks_add_rest(page, summary->report);
    add_notes(page, summary->report);
    summary_add_footer(page, summary->report, "Reviewed");
}

static void write_summary(const struct page *page, const void *subject)
{
    const struct summary *summary = subject;
    struct headline headline = headline_of(summary->report);
    buf_addf(page->out, "### %s\n\n", headline.title);
    summary_add(page, summary);
}

char *render_summary(const struct summary *summary, struct render_links links)
{
    return page_fit(write_summary, summary, links);
}

static void write_review(const struct page *page, const void *report)
{
    struct headline headline = headline_of(report);
    buf_addf(page->out, "**%s** at ", headline.title);
    page_add_commit(page->out, page->links.commit);
    buf_add_str(page->out, ". ");
    checks_add_broken_names(page, report);
    buf_add_str(page->out, "The summary comment has the details.");
    buf_add_str(page->out, json_str_at(report, "model") == NULL ? " " EVIDENCE_ONLY ".\n" : "\n");
}

char *render_review(const json_t *report, struct render_links links)
{
    return page_fit(write_review, report, links);
}
