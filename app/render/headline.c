#include "app/render/headline.h"

#include <ctype.h>
#include <stdio.h>

#include "app/render/finding.h"
#include "app/render/page.h"

struct counts {
    int64_t checks, broken, undecided, already_failing, flaky;
    int64_t proven, observed, unproven, high_regressions;
};

static bool is_pass(const json_t *check)
{
    return json_is_at(check, "verdict", "passed") || json_is_at(check, "verdict", "fixed");
}

static void count_check(struct counts *t, const json_t *check)
{
    t->checks++;
    if (json_is_at(check, "verdict", "broken"))
        t->broken++;
    else if (json_is_at(check, "verdict", "already_failing"))
        t->already_failing++;
    else if (json_is_at(check, "verdict", "flaky"))
        t->flaky++;
    else if (!is_pass(check))
        t->undecided++;
}

static struct counts counts_of(const json_t *report)
{
    struct counts t = {0};
    size_t i;
    const json_t *item;
    json_array_foreach (json_at(report, "checks"), i, item)
        count_check(&t, item);
    json_array_foreach (json_at(report, "findings"), i, item) {
        t.proven += finding_is_proven(item);
        t.observed += finding_is_observed(item);
        t.unproven += !finding_is_proven(item) && !finding_is_observed(item);
        t.high_regressions +=
            json_is_at(item, "proof", "regression") && json_is_at(item, "severity", "high");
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

static struct headline headline_of_review(const json_t *report, bool partial)
{
    struct counts t = counts_of(report);
    bool had_model = json_str_at(report, "model") != NULL;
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

struct headline headline_of(const json_t *report)
{
    static const struct {
        const char *reason;
        struct headline headline;
    } held_back[] = {
        {"draft", {.outcome = OUTCOME_WAITING, .title = "Waiting until it is ready for review"}},
        {"approval", {.outcome = OUTCOME_WAITING, .title = "Waiting for a maintainer's approval"}},
        {"author", {.outcome = OUTCOME_SKIPPED, .title = "Skipped because of its author"}},
        {"label", {.outcome = OUTCOME_SKIPPED, .title = "Skipped because of a label"}},
        {"branch", {.outcome = OUTCOME_SKIPPED, .title = "Skipped because of its branch"}},
    };
    bool partial = json_is_at(report, "status", "partial");
    if (partial || json_is_at(report, "status", "completed"))
        return headline_of_review(report, partial);
    for (size_t i = 0; json_is_at(report, "status", "skipped") && i < ARRAY_LEN(held_back); i++) {
        if (json_is_at(report, "skipped", held_back[i].reason))
            return held_back[i].headline;
    }
    return (struct headline){.outcome = OUTCOME_NOT_REVIEWED, .title = "The review could not run"};
}

bool outcome_is_review(enum outcome outcome)
{
    return outcome == OUTCOME_FAULTY || outcome == OUTCOME_INCOMPLETE || outcome == OUTCOME_PASSED;
}
