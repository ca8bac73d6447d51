#include "app/render/check_page.h"

#include "app/render/headline.h"
#include "app/render/summary.h"

#define ERROR_MAX_BYTES (4 * KIB)

static void write_summary(const struct page *page, const void *report)
{
    enum outcome outcome = headline_of(report).outcome;
    if (outcome_is_review(outcome)) {
        summary_add(page, &(struct summary){.report = report});
    } else if (outcome == OUTCOME_NOT_REVIEWED) {
        struct span cause = json_span_at(report, "error");
        markdown_add_block(page->out, "text", cause.len > 0 ? cause : span_of("no cause was given"),
                           ERROR_MAX_BYTES);
        buf_add_str(page->out, "This says nothing about the change. To try again, re-run this "
                               "check or comment `/glovebox review`.\n");
    } else {
        buf_add_str(page->out, "The base branch's `.github/glovebox.yml` holds this review back. A "
                               "maintainer can start it by commenting `/glovebox review`.\n");
    }
}

char *render_check_summary(const json_t *report, struct render_links links)
{
    return page_fit(write_summary, report, links);
}

/* `named` has the name and command, and `result` how it ended. */
static void add_run(const struct page *page, const json_t *named, bool on_base,
                    const json_t *result)
{
    int64_t runs = json_int_at(result, "runs", 1);
    if (!json_is_object(result) || runs == 0)
        return;
    markdown_add_code(page->out, json_span_at(named, "name"), PAGE_NAME_BYTES);
    buf_add_str(page->out, on_base ? " without this change: " : " with this change: ");
    if (!on_base && json_is_at(named, "verdict", "timed_out"))
        buf_add_str(page->out, "timed out");
    else
        page_add_ending(page->out, result);
    buf_add_str(page->out, " after ");
    page_add_duration(page->out, json_int_at(result, "duration_ms", 0));
    if (runs > 1) {
        buf_add_str(page->out, ", ");
        page_add_count(page->out, json_int_at(result, "failures", 0), "failure");
        buf_add_str(page->out, " in ");
        page_add_count(page->out, runs, "run");
    }
    buf_add_str(page->out, ".\n\n");
    page_add_output(page, json_span_at(named, "command"), json_span_at(result, "output"));
}

static void add_egress(const struct page *page, const json_t *report)
{
    AUTO_JSON hosts = json_array();
    size_t i;
    const json_t *refusal;
    json_array_foreach (json_at(report, "refused_egress"), i, refusal)
        json_array_append(hosts, json_at(refusal, "host"));
    if (json_array_size(hosts) == 0)
        return;
    buf_add_str(page->out, "### Network\n\nThe code tried to reach ");
    page_add_names(page, hosts);
    buf_add_str(page->out, ", and was refused.\n\n");
}

static void write_log(const struct page *page, const void *report)
{
    const json_t *checks = json_at(report, "checks");
    buf_add_str(page->out, json_array_size(checks) > 0 ? "### Checks\n\n" : "");
    for (size_t i = 0; i < MIN_OF(json_array_size(checks), page->allow.items); i++) {
        const json_t *check = json_array_get(checks, i);
        add_run(page, check, false, json_at(check, "head"));
        add_run(page, check, true, json_at(check, "base"));
    }
    page_add_left_out(page, json_array_size(checks), "more check");

    const json_t *steps = json_at(report, "steps");
    buf_add_str(page->out, json_array_size(steps) > 0 ? "### Preparation\n\n" : "");
    for (size_t i = 0; i < MIN_OF(json_array_size(steps), page->allow.items); i++) {
        const json_t *step = json_array_get(steps, i);
        add_run(page, step, json_is_at(step, "side", "base"), step);
    }
    page_add_left_out(page, json_array_size(steps), "more step");
    add_egress(page, report);
}

char *render_check_log(const json_t *report)
{
    return page_fit(write_log, report, (struct render_links){0});
}
