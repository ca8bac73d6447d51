#include "app/review/agents/findings/proof.h"

#include <stdatomic.h>

#include "app/review/agents/model/workbench.h"
#include "app/review/agents/text/fence.h"
#include "app/review/config/config.h"
#include "base/text.h"
#include "base/thread.h"

/* A script that fails by chance alone fails four times on head and passes four
 * times on base with a probability of at most 2^-8, or 0.39%. */
#define RUNS_PER_SIDE 4

#define VMS_PER_RUN 3
#define EXIT_ABSENT 125
#define OUTPUT_KEPT_BYTES (4 * KIB)

void proof_release(struct proof *proof)
{
    vm_result_release(&proof->results[SIDE_HEAD]);
    vm_result_release(&proof->results[SIDE_BASE]);
}

/* `sh -c` takes a first line that asks for bash as a comment. */
static char *command_for(const char *script)
{
    struct span rest = span_of(script);
    struct span first = {0};
    if (!span_take_line(&rest, &first) || !span_starts(first, "#!") ||
        !span_contains(first, "bash"))
        return xstrdup(script);
    AUTO_BUF command = BUF_INIT(4 * span_of(script).len + KIB);
    buf_add_str(&command, "exec bash -c ");
    text_add_shell_word(&command, span_of(script));
    return buf_take(&command);
}

static bool run_in_new_vm(const struct review *review, struct snapshot *parent, const char *purpose,
                          const char *script, struct deadline by, struct vm_result *result,
                          struct error *err)
{
    if (deadline_passed(by))
        return error_set(err, ERR_TIMEOUT, "the review's time is spent");
    AUTO(guest) guest = NULL;
    if (!guest_start(review, parent, TIER_TASK, purpose, &guest, err))
        return false;
    AUTO_FREE char *command = command_for(script);
    int64_t timeout_ms = MIN_OF(review->config->timeout_ms, deadline_left_ms(by));
    if (!guest_sh(guest, command, NULL, MAX_OF(timeout_ms, 1), result, err))
        return false;
    if (result->timed_out && timeout_ms < review->config->timeout_ms)
        return error_set(err, ERR_TIMEOUT, "the review's time is spent");
    return true;
}

bool proof_run_once(const struct review *review, struct snapshot *parent, const char *purpose,
                    const char *script, struct deadline by, struct vm_result *result,
                    struct error *err)
{
    for (int vms = 1; !run_in_new_vm(review, parent, purpose, script, by, result, err); vms++) {
        if (err->kind != ERR_UNAVAILABLE || vms == VMS_PER_RUN)
            return false;
        vm_result_release(result);
        *result = (struct vm_result){0};
        deadline_sleep(deadline_earlier(by, deadline_in(vms * SECOND_MS)));
    }
    return true;
}

enum script_result proof_read_run(const struct vm_result *result)
{
    if (result->timed_out || result->out_of_memory || result->out_of_disk)
        return SCRIPT_UNCLEAR;
    switch (result->exit_code) {
    case 0:
        return SCRIPT_PASSES;
    case 1:
        return SCRIPT_SHOWS_FAULT;
    case EXIT_ABSENT:
        return SCRIPT_LACKS_CODE;
    default:
        return SCRIPT_UNCLEAR;
    }
}

struct proof_job {
    const struct review *review;
    struct evidence *evidence;
    const char *script;
    bool is_new;
    struct deadline by;
};

static bool run_on(const struct proof_job *job, enum side side, struct vm_result *result,
                   bool *sound, struct error *err)
{
    const char *purpose = side == SIDE_HEAD ? "reproducer:head" : "reproducer:base";
    struct snapshot *prepared = NULL;
    if (!evidence_snapshot(job->evidence, side, &prepared, sound, err) ||
        !proof_run_once(job->review, prepared, purpose, job->script, job->by, result, err))
        return error_wrap(err, "on %s", side_names[side]);
    return true;
}

static bool conclude(struct proof *proof, enum proof_level grade, const char *reason)
{
    proof->grade = grade;
    proof->reason = reason;
    return true;
}

/* The runs after the first on each side. */
struct repeats {
    const struct proof_job *job;
    size_t sides; /* 1 for head alone */
    atomic_bool disagreed[2];
    struct error errors[2 * (RUNS_PER_SIDE - 1)];
};

static void repeat_one(void *context, size_t index)
{
    struct repeats *repeats = context;
    if (repeats->disagreed[SIDE_HEAD] || repeats->disagreed[SIDE_BASE])
        return;
    enum side side = index % repeats->sides == 0 ? SIDE_HEAD : SIDE_BASE;
    AUTO_VM_RESULT result = {0};
    struct error err = {0};
    if (!run_on(repeats->job, side, &result, NULL, &err))
        repeats->errors[index] = err;
    else if (proof_read_run(&result) != (side == SIDE_HEAD ? SCRIPT_SHOWS_FAULT : SCRIPT_PASSES))
        repeats->disagreed[side] = true;
}

