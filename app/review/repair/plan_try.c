#include "app/review/repair/plan_try.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/checks/trial.h"
#include "app/review/plan/amendment.h"
#include "app/review/repo/reader.h"
#include "base/path.h"

#define STATUS_FILE "/tmp/status"
#define MAX_STATUS_BYTES (16 * MIB)
#define MAX_SOURCE_BYTES (4 * MIB)

void plan_try_release(struct plan_try *try)
{
    choice_free(try->choice);
    free(try->amendment);
    *try = (struct plan_try){0};
}

static const char *suite_of(const struct plan_try *try)
{
    return plan_first_test(try->choice->plans[SIDE_BASE], false)->command;
}

static int64_t count_failed(const struct results *results)
{
    int64_t count = 0;
    for (size_t i = 0; i < results->tests.count; i++)
        count += results->tests.items[i].failures > 0;
    return count;
}

/* Each entry is two letters of state, a space, the path and a NUL. */
static bool check_files(struct guest *guest, struct error *err)
{
    AUTO_FREE char *script = xasprintf(
        "git status --porcelain -z --no-renames -uall --ignored=matching "
        "--ignore-submodules=untracked >" STATUS_FILE " && [ \"$(git rev-parse HEAD)\" = %s ]",
        guest_review(guest)->base_tip);
    AUTO_VM_RESULT result = {0};
    AUTO_BUF status = BUF_INIT(MAX_STATUS_BYTES);
    if (!guest_sh(guest, script, NULL, 0, &result, err) ||
        !vm_read_file(guest_vm(guest), STATUS_FILE, &status, err))
        return false;
    if (result.exit_code != 0)
        return error_set(err, ERR_REFUSED, "the steps may not commit, or check out another commit");
    struct span rest = buf_span(&status), state;
    for (struct span entry; span_take_field(&rest, '\0', &entry) && span_take(&entry, 3, &state);) {
        AUTO_FREE char *path = span_dup(entry);
        if (!amendment_may_write(path, span_is(state, "?? ") || span_is(state, "!! ")))
            return error_set(err, ERR_REFUSED, "the steps may not write %.200s", path);
    }
    return true;
}

/* A few red or skipped tests are the project's own affair. */
static bool judge_suite(const struct trial *trial, int64_t *most_tests, struct error *err)
{
    const struct results *results = &trial->results;
    int64_t total = results->ran + results->skipped;
    int64_t passed = results->ran - count_failed(results);
    int64_t expected = MAX_OF(*most_tests, total);
    *most_tests = expected;
    if (trial->ending != END_PASSED && (trial->ending != END_FAILED || !results->any_failed))
        return error_set(err, ERR_REFUSED, "the check fails with the status %d", trial->exit_code);
    if (10 * passed < 9 * expected)
        return error_set(err, ERR_REFUSED, "only %" PRId64 " of %" PRId64 " tests pass", passed,
                         expected);
    return true;
}

bool plan_try_run_suite(struct plan_try *try, int64_t *most_tests, struct buf *output,
                        struct error *err)
{
    const struct choice *choice = try->choice;
    if (plan_first_test(choice->plans[SIDE_BASE], false) == NULL)
        return error_set(err, ERR_REFUSED, "the plan has no suite: give a check called test");
    const struct prepared *base = sides_prepare(choice->sides, SIDE_BASE);
    if (!prepared_is_sound(base)) {
        try->was_cut_short = base->obstacle.ending != END_BLOCKED;
        if (base->stopped_at < STEP_COUNT)
            buf_add(output, span_of(base->steps[base->stopped_at].shown.output));
        return error_set(err, ERR_REFUSED, "%.*s", SPAN_ARG(span_of(base->obstacle.output)));
    }

    AUTO(guest) guest = NULL;
    AUTO_TRIAL trial = {0};
    if (!guest_start(choice->review, base->snapshot, TIER_TASK, "repair:suite", &guest, err) ||
        !check_files(guest, err))
        return false;
    trial_check(guest, suite_of(try), 0, &trial);
    buf_add(output, span_of(trial.output));
    try->was_cut_short = !trial_counts(&trial);
    try->failed_tests = count_failed(&trial.results);
    try->runs_suite = judge_suite(&trial, most_tests, err);
    return try->runs_suite;
}

static bool edit(struct guest *guest, const struct planted_fault *fault, struct error *err)
{
    const struct review *review = guest_review(guest);
    AUTO_BUF text = BUF_INIT(MAX_SOURCE_BYTES);
    if (!reader_read(review->reader, review->base_tip, fault->path, &text, err))
        return false;
    const char *at = memmem(buf_str(&text), text.len, fault->before.data, fault->before.len);
    if (at == NULL || fault->before.len == 0)
        return error_set(err, ERR_INVALID, "the file does not hold that text");

    size_t start = (size_t)(at - buf_str(&text));
    AUTO_BUF edited = BUF_INIT(text.len + fault->after.len);
    buf_add(&edited, span_head(buf_span(&text), start));
    buf_add(&edited, fault->after);
    buf_add(&edited, span_tail(buf_span(&text), text.len - start - fault->before.len));
    AUTO_FREE char *path = xasprintf(REVIEW_CHECKOUT "/%s", fault->path);
    return vm_write_file(guest_vm(guest), path, buf_span(&edited), err);
}

bool plan_try_plant_fault(struct plan_try *try, const struct planted_fault *fault,
                          struct buf *output, struct error *err)
{
    if (!try->runs_suite)
        return error_set(err, ERR_REFUSED, "the last plan that you tried does not run the suite");
    if (path_is_test(fault->path) || !amendment_may_write(fault->path, true) ||
        strstr(suite_of(try), path_name(fault->path)) != NULL)
        return error_set(err, ERR_REFUSED, "plant it in the code that the tests are about");

    const struct choice *choice = try->choice;
    struct snapshot *base = sides_prepare(choice->sides, SIDE_BASE)->snapshot;
    const char *build = plan_command(choice->plans[SIDE_BASE], STEP_BUILD);
    AUTO(guest) guest = NULL;
    AUTO_TRIAL built = {.ending = END_PASSED};
    AUTO_TRIAL trial = {0};
    if (!guest_start(choice->review, base, TIER_TASK, "repair:fault", &guest, err) ||
        !edit(guest, fault, err))
        return false;
    if (build != NULL)
        trial_step(guest, build, 0, &built);
    if (built.ending != END_PASSED) {
        buf_add(output, span_of(built.output));
        return error_set(err, ERR_REFUSED, "it no longer builds: plant a fault that compiles");
    }
    trial_check(guest, suite_of(try), 0, &trial);
    buf_add(output, span_of(trial.output));
    bool fails_more = try->failed_tests == 0 || count_failed(&trial.results) > try->failed_tests;
    if (trial.ending != END_FAILED || !fails_more)
        return error_set(err, ERR_REFUSED, "no test fails for it");
    try->notices_fault = true;
    return true;
}
