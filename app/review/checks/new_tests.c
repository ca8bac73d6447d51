#include "app/review/checks/new_tests.h"

#include <string.h>

#include "app/review/checks/trial.h"
#include "base/embed.h"
#include "base/path.h"

EMBED(copy_tests_script, "guest/tools/copy-tests.sh")

#define GONE_LIST GUEST_WORK "/gone-tests"
#define COPIED_LIST GUEST_WORK "/new-tests"
#define MAX_FILE_LIST_BYTES (4 * MIB)
#define MAX_REPORTED 50

/* In rising order of what they tell. */
enum new_tests_outcome {
    OUTCOME_MOOT,
    OUTCOME_UNCLEAR,
    OUTCOME_PASS,
    OUTCOME_NO_BUILD,
    OUTCOME_FAIL
};

void change_shape_of(const struct diff *diff, struct change_shape *out)
{
    for (size_t i = 0; i < diff->file_count; i++) {
        const struct diff_file *file = &diff->files[i];
        const char *gone = file->status == DIFF_DELETED ? file->path : file->old_path;
        if (gone != NULL && path_is_test(gone) && path_is_test(file->path))
            strlist_add(&out->gone_files, gone);
        if (!path_is_test(file->path)) {
            out->touches_code |= !path_is_prose(file->path);
            continue;
        }
        if (file->status != DIFF_DELETED && file->new_mode != DIFF_MODE_SUBMODULE)
            strlist_add(&out->test_files, file->path);
    }
}

/* A detected check's name starts with its folder, which may be eslint-plugin/. */
static bool is_linter(const char *name)
{
    static const char *const words[] = {"lint", "format", "fmt", "style", "typecheck"};
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (strcasestr(path_name(name), words[i]) != NULL)
            return true;
    }
    return false;
}

static bool looks_like_tests(const char *name, const char *command)
{
    return !is_linter(name) &&
           (strcasestr(name, "test") != NULL || strstr(command, "test") != NULL ||
            strstr(command, "spec") != NULL || strstr(command, "make check") != NULL);
}

bool new_tests_suits(const struct plan *plan, const struct planned_check *check)
{
    for (size_t i = 0; i < plan->check_count; i++) {
        if (looks_like_tests(plan->checks[i].name, plan->checks[i].command))
            return looks_like_tests(check->name, check->command);
    }
    return !is_linter(check->name);
}

static bool write_list(struct guest *guest, const char *path, const struct strlist *files,
                       struct error *err)
{
    AUTO_BUF list = BUF_INIT(MAX_FILE_LIST_BYTES);
    for (size_t i = 0; i < files->len; i++) {
        buf_add_str(&list, files->items[i]);
        buf_add_byte(&list, '\0');
    }
    return buf_check(&list, "the list of test files", err) &&
           vm_write_file(guest_vm(guest), path, buf_span(&list), err);
}

static bool copy_from_head(const struct review *review, struct guest *guest,
                           const struct change_shape *shape, struct error *err)
{
    const char *const arguments[] = {REVIEW_CHECKOUT, review->tested[SIDE_HEAD], GONE_LIST,
                                     COPIED_LIST, NULL};
    if (!write_list(guest, GONE_LIST, &shape->gone_files, err) ||
        !write_list(guest, COPIED_LIST, &shape->test_files, err) ||
        !guest_tool(guest, copy_tests_script(), arguments, NULL, err))
        return error_wrap(err, "copying the test files");
    return true;
}

static void build_and_check(const struct plan *plan, struct guest *guest,
                            struct transplant *transplant)
{
    if (plan_command(plan, STEP_BUILD) != NULL) {
        trial_step(guest, plan_command(plan, STEP_BUILD), 0, &transplant->trial);
        transplant->build_failed = transplant->trial.ending != END_PASSED;
        if (transplant->build_failed)
            return;
        trial_release(&transplant->trial);
    }
    trial_check(guest, transplant->check->command, 0, &transplant->trial);
}

