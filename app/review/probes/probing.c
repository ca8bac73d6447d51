#include "app/review/probes/probing.h"

#include "app/review/checks/new_tests.h"
#include "app/review/checks/trial.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/text.h"

#define MAX_ANSWER_BYTES (8 * MIB)
#define BLOCK_BYTES (2 * KIB)

EMBED(instrument_script, "guest/probes/instrument.sh")
EMBED(touch_script, "guest/probes/touch-sources.sh")
EMBED(python_hook, "guest/probes/sitecustomize.py")
EMBED(node_hook, "guest/probes/lines.cjs")
EMBED(coverage_script, "guest/probes/coverage.py")
EMBED(sanitizers_script, "guest/probes/sanitizers.py")
EMBED(package_script, "guest/probes/package.py")

static bool is_suite(const struct cell *cell, size_t index)
{
    return cell->checks[index].head.runs > 0 &&
           new_tests_suits(cell->plan, &cell->plan->checks[index]);
}

bool probing_tests_pass(const struct probing *probing)
{
    bool any = false;
    for (size_t i = 0; i < probing->cell->plan->check_count; i++) {
        if (is_suite(probing->cell, i) && probing->cell->checks[i].head.failures > 0)
            return false;
        any |= is_suite(probing->cell, i);
    }
    return any;
}

int64_t probing_tests_ms(const struct probing *probing)
{
    int64_t sum = 0;
    for (size_t i = 0; i < probing->cell->plan->check_count; i++)
        sum += is_suite(probing->cell, i) ? tally_most_ms(&probing->cell->checks[i].head) : 0;
    return sum;
}

bool probing_changes(const struct strlist *paths, enum language language)
{
    for (size_t i = 0; i < paths->len; i++) {
        if (language_of(paths->items[i]) == language)
            return true;
    }
    return false;
}

int64_t probing_left_ms(const struct probing *probing)
{
    return MAX_OF(deadline_left_ms(probing->by), 1);
}

static bool out_of_time(struct error *err)
{
    return error_set(err, ERR_TIMEOUT, "it needs more time than GLOVEBOX_REVIEW_PROBE_SECONDS");
}

static bool write_tools(struct guest *guest, const struct strlist *files, struct error *err)
{
    AUTO_BUF list = BUF_INIT(MIB);
    for (size_t i = 0; i < files->len; i++)
        buf_addf(&list, "%s\n", files->items[i]);
    const struct {
        const char *path;
        struct span text;
    } tools[] = {
        {PROBING_FOLDER "/files", buf_span(&list)},
        {PROBING_FOLDER "/instrument.sh", instrument_script()},
        {PROBING_FOLDER "/touch-sources.sh", touch_script()},
        {PROBING_FOLDER "/python/sitecustomize.py", python_hook()},
        {PROBING_FOLDER "/lines.cjs", node_hook()},
        {PROBING_FOLDER "/coverage.py", coverage_script()},
        {PROBING_FOLDER "/sanitizers.py", sanitizers_script()},
        {PROBING_FOLDER "/package.py", package_script()},
    };
    for (size_t i = 0; i < ARRAY_LEN(tools); i++) {
        if (!vm_write_file(guest_vm(guest), tools[i].path, tools[i].text, err))
            return false;
    }
    return true;
}

bool probing_start(const struct probing *probing, enum side side, const struct strlist *files,
                   struct guest **out, struct error *err)
{
    if (probing->probe != PROBE_PACKAGE && probing_tests_ms(probing) > probing_left_ms(probing))
        return out_of_time(err);
    const char *name = probe_names[probing->probe];
    record_progress(probing->review->record, "Probing %s on %s", name, side_names[side]);
    const struct prepared *prepared = sides_prepare(probing->cell->context.sides, side);
    if (!prepared_is_sound(prepared))
        return error_set(err, ERR_INVALID, "%s does not build", side_names[side]);
    AUTO_FREE char *purpose = xasprintf("probe:%s", name);
    AUTO(guest) guest = NULL;
    if (!guest_start(probing->review, prepared->snapshot, TIER_TASK, purpose, &guest, err) ||
        (files != NULL && !write_tools(guest, files, err)))
        return false;
    *out = TAKE(guest);
    return true;
}

