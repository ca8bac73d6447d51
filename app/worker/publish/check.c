/* The part of publish.h that concludes a check. */
#include "app/github/app/checks.h"
#include "app/render/check_page.h"
#include "app/render/headline.h"
#include "app/worker/publish/publish.h"

static const enum github_conclusion conclusion_of_outcome[] = {
    [OUTCOME_PASSED] = GITHUB_SUCCESS,  [OUTCOME_INCOMPLETE] = GITHUB_NEUTRAL,
    [OUTCOME_FAULTY] = GITHUB_FAILURE,  [OUTCOME_NOT_REVIEWED] = GITHUB_FAILURE,
    [OUTCOME_SKIPPED] = GITHUB_SKIPPED, [OUTCOME_WAITING] = GITHUB_ACTION_REQUIRED,
};

bool publish_check(struct github_repo *repo, int64_t id, const struct report *report,
                   struct error *err)
{
    struct headline headline = headline_of(report);
    struct render_links links = {github_repo_web_url(repo), report->head};
    AUTO_FREE char *summary = render_check_summary(report, links);
    AUTO_FREE char *log = render_check_log(report);
    const struct github_check_page page = {conclusion_of_outcome[headline.outcome], headline.title,
                                           summary, log};
    return github_check_show(repo, id, &page, err);
}