void new_tests_run(const struct check_context *context, const struct plan *plan,
                   const struct change_shape *shape, struct transplant *transplant)
{
    const struct prepared *base = sides_prepare(context->sides, SIDE_BASE);
    if (!prepared_is_sound(base))
        return;
    AUTO_FREE char *purpose = xasprintf("new-tests:%s", transplant->check->name);
    AUTO(guest) guest = NULL;
    struct error err = {0};
    if (!guest_start(context->review, base->snapshot, TIER_TASK, purpose, &guest, &err) ||
        !copy_from_head(context->review, guest, shape, &err))
        trial_abandon(context->review, &transplant->trial, &err);
    else
        build_and_check(plan, guest, transplant);
}

/* The tests that pass on head, fail here, and did not fail on base as it was. */
static void telling_tests(const struct transplant *transplant, struct strlist *names)
{
    const struct check *check = transplant->check;
    const struct tests *tests = &transplant->trial.results.tests;
    for (size_t i = 0; i < tests->count && names->len < MAX_REPORTED; i++) {
        const char *name = tests->items[i].name;
        if (tests->items[i].failures > 0 && tests_find(&check->head.tests, name)->failures == 0 &&
            tests_find(&check->base.tests, name)->failures == 0)
            strlist_add(names, name);
    }
}

static enum new_tests_outcome outcome_of(const struct transplant *transplant)
{
    const struct check *check = transplant->check;
    enum verdict verdict = check->judgement.verdict;
    if (verdict != VERDICT_PASSED && verdict != VERDICT_FIXED && verdict != VERDICT_ALREADY_FAILING)
        return OUTCOME_MOOT;
    /* A check that is only tried for want of another may have run no test at all. */
    bool ran_tests =
        looks_like_tests(check->name, check->command) || transplant->trial.results.tests.count > 0;
    if (transplant->trial.ending == END_PASSED)
        return ran_tests ? OUTCOME_PASS : OUTCOME_UNCLEAR;
    if (transplant->trial.ending != END_FAILED)
        return OUTCOME_UNCLEAR;
    if (transplant->build_failed)
        return OUTCOME_NO_BUILD;
    AUTO_STRLIST names = {0};
    telling_tests(transplant, &names);
    bool base_was_red = check->base.failures > 0 && check->base.shown.ending == END_FAILED;
    if (names.len > 0 || !base_was_red)
        return OUTCOME_FAIL;
    return verdict == VERDICT_ALREADY_FAILING ? OUTCOME_MOOT : OUTCOME_UNCLEAR;
}

struct new_tests_result *new_tests_report(const struct transplant *transplants, size_t count,
                                          const struct strlist *files)
{
    static const struct {
        enum new_tests_verdict verdict;
        const char *summary;
    } words[] = {
        [OUTCOME_UNCLEAR] =
            {NEW_TESTS_NOT_RUN,
             "Whether the new and changed tests fail without this change could not be told."},
        [OUTCOME_PASS] =
            {NEW_TESTS_PASS_ON_BASE,
             "The new and changed tests also pass without this change, so they may not test it."},
        [OUTCOME_NO_BUILD] = {NEW_TESTS_FAIL_ON_BASE,
                              "The new and changed tests do not build without this change."},
        [OUTCOME_FAIL] =
            {NEW_TESTS_FAIL_ON_BASE,
             "The new and changed tests fail without this change, so they do test it."},
    };
    const struct transplant *best = NULL;
    enum new_tests_outcome outcome = OUTCOME_MOOT;
    for (size_t i = 0; i < count; i++) {
        if (outcome_of(&transplants[i]) > outcome) {
            best = &transplants[i];
            outcome = outcome_of(best);
        }
    }
    if (best == NULL)
        return NULL;

    struct new_tests_result *out = xcalloc(1, sizeof *out);
    *out = (struct new_tests_result){
        .verdict = words[outcome].verdict,
        .summary = xstrdup(words[outcome].summary),
        .check = xstrdup(best->check->name),
        .output = codec_optional(best->trial.output),
    };
    for (size_t i = 0; i < MIN_OF(files->len, MAX_REPORTED); i++)
        strlist_add(&out->files, files->items[i]);
    telling_tests(best, &out->tests);
    return out;
}
