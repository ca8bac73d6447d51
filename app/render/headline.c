#include "app/render/headline.h"

#include <ctype.h>
#include <stdio.h>

#include "app/render/page.h"

struct counts {
    int64_t checks, broken, undecided, already_failing, flaky;
    int64_t proven, observed, unproven, high_regressions;
};

static struct counts counts_of(const struct report *report)
{
    struct counts t = {
        .checks = (int64_t)report->check_count,
        .broken = (int64_t)report_count_checks(report, VERDICT_BROKEN),
        .already_failing = (int64_t)report_count_checks(report, VERDICT_ALREADY_FAILING),
        .flaky = (int64_t)report_count_checks(report, VERDICT_FLAKY),
        .undecided = (int64_t)(report_count_checks(report, VERDICT_NOT_RUN) +
                               report_count_checks(report, VERDICT_FAILED) +
                               report_count_checks(report, VERDICT_TIMED_OUT)),
    };
    for (size_t i = 0; i < report->finding_count; i++) {
        const struct finding *finding = &report->findings[i];
        t.proven += finding_is_proven(finding);
        t.observed += finding_is_observed(finding);
        t.unproven += !finding_is_proven(finding) && !finding_is_observed(finding);
        t.high_regressions +=
            finding->proof == PROOF_REGRESSION && finding->severity == SEVERITY_HIGH;
    }
    return t;
}

static void add_clause(struct buf *title, int64_t count, const char *noun, const char *rest)
{
    if (count == 0)
        return;
    buf_add_str(title, title->len > 0 ? ", " : "");
    page_add_count(title, count, noun);
    buf_add_str(title, rest);
}

static void add_title(struct buf *title, const struct counts *t, bool partial, bool had_model)
{
    add_clause(title, t->broken, "check", " broken");
    add_clause(title, t->proven, "fault", " proven");
    add_clause(title, t->observed, "observation", "");
    add_clause(title, t->unproven, "unproven finding", "");
    add_clause(title, t->undecided, "check", " without a result");
    bool is_clean = title->len == 0;
    if (is_clean && t->checks == 0 && !had_model)
        buf_add_str(title, "no checks to run");
    else if (is_clean && partial)
        buf_add_str(title, "nothing found so far");
    else if (is_clean && t->checks > t->already_failing + t->flaky)
        add_clause(title, t->checks - t->already_failing - t->flaky, "check", " passed");
    else if (is_clean)
        buf_add_str(title, "nothing found");
    if (is_clean && t->already_failing > 0)
        buf_addf(title, ", %lld already failing", (long long)t->already_failing);
    if (is_clean && t->flaky > 0)
        buf_addf(title, ", %lld flaky", (long long)t->flaky);
    buf_add_str(title, partial ? " (partial review)" : "");
}

static struct headline headline_of_review(const struct report *report, bool partial)
{
    struct counts t = counts_of(report);
    bool had_model = report->model != NULL;
    struct headline h = {.outcome = OUTCOME_PASSED, .breaks_a_check = t.broken > 0};
    if (t.broken > 0 || t.high_regressions > 0)
        h.outcome = OUTCOME_FAULTY;
    else if (partial || t.undecided > 0 || (t.checks == 0 && !had_model))
        h.outcome = OUTCOME_INCOMPLETE;
    h.worth_a_comment = partial || t.broken + t.undecided + t.proven + t.observed + t.unproven > 0;

    AUTO_BUF title = BUF_INIT(sizeof h.title);
    add_title(&title, &t, partial, had_model);
    snprintf(h.title, sizeof h.title, "%s", buf_str(&title));
    h.title[0] = (char)toupper((unsigned char)h.title[0]);
    return h;
}

struct headline headline_of(const struct report *report)
{
    static const struct headline held_back[] = {
        [SKIP_DRAFT] = {.outcome = OUTCOME_WAITING,
                        .title = "Waiting until it is ready for review"},
        [SKIP_APPROVAL] = {.outcome = OUTCOME_WAITING,
                           .title = "Waiting for a maintainer's approval"},
        [SKIP_AUTHOR] = {.outcome = OUTCOME_SKIPPED, .title = "Skipped because of its author"},
        [SKIP_LABEL] = {.outcome = OUTCOME_SKIPPED, .title = "Skipped because of a label"},
        [SKIP_BRANCH] = {.outcome = OUTCOME_SKIPPED, .title = "Skipped because of its branch"},
    };
    if (report_has_result(report))
        return headline_of_review(report, report->status == REPORT_PARTIAL);
    if (report->status == REPORT_SKIPPED && report->skipped != SKIP_NONE)
        return held_back[report->skipped];
    return (struct headline){.outcome = OUTCOME_NOT_REVIEWED, .title = "The review could not run"};
}

bool outcome_is_review(enum outcome outcome)
{
    return outcome == OUTCOME_FAULTY || outcome == OUTCOME_INCOMPLETE || outcome == OUTCOME_PASSED;
}