static bool conclude_if_steady(const struct proof_job *job, struct proof *proof,
                               enum proof_level grade, const char *reason, struct error *err)
{
    /* Code is not absent by chance, so one run of base is enough to show that. */
    struct repeats repeats = {.job = job, .sides = grade == PROOF_REGRESSION ? 2 : 1};
    size_t count = repeats.sides * (RUNS_PER_SIDE - 1);
    thread_for_each(count, count, repeat_one, &repeats);
    if (repeats.disagreed[SIDE_HEAD])
        return conclude(proof, PROOF_UNPROVEN,
                        "The script did not fail every time on head, so it may be chance.");
    if (repeats.disagreed[SIDE_BASE])
        return conclude(proof, PROOF_UNPROVEN,
                        "The script did not pass every time on base, so it may be chance.");
    for (size_t i = 0; i < count; i++) {
        if (repeats.errors[i].kind != ERR_NONE) {
            *err = repeats.errors[i];
            return false;
        }
    }
    return conclude(proof, grade, reason);
}

static bool compare_with_base(const struct proof_job *job, struct proof *proof, struct error *err)
{
    bool sound = true;
    proof->ran[SIDE_BASE] = run_on(job, SIDE_BASE, &proof->results[SIDE_BASE], &sound, err);
    if (!proof->ran[SIDE_BASE])
        return false;

    enum script_result base = proof_read_run(&proof->results[SIDE_BASE]);
    if (base == SCRIPT_PASSES)
        return conclude_if_steady(job, proof, PROOF_REGRESSION,
                                  "The script fails every time on head, and passes on base.", err);
    if (!sound && job->is_new)
        return conclude_if_steady(
            job, proof, PROOF_REPRODUCED,
            "The script fails every time on head. Base could not be built, but the "
            "diff shows that the code is new.",
            err);
    proof->base_is_broken = !sound;
    if (!sound)
        return conclude(proof, PROOF_UNPROVEN,
                        "Base could not be built, so what the script does there proves nothing.");
    if (base == SCRIPT_LACKS_CODE)
        return conclude_if_steady(job, proof, PROOF_REPRODUCED,
                                  "The script fails every time on head, in code that is new.", err);
    return conclude(proof, PROOF_UNPROVEN,
                    "The script does not pass on base either: the fault is old, or the script "
                    "proves nothing. It must exit 125 where the code does not exist.");
}

static bool run_and_grade(const struct proof_job *job, struct proof *proof, struct error *err)
{
    proof->ran[SIDE_HEAD] = run_on(job, SIDE_HEAD, &proof->results[SIDE_HEAD], NULL, err);
    if (!proof->ran[SIDE_HEAD])
        return false;

    enum script_result head = proof_read_run(&proof->results[SIDE_HEAD]);
    if (head == SCRIPT_SHOWS_FAULT)
        return compare_with_base(job, proof, err);
    proof->refuted = head == SCRIPT_PASSES;
    if (proof->refuted)
        return conclude(proof, PROOF_UNPROVEN, "The script passes on head in a fresh VM.");
    return conclude(proof, PROOF_UNPROVEN,
                    "On head the script ended with neither 0 nor 1, which proves nothing.");
}

bool proof_code_is_new(const struct diff_file *file, uint32_t first, uint32_t last)
{
    uint32_t new_lines = 0;
    for (size_t h = 0; file != NULL && h < file->hunk_count; h++) {
        bool replaces = false;
        for (size_t i = 0; i < file->hunks[h].line_count; i++) {
            const struct diff_line *line = &file->hunks[h].lines[i];
            replaces = line->mark == '-' || (replaces && line->mark == '+');
            new_lines +=
                line->mark == '+' && !replaces && line->new_line >= first && line->new_line <= last;
        }
    }
    return new_lines == last - first + 1;
}

bool proof_run(const struct review *review, struct evidence *evidence, const char *script,
               bool is_new, struct deadline by, struct proof *proof, struct error *err)
{
    if (run_and_grade(&(struct proof_job){review, evidence, script, is_new, by}, proof, err))
        return true;
    conclude(proof, PROOF_UNPROVEN, "The host could not finish running the script.");
    proof->lost = err->kind == ERR_UNAVAILABLE;
    proof->unfinished = proof->lost || err->kind == ERR_TIMEOUT;
    return false;
}

bool proof_holds(const struct proof *proof)
{
    return proof->grade == PROOF_REGRESSION || proof->grade == PROOF_REPRODUCED;
}

void proof_describe_run(const char *where, const struct vm_result *result, size_t limit,
                        struct buf *out)
{
    buf_addf(out, "%s: ", where);
    workbench_add_ending(out, result);
    buf_add_str(out, ".\n");
    if (result->output.len > 0)
        fence_add(out, "output", buf_span(&result->output), MAX_OF(limit, FENCE_OVERHEAD));
}

void proof_describe(const struct proof *proof, size_t limit, struct buf *out)
{
    buf_addf(out, "Result: %s. %s\n", proof->refuted ? "refuted" : proof_names[proof->grade],
             proof->reason != NULL ? proof->reason : "There is no reproducer.");
    for (enum side side = SIDE_HEAD; side <= SIDE_BASE && proof->ran[side]; side++)
        proof_describe_run(side == SIDE_HEAD ? "On head" : "On base", &proof->results[side],
                           limit / 2, out);
}

struct script_run *proof_keep_run(const struct proof *proof, enum side side)
{
    if (!proof->ran[side])
        return NULL;
    const struct vm_result *result = &proof->results[side];
    AUTO_BUF output = BUF_INIT(OUTPUT_KEPT_BYTES);
    text_add_clipped(&output, buf_span(&result->output), OUTPUT_KEPT_BYTES);
    struct script_run *run = xcalloc(1, sizeof *run);
    *run = (struct script_run){result->exit_code, result->timed_out, codec_text(buf_span(&output))};
    return run;
}
