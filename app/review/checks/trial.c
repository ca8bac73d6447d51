#include "app/review/checks/trial.h"

#include <stdlib.h>

#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "base/text.h"

#define SHOWN_OUTPUT_BYTES (32 * KIB)
#define LAST_WORDS_BYTES (8 * KIB)
/* An upstream that asks for longer is left to the worker, which holds no VM slots meanwhile. */
#define LONGEST_WAIT_MS (2 * MINUTE_MS)

static const int64_t waits_ms[] = {2 * SECOND_MS, 6 * SECOND_MS, 18 * SECOND_MS};

static char *shown_text(struct span output)
{
    AUTO_BUF clipped = BUF_INIT(SHOWN_OUTPUT_BYTES);
    AUTO_BUF repaired = BUF_INIT(3 * SHOWN_OUTPUT_BYTES);
    text_add_clipped(&clipped, output, SHOWN_OUTPUT_BYTES);
    text_add_utf8(&repaired, buf_span(&clipped));
    return buf_take(&repaired);
}

/* Make exits with 2 whatever its recipe did, but prints the recipe's status. */
static bool make_lacked_a_command(struct span output)
{
    struct span rest = span_tail(output, LAST_WORDS_BYTES);
    for (struct span line; span_take_line(&rest, &line);) {
        if (span_starts(line, "make") && span_contains(line, ": *** ["))
            return span_ends(line, "] Error 127");
    }
    return false;
}

/* Maven skips the modules that depend on a red one, and lists them at its end. */
static bool has_left_work(struct span output)
{
    struct span rest = span_tail(output, LAST_WORDS_BYTES);
    for (struct span line; span_take_line(&rest, &line);) {
        if (span_is(line, GUEST_STOPPED_EARLY) ||
            (span_contains(line, "INFO") && span_contains(line, ".. ") &&
             span_contains(line, "SKIPPED")))
            return true;
    }
    return false;
}

static enum ending ending_of(const struct vm_result *result, const struct results *results)
{
    if (result->timed_out)
        return END_TIMED_OUT;
    if (result->exit_code == 0)
        return END_PASSED;
    if (result->out_of_memory)
        return END_NO_MEMORY;
    if (result->out_of_disk)
        return END_NO_DISK;
    bool lacks_a_command = result->exit_code == 126 || result->exit_code == 127 ||
                           make_lacked_a_command(buf_span(&result->output));
    return lacks_a_command && !results->any_failed ? END_CANNOT_START : END_FAILED;
}

void trial_set_aside(struct trial *trial, enum ending ending, const char *why)
{
    AUTO_FREE char *output = TAKE(trial->output);
    trial->ending = ending;
    trial->output =
        xasprintf("%s%s%.*s", why, output == NULL ? "" : "\n", SPAN_ARG(span_of(output)));
}

void trial_abandon(const struct review *review, struct trial *trial, const struct error *why)
{
    trial_set_aside(trial, review_is_out_of_time(review) ? END_NO_TIME : END_LOST, why->message);
}

/* A guest that panics, freezes or breaks the protocol has done so by itself. */
static void take_failure(struct guest *guest, const struct error *failure, struct trial *out)
{
    const struct review *review = guest_review(guest);
    if (failure->kind == ERR_UNAVAILABLE || failure->kind == ERR_SYSTEM ||
        review_is_out_of_time(review)) {
        trial_abandon(review, out, failure);
        return;
    }
    trial_set_aside(out, END_CRASHED, failure->message);
    out->exit_code = -1;
}

static void take_result(struct guest *guest, const struct vm_result *result, struct trial *out)
{
    out->ending = ending_of(result, &out->results);
    out->exit_code = result->exit_code;
    out->duration_ms = result->duration_ms;
    out->left_work = result->exit_code != 0 && has_left_work(buf_span(&result->output));
    out->output = shown_text(buf_span(&result->output));
    gateway_session_refused(guest_gateway(guest), &out->refused);
}

void trial_step(struct guest *guest, const char *command, int64_t limit_ms, struct trial *out)
{
    AUTO_VM_RESULT result = {0};
    struct error err = {0};
    bool ran = guest_script(guest, NULL, command, NULL, limit_ms, &result, &err);
    take_result(guest, &result, out);
    if (!ran)
        take_failure(guest, &err, out);
}

/* pytest names its tests in a report only when asked to, and it may hide behind
 * `make test` or a script. The plan's own options are added after this, so they win. */
#define PYTEST_OPTIONS "PYTEST_ADDOPTS=--junitxml=" RESULTS_REPORTS "/pytest.xml"

/* Fails only if the VM does. */
static bool read_results(struct guest *guest, const struct vm_result *result, struct results *out,
                         struct error *err)
{
    AUTO_BUF text = BUF_INIT(RESULTS_MAX_BYTES);
    if (vm_read_file(guest_vm(guest), RESULTS_FILE, &text, err)) {
        *out = results_parse(buf_span(&text));
        return true;
    }
    /* The program that writes it is ended along with the check. */
    out->state = result->timed_out || result->out_of_memory ? RESULTS_NONE : RESULTS_DAMAGED;
    return err->kind != ERR_UNAVAILABLE;
}

void trial_check(struct guest *guest, const char *command, int64_t limit_ms, struct trial *out)
{
    static const char *const wrapper[] = {RESULTS_PROGRAM, RESULTS_FILE, GUEST_WORK, NULL};
    static const char *const env[] = {PYTEST_OPTIONS, NULL};
    AUTO_VM_RESULT result = {0};
    struct error err = {0};
    bool ran = guest_script(guest, wrapper, command, env, limit_ms, &result, &err) &&
               read_results(guest, &result, &out->results, &err);
    take_result(guest, &result, out);
    if (!ran)
        take_failure(guest, &err, out);
}

bool trial_await_retry(const struct review *review, const struct trial *trial, unsigned tries)
{
    if (trial->ending != END_LOST)
        return false;
    record_retry_at(review->record, trial->retry_at);
    if (tries > ARRAY_LEN(waits_ms))
        return false;
    int64_t wait_ms = MAX_OF(waits_ms[tries - 1], deadline_left_ms(trial->retry_at));
    if (wait_ms > MIN_OF(LONGEST_WAIT_MS, deadline_left_ms(review->by) / 2))
        return false;
    record_progress(review->record, "Trying again in %d s: %.*s", (int)(wait_ms / SECOND_MS),
                    SPAN_ARG(span_before(span_of(trial->output), "\n")));
    deadline_sleep(deadline_in(wait_ms));
    return true;
}

void trial_check_in_child(const struct review *review, struct snapshot *parent, const char *purpose,
                          const char *command, int64_t limit_ms, struct trial *out)
{
    unsigned tries = 0;
    do {
        AUTO(guest) guest = NULL;
        struct error err = {0};
        trial_release(out);
        if (guest_start(review, parent, TIER_TASK, purpose, &guest, &err))
            trial_check(guest, command, limit_ms, out);
        else
            trial_abandon(review, out, &err);
    } while (trial_await_retry(review, out, ++tries));
}