bool probing_check_trial(const struct probing *probing, const struct trial *trial,
                         struct error *err)
{
    if (trial->ending == END_TIMED_OUT && deadline_left_ms(probing->by) < SECOND_MS)
        return out_of_time(err);
    if (!trial_counts(trial))
        return error_set(err, ERR_UNAVAILABLE, "%.*s",
                         SPAN_ARG(span_before(span_of(trial->output), "\n")));
    return true;
}

static bool run_step(const struct probing *probing, struct guest *guest, const char *command,
                     const char *failure, struct error *err)
{
    AUTO_TRIAL trial = {0};
    trial_step(guest, command, probing_left_ms(probing), &trial);
    if (!probing_check_trial(probing, &trial, err))
        return false;
    return trial.ending == END_PASSED || error_set(err, ERR_INVALID, "%s", failure);
}

bool probing_instrument(const struct probing *probing, struct guest *guest, struct error *err)
{
    AUTO_FREE char *command = xasprintf("test -x /usr/bin/python3; sh " PROBING_FOLDER
                                        "/instrument.sh " PROBING_FOLDER " " GUEST_ENV_FILE " %s",
                                        probe_names[probing->probe]);
    return run_step(probing, guest, command, "the image lacks Python 3, or GCC for C", err);
}

bool probing_touch_sources(const struct probing *probing, struct guest *guest, struct error *err)
{
    AUTO_FREE char *command = span_dup(touch_script());
    return run_step(probing, guest, command, "the sources could not be listed", err);
}

bool probing_build(const struct probing *probing, enum side side, struct guest *guest,
                   struct error *err)
{
    const char *build = plan_command(probing->cell->choice->plans[side], STEP_BUILD);
    return build == NULL || run_step(probing, guest, build, "the project does not build so", err);
}

bool probing_test(const struct probing *probing, struct guest *guest, int64_t limit_ms,
                  bool *passed, struct error *err)
{
    *passed = true;
    for (size_t i = 0; i < probing->cell->plan->check_count; i++) {
        AUTO_TRIAL trial = {0};
        int64_t left_ms = probing_left_ms(probing);
        if (!is_suite(probing->cell, i))
            continue;
        trial_check(guest, probing->cell->checks[i].command,
                    limit_ms > 0 ? MIN_OF(limit_ms, left_ms) : left_ms, &trial);
        if (!probing_check_trial(probing, &trial, err))
            return false;
        *passed &= trial.ending == END_PASSED;
    }
    return true;
}

bool probing_collect(const struct probing *probing, struct guest *guest, const struct shape *shape,
                     void *out, struct error *err)
{
    AUTO_FREE char *command =
        xasprintf(PROBING_PYTHON "/%s.py " PROBING_FOLDER, probe_names[probing->probe]);
    AUTO_BUF text = BUF_INIT(MAX_ANSWER_BYTES);
    AUTO_JSON answer = NULL;
    return run_step(probing, guest, command, "what was recorded could not be read", err) &&
           vm_read_file(guest_vm(guest), PROBING_FOLDER "/answer", &text, err) &&
           json_parse(buf_span(&text), &answer, err) && codec_decode(shape, answer, out, err);
}

void probing_add_block(struct buf *body, struct span text)
{
    AUTO_BUF clipped = BUF_INIT(BLOCK_BYTES);
    AUTO_BUF printable = BUF_INIT(3 * BLOCK_BYTES);
    text_add_clipped(&clipped, span_trim(text), BLOCK_BYTES);
    text_add_printable(&printable, buf_span(&clipped));
    buf_add_str(body, "\n\n");
    struct span rest = buf_span(&printable);
    for (struct span line; span_take_line(&rest, &line);)
        buf_addf(body, "    %.*s\n", SPAN_ARG(line));
}
