/* The part of publish.h that concludes a check. */
#include "app/github/app/annotations.h"
#include "app/protocol/conclusion.h"
#include "app/render/annotations.h"
#include "app/render/check_page.h"
#include "app/render/headline.h"
#include "app/worker/publish/publish.h"
#include "base/log.h"

enum github_conclusion publish_conclusion(const struct report *report, bool in_queue)
{
    static const enum github_conclusion names[] = {
        [CONCLUSION_SUCCESS] = GITHUB_SUCCESS,
        [CONCLUSION_NEUTRAL] = GITHUB_NEUTRAL,
        [CONCLUSION_ACTION_REQUIRED] = GITHUB_ACTION_REQUIRED,
        [CONCLUSION_FAILURE] = GITHUB_FAILURE,
    };
    if (in_queue)
        return names[conclusion_in_queue(report)];
    if (!report_is_held_back(report))
        return names[conclusion_of_report(report)];
    bool waits = report->skipped == SKIP_DRAFT || report->skipped == SKIP_APPROVAL;
    return waits ? GITHUB_ACTION_REQUIRED : GITHUB_SKIPPED;
}

bool publish_check(struct github_repo *repo, int64_t id, const struct report *report, bool in_queue,
                   struct error *err)
{
    struct headline headline = headline_of(report);
    struct render_links links = {github_repo_web_url(repo), report->head};
    AUTO_FREE char *summary = render_check_summary(report, links);
    AUTO_FREE char *log = render_check_log(report);
    const struct github_check_page page = {publish_conclusion(report, in_queue), headline.title,
                                           summary, log};
    /* The page has every finding, so it must not wait for these. */
    AUTO_JSON annotations = render_annotations(report);
    struct error failure = {0};
    if (!github_check_annotate(repo, id, &page, annotations, &failure))
        log_warn("%s", failure.message);
    return github_check_show(repo, id, &page, err);
}
