#include "app/render/headline.h"

#include <ctype.h>
#include <stdio.h>

#include "app/protocol/conclusion.h"
#include "app/render/page.h"

struct counts {
    int64_t by_conclusion[CONCLUSION_FAILURE + 1]; /* of checks, without those that are blocked */
    int64_t already_failing, flaky, dropping_tests;
    int64_t proven, observed, awaited, unproven, arguable;
    const struct check_result *first[CONCLUSION_FAILURE + 1];
};

static struct counts counts_of(const struct report *report)
{
    struct counts t = {
        .already_failing = (int64_t)report_count_checks(report, VERDICT_ALREADY_FAILING),
        .flaky = (int64_t)report_count_checks(report, VERDICT_FLAKY),
    };
    for (size_t i = 0; i < report->check_count; i++) {
        const struct check_result *check = &report->checks[i];
        enum conclusion conclusion = conclusion_of_check(check->verdict, check->cause);
        if (check->cause != CAUSE_BLOCKED && t.by_conclusion[conclusion]++ == 0)
            t.first[conclusion] = check;
        t.dropping_tests += check_drops_tests(check);
    }
    for (size_t i = 0; i < report->finding_count; i++) {
        const struct finding *finding = &report->findings[i];
        t.arguable += finding->arguable != NULL;
        if (finding->arguable != NULL)
            continue;
        t.proven += finding_is_proven(finding);
        t.observed += finding_is_observed(finding);
        t.awaited += finding_awaits_judgement(finding);
        t.unproven += !finding_is_proven(finding) && !finding_is_observed(finding) &&
                      !finding_awaits_judgement(finding);
    }
    return t;
}

static void add_words(struct buf *title, const char *words)
{
    buf_addf(title, "%s%s", title->len > 0 ? ", " : "", words);
}

static void add_clause(struct buf *title, int64_t count, const char *noun, const char *rest)
{
    if (count == 0)
        return;
    add_words(title, "");
    page_add_count(title, count, noun);
    buf_add_str(title, rest);
}

static const char *words_for_step(const struct check_result *step)
{
    static const struct {
        const char *name, *words;
    } steps[] = {
        {"checkout", "could not fetch a submodule"},  {"tools", "could not fetch the toolchains"},
        {"setup", "could not install dependencies"},  {"build", "could not build the project"},
        {"services", "could not start the services"},
    };
    for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
        if (span_is(span_before(span_of(step->name), " ("), steps[i].name))
            return steps[i].words;
    }
    return "could not prepare the project";
}

static const char *words_for_break(enum cause cause)
{
    switch (cause) {
    case CAUSE_HANGS:
        return "this change makes a check hang";
    case CAUSE_MEMORY:
        return "this change makes a check run out of memory";
    case CAUSE_DISK:
        return "this change makes a check fill the disk";
    case CAUSE_CRASHES:
        return "this change makes a check crash";
    case CAUSE_NO_TESTS:
        return "this change stops the tests from running";
    case CAUSE_NEWLY_FLAKY:
        return "this change makes a check fail at random";
    default:
        return "this change breaks a check";
    }
}

static const char *words_for_doubt(enum cause cause)
{
    switch (cause) {
    case CAUSE_OUTAGE:
        return "an outage kept a check from running";
    case CAUSE_REFUSED:
        return "a check failed without something that was withheld";
    case CAUSE_UNACCOUNTED:
        return "some tests have no result";
    case CAUSE_NEAR_LIMIT:
        return "a check ran out of time";
    case CAUSE_TOO_FEW_RUNS:
        return "a check could not be run often enough";
    default:
        return "a check fails, and it is not clear why";
    }
}

static void add_trouble(struct buf *title, const struct counts *t, enum conclusion conclusion)
{
    const struct check_result *first = t->first[conclusion];
    int64_t count = t->by_conclusion[conclusion];
    if (first == NULL)
        return;
    if (first->step) {
        add_words(title, words_for_step(first));
        buf_add_str(title, conclusion == CONCLUSION_NEUTRAL ? ", with or without this change" : "");
    } else if (conclusion == CONCLUSION_NEUTRAL) {
        add_clause(title, count, "check", count == 1 ? " does" : " do");
        buf_add_str(title, " not work on the base branch either");
    } else if (conclusion == CONCLUSION_FAILURE && count > 1) {
        add_words(title, "this change breaks ");
        page_add_count(title, count, "check");
    } else if (conclusion == CONCLUSION_FAILURE) {
        add_words(title, words_for_break(first->cause));
    } else if (count > 1) {
        add_clause(title, count, "check", " have no result");
    } else {
        add_words(title, words_for_doubt(first->cause));
    }
}

static void add_good_news(struct buf *title, const struct counts *t, bool had_model)
{
    int64_t passed = t->by_conclusion[CONCLUSION_SUCCESS] - t->already_failing - t->flaky;
    if (passed > 0)
        add_clause(title, passed, "check", " passed");
    else if (t->by_conclusion[CONCLUSION_SUCCESS] > 0)
        add_words(title, "nothing new fails");
    else
        add_words(title, had_model ? "nothing found, but no checks to run" : "no checks to run");
    if (t->already_failing > 0)
        buf_addf(title, ", %lld already failing", (long long)t->already_failing);
    if (t->flaky > 0)
        buf_addf(title, ", %lld flaky", (long long)t->flaky);
}

static struct headline headline_of_review(const struct report *report)
{
    struct counts t = counts_of(report);
    struct headline h = {.breaks_a_check = t.by_conclusion[CONCLUSION_FAILURE] > 0};
    AUTO_BUF title = BUF_INIT(sizeof h.title);

    /* The worst of the checks' troubles is enough for a title. */
    for (enum conclusion c = CONCLUSION_FAILURE; c > CONCLUSION_SUCCESS && title.len == 0; c--)
        add_trouble(&title, &t, c);
    bool checks_are_sound = title.len == 0;
    add_clause(&title, t.proven, "fault", " proven");
    add_clause(&title, t.awaited, "likely regression", " still to be judged");
    add_clause(&title, t.observed, "observation", "");
    add_clause(&title, t.unproven, "unproven finding", "");
    add_clause(&title, t.arguable, "arguable finding", "");

    bool is_partial = report->status == REPORT_PARTIAL;
    h.worth_a_comment = title.len > 0 || is_partial || t.flaky + t.dropping_tests > 0;
    if (title.len == 0)
        add_good_news(&title, &t, report->model != NULL);
    if (is_partial && checks_are_sound)
        add_words(&title, "but the review is incomplete");
    snprintf(h.title, sizeof h.title, "%s", buf_str(&title));
    h.title[0] = (char)toupper((unsigned char)h.title[0]);
    return h;
}

struct headline headline_of(const struct report *report)
{
    static const struct headline held_back[] = {
        [SKIP_DRAFT] = {.title = "Waiting until it is ready for review"},
        [SKIP_APPROVAL] = {.title = "Waiting for a maintainer's approval"},
        [SKIP_AUTHOR] = {.title = "Skipped because of its author"},
        [SKIP_LABEL] = {.title = "Skipped because of a label"},
        [SKIP_BRANCH] = {.title = "Skipped because of its branch"},
    };
    if (report_has_result(report))
        return headline_of_review(report);
    if (report_is_held_back(report))
        return held_back[report->skipped];
    return (struct headline){.title = "The review could not run"};
}
