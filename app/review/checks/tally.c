#include "app/review/checks/tally.h"

#include <stdlib.h>

#define MAX_REFUSED 100
#define MAX_SAVED_RUNS 100

void trial_release(struct trial *trial)
{
    free(trial->output);
    tests_release(&trial->tests);
    strlist_release(&trial->refused);
    *trial = (struct trial){0};
}

bool trial_failed(const struct trial *trial)
{
    return trial->ending == END_FAILED || trial->ending == END_CANNOT_START;
}

void tally_release(struct tally *tally)
{
    trial_release(&tally->shown);
    *tally = (struct tally){0};
}

static void show(struct trial *shown, const struct trial *trial)
{
    shown->ending = trial->ending;
    shown->exit_code = trial->exit_code;
    shown->duration_ms = trial->duration_ms;
    free(shown->output);
    shown->output = span_dup(span_of(trial->output));
}

static void add_refused(struct strlist *all, const char *host)
{
    if (host != NULL && all->len < MAX_REFUSED && !strlist_has(all, host))
        strlist_add(all, host);
}

void tally_add(struct tally *tally, const struct trial *trial)
{
    bool failed = trial_failed(trial);
    bool answered = failed || trial->ending == END_PASSED;
    if (!tally_untried(tally))
        tally->spent_ms += trial->duration_ms;
    if (tally_untried(tally) || (answered && tally->runs == 0) || (failed && tally->failures == 0))
        show(&tally->shown, trial);
    for (size_t i = 0; i < trial->refused.len; i++)
        add_refused(&tally->shown.refused, trial->refused.items[i]);
    if (!answered) {
        tally->halted = true;
        return;
    }
    tally->runs++;
    tally->last_ms = trial->duration_ms;
    if (failed) {
        tally->failures++;
        tally->unexplained += !tests_any_failed(&trial->tests);
        tests_add(&tally->shown.tests, &trial->tests);
    }
}

struct test_count tally_test(const struct tally *tally, const char *name)
{
    struct test_count count = tests_count(&tally->shown.tests, name);
    count.passes += tally->runs - tally->failures;
    return count;
}

struct check_side tally_report(const struct tally *tally)
{
    const struct trial *shown = &tally->shown;
    bool started = shown->ending != END_NONE && shown->ending != END_NO_VM;
    bool cut_short = started && tally->runs == 0;
    struct check_side side = {
        .runs = cut_short ? 1 : tally->runs,
        .failures = cut_short ? 1 : tally->failures,
        .started = started,
        .exit_code = shown->exit_code,
        .duration_ms = shown->duration_ms,
        .output = codec_optional(shown->output),
    };
    for (size_t i = 0; i < shown->refused.len; i++)
        strlist_add(&side.refused, shown->refused.items[i]);
    return side;
}

json_t *tally_save(const struct tally *tally)
{
    json_t *out = json_object();
    json_put_int(out, "runs", tally->runs);
    json_put_int(out, "failures", tally->failures);
    json_put_int(out, "exit_code", tally->shown.exit_code);
    json_put_int(out, "duration_ms", tally->shown.duration_ms);
    json_put_str(out, "output", tally->shown.output);
    json_put(out, "refused", json_from_strlist(&tally->shown.refused));
    json_put_int(out, "unexplained", tally->unexplained);
    json_put_int(out, "ending", tally->shown.ending);
    json_put(out, "tests", json_incref(tally->shown.tests.by_name));
    return out;
}

bool tally_load(const json_t *saved, struct tally *out)
{
    int64_t runs = json_int_at(saved, "runs", 0);
    int64_t failures = json_int_at(saved, "failures", -1);
    int64_t ending = json_int_at(saved, "ending", END_NONE);
    if (runs < 1 || runs > MAX_SAVED_RUNS || failures < 0 || failures > runs ||
        ending < END_PASSED || ending > END_CANNOT_START)
        return false;
    *out = (struct tally){
        .runs = (unsigned)runs,
        .failures = (unsigned)failures,
        .unexplained = (unsigned)json_int_at(saved, "unexplained", failures),
        .last_ms = json_int_at(saved, "duration_ms", 0),
        .shown.ending = (enum ending)ending,
        .shown.exit_code = (int)json_int_at(saved, "exit_code", 0),
        .shown.duration_ms = json_int_at(saved, "duration_ms", 0),
        .shown.output = span_dup(json_span_at(saved, "output")),
    };
    if (json_is_object(json_at(saved, "tests")))
        out->shown.tests.by_name = json_deep_copy(json_at(saved, "tests"));
    size_t i = 0;
    const json_t *host = NULL;
    json_array_foreach (json_at(saved, "refused"), i, host)
        add_refused(&out->shown.refused, json_string_value(host));
    return true;
}
