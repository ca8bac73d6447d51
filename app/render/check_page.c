#include "app/render/check_page.h"

#include "app/render/checks.h"
#include "app/render/summary.h"

#define ERROR_MAX_BYTES (4 * KIB)

static void write_summary(const struct page *page, const void *subject)
{
    const struct report *report = subject;
    if (report_has_result(report)) {
        summary_add(page, &(struct summary){.report = report, .with_advice = true});
    } else if (!report_is_held_back(report)) {
        struct span cause = span_of(report->error);
        markdown_add_block(page->out, "text", cause.len > 0 ? cause : span_of("no cause was given"),
                           ERROR_MAX_BYTES);
        buf_add_str(page->out, "This says nothing about the change. To try again, re-run this "
                               "check or comment `/glovebox review`.\n");
    } else {
        buf_add_str(page->out, "The repository's `.github/glovebox.yml` holds this review back. A "
                               "maintainer can start it by commenting `/glovebox review`.\n");
    }
}

char *render_check_summary(const struct report *report, struct render_links links)
{
    return page_fit(write_summary, report, links);
}

static void add_run(const struct page *page, const char *name, const char *command, enum side side,
                    const struct check_side *runs, bool timed_out)
{
    if (runs == NULL || runs->runs == 0)
        return;
    markdown_add_code(page->out, span_of(name), PAGE_NAME_BYTES);
    buf_add_str(page->out, side == SIDE_BASE ? " without this change: " : " with this change: ");
    page_add_ending(page->out, runs->exit_code, timed_out || runs->timed_out);
    buf_add_str(page->out, " after ");
    page_add_duration(page->out, runs->duration_ms);
    if (runs->runs > 1) {
        buf_add_str(page->out, ", ");
        page_add_count(page->out, runs->failures, "failure");
        buf_add_str(page->out, " in ");
        page_add_count(page->out, runs->runs, "run");
    }
    if (runs->counted) {
        buf_add_str(page->out, "; ");
        checks_add_counts(page->out, runs);
    }
    buf_add_str(page->out, ".\n\n");
    page_add_output(page, span_of(command), span_of(runs->output));
}

static void add_egress(const struct page *page, const struct report *report)
{
    AUTO_STRLIST hosts = {0};
    for (size_t i = 0; i < report->refused_count; i++)
        strlist_add(&hosts, report->refused_egress[i].host);
    if (hosts.len == 0)
        return;
    buf_add_str(page->out, "### Network\n\nThe code tried to reach ");
    page_add_names(page, &hosts);
    buf_add_str(page->out, ", and was refused.\n\n");
}

static void write_log(const struct page *page, const void *subject)
{
    const struct report *report = subject;
    buf_add_str(page->out, report->check_count > 0 ? "### Checks\n\n" : "");
    for (size_t i = 0; i < MIN_OF(report->check_count, page->allow.items); i++) {
        const struct check_result *check = &report->checks[i];
        add_run(page, check->name, check->command, SIDE_HEAD, &check->head,
                check->verdict == VERDICT_TIMED_OUT);
        add_run(page, check->name, check->command, SIDE_BASE, check->base, false);
    }
    page_add_left_out(page, report->check_count, "more check");

    buf_add_str(page->out, report->step_count > 0 ? "### Preparation\n\n" : "");
    for (size_t i = 0; i < MIN_OF(report->step_count, page->allow.items); i++) {
        const struct step_result *step = &report->steps[i];
        const struct check_side once = {.runs = 1,
                                        .exit_code = step->exit_code,
                                        .duration_ms = step->duration_ms,
                                        .output = step->output};
        add_run(page, step->name, step->command, step->side, &once, false);
    }
    page_add_left_out(page, report->step_count, "more step");
    add_egress(page, report);
}

char *render_check_log(const struct report *report)
{
    return page_fit(write_log, report, (struct render_links){0});
}
