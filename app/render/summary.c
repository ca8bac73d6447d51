#include "app/render/summary.h"

#include "app/protocol/conclusion.h"
#include "app/render/checks.h"
#include "app/render/finding.h"
#include "app/render/headline.h"
#include "app/render/probes.h"
#include "app/render/words.h"

#define DOT " \xC2\xB7 "
#define EVIDENCE_ONLY "Evidence only: no model was asked"
#define COST_MAX_USD 1e6

static bool is_inline(const struct summary *summary, const struct finding *finding)
{
    return summary->is_inline != NULL && summary->is_inline(summary->context, finding);
}

static bool is_folded(const struct report *report, const struct finding *finding)
{
    return !finding_is_important(finding) && !finding_awaits_judgement(finding) &&
           !finding_is_wanted(finding, report->comments);
}

/* Adds those that belong in the fold, or else the others. */
static void add_findings(const struct page *page, const struct summary *summary, bool folded)
{
    AUTO_FREE const struct finding **ordered = findings_in_order(summary->report);
    size_t count = 0;
    for (const struct finding **finding = ordered; *finding != NULL; finding++) {
        if (is_folded(summary->report, *finding) != folded || count++ >= page->allow.items)
            continue;
        finding_add_line(page, *finding);
        buf_add_str(page->out, "\n\n");
        if (!is_inline(summary, *finding))
            finding_add_details(page, *finding);
    }
    page_add_left_out(page, count, "more finding");
}

static void add_all_findings(const struct page *page, const struct summary *summary)
{
    add_findings(page, summary, false);
    size_t count = 0;
    for (size_t i = 0; i < summary->report->finding_count; i++)
        count += is_folded(summary->report, &summary->report->findings[i]);
    if (count == 0)
        return;
    markdown_open_fold(page->out, "%zu minor or unproven finding%s", count, count == 1 ? "" : "s");
    add_findings(page, summary, true);
    markdown_close_fold(page->out);
}

static void add_dismissed(const struct page *page, const struct report *report)
{
    size_t count = 0;
    for (size_t i = 0; i < report->dropped_count; i++) {
        const struct dropped_finding *dropped = &report->dropped[i];
        if (dropped->reason != DROP_DISMISSED || count++ >= page->allow.items)
            continue;
        buf_add_str(page->out, "**Dismissed:** ");
        markdown_add_text(page->out, span_of(dropped->title), PAGE_SENTENCE_BYTES);
        buf_add_str(page->out, "\n\n");
    }
    page_add_left_out(page, count, "more dismissed finding");
}

/* They explain what a review had to do without. Beside a whole one they are small print. */
static void add_notes(const struct page *page, const struct summary *summary)
{
    const struct report *report = summary->report;
    AUTO_STRLIST notes = {0};
    for (size_t i = 0; i < report->notes.len; i++) {
        if (summary->with_advice || !strlist_has(&report->advice, report->notes.items[i]))
            strlist_add(&notes, report->notes.items[i]);
    }
    size_t count = notes.len;
    bool folded = report->status == REPORT_COMPLETED &&
                  conclusion_of_report(report) != CONCLUSION_NEUTRAL &&
                  (report->merged || !report->has_merged);
    if (count == 0)
        return;
    if (folded)
        markdown_open_fold(page->out, "Notes");
    for (size_t i = 0; i < MIN_OF(count, page->allow.items); i++) {
        buf_add_str(page->out, "- ");
        markdown_add_text(page->out, span_of(notes.items[i]), PAGE_SENTENCE_BYTES);
        buf_add_byte(page->out, '\n');
    }
    buf_add_byte(page->out, '\n');
    page_add_left_out(page, count, "more note");
    if (folded)
        markdown_close_fold(page->out);
}

static void add_usage(struct buf *out, const struct report *report)
{
    double usd = report->usage.cost_usd;
    markdown_add_code(out, span_of(report->model), PAGE_NAME_BYTES);
    buf_add_str(out, DOT);
    page_add_count(out, report->usage.input_tokens, "token");
    buf_add_str(out, " in, ");
    page_add_count(out, report->usage.output_tokens, "token");
    buf_add_str(out, " out");
    if (report->usage.has_cost && usd >= 0 && usd < COST_MAX_USD)
        buf_addf(out, DOT "%.*f USD", usd < 0.1 ? 3 : 2, usd);
}

void summary_add_footer(const struct page *page, const struct report *report, const char *verb)
{
    buf_addf(page->out, "<sub>%s ", verb);
    page_add_commit(page->out, page->links.commit);
    buf_add_str(page->out, " in ");
    page_add_duration(page->out, report->duration_ms);
    buf_add_str(page->out, DOT);
    if (report->model == NULL)
        buf_add_str(page->out, EVIDENCE_ONLY);
    else
        add_usage(page->out, report);
    buf_add_str(page->out, "</sub>\n\n");
}

void summary_add(const struct page *page, const struct summary *summary)
{
    checks_add_troubled(page, summary->report);
    add_all_findings(page, summary);
    add_dismissed(page, summary->report);
    checks_add_rest(page, summary->report);
    if (summary->with_advice)
        probes_add(page, summary->report);
    add_notes(page, summary);
    words_add(page, summary->report);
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

static void write_review(const struct page *page, const void *subject)
{
    const struct report *report = subject;
    struct headline headline = headline_of(report);
    buf_addf(page->out, "**%s** at ", headline.title);
    page_add_commit(page->out, page->links.commit);
    buf_add_str(page->out, ". ");
    checks_add_broken_names(page, report);
    buf_add_str(page->out, "The summary comment has the details.");
    buf_add_str(page->out, report->model == NULL ? " " EVIDENCE_ONLY ".\n" : "\n");
}

char *render_review(const struct report *report, struct render_links links)
{
    return page_fit(write_review, report, links);
}
