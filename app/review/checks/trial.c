#include "app/review/checks/trial.h"

#include <stdlib.h>

#include "app/review/checks/ending.h"
#include "app/review/checks/narrow.h"
#include "app/review/config/config.h"
#include "base/embed.h"
#include "base/log.h"
#include "base/text.h"

#define SHOWN_OUTPUT_BYTES (32 * KIB)
#define PARSED_OUTPUT_BYTES (4 * MIB)
#define REPORTS_BYTES (8 * MIB)
#define REPORTS_TIMEOUT_MS (2 * MINUTE_MS)
#define REPORTS GUEST_WORK "/reports"
#define START_MARK REPORTS "/.start"

EMBED(junit_files_script, "guest/tools/junit-files.sh")

static char *shown_text(struct span output)
{
    AUTO_BUF clipped = BUF_INIT(SHOWN_OUTPUT_BYTES);
    AUTO_BUF repaired = BUF_INIT(3 * SHOWN_OUTPUT_BYTES);
    text_add_clipped(&clipped, output, SHOWN_OUTPUT_BYTES);
    text_add_utf8(&repaired, buf_span(&clipped));
    return buf_take(&repaired);
}

static void take_result(struct guest *guest, const struct vm_result *result, struct span output,
                        struct trial *out)
{
    out->ending = ending_of(result, &out->tests);
    out->exit_code = result->exit_code;
    out->duration_ms = result->duration_ms;
    out->output = shown_text(output);
    gateway_session_refused(guest_gateway(guest), &out->refused);
}

bool trial_step(struct guest *guest, const char *command, struct trial *out, struct error *err)
{
    AUTO_VM_RESULT result = {0};
    if (!guest_sh(guest, command, NULL, 0, &result, err))
        return false;
    take_result(guest, &result, buf_span(&result.output), out);
    return true;
}

void trial_abandon(struct trial *trial, const struct error *why)
{
    trial->ending = END_NO_VM;
    free(trial->output);
    trial->output = shown_text(span_of(why->message));
}

static bool keep_reports(void *context, enum vm_stream stream, struct span bytes, struct error *err)
{
    struct buf *reports = context;
    if (stream == VM_STDOUT)
        buf_add(reports, bytes);
    return buf_check(reports, "the test reports", err);
}

static void read_junit_files(struct guest *guest, struct tests *run)
{
    AUTO_BUF reports = BUF_INIT(REPORTS_BYTES);
    const struct vm_command command = {
        .argv = (const char *const[]){"sh", "-c", junit_files_script().data, "sh", GUEST_WORK,
                                      START_MARK, NULL},
        .timeout_ms = REPORTS_TIMEOUT_MS,
        .on_output = keep_reports,
        .context = &reports,
    };
    AUTO_VM_RESULT result = {0};
    struct error err = {0};
    if (!vm_run(guest_vm(guest), &command, &result, &err))
        log_debug("reading test reports: %s", err.message);
    struct span rest = buf_span(&reports);
    for (struct span xml; span_take_field(&rest, '\0', &xml);)
        tests_parse_junit(run, span_trim(xml));
}

/* pytest names its tests in a report only when asked to, and it may hide behind
 * `make test` or a script. The config's own options come last, so they win. */
static char *pytest_options(const struct config *config)
{
    struct span given = {0};
    for (size_t i = 0; i < config->env.len; i++) {
        struct span entry = span_of(config->env.items[i]);
        if (span_skip(&entry, "PYTEST_ADDOPTS="))
            given = entry;
    }
    return xasprintf("PYTEST_ADDOPTS=--junitxml=" REPORTS "/pytest.xml %.*s", SPAN_ARG(given));
}

void trial_check(const struct review *review, struct guest *guest, const char *command,
                 const struct tests *only, struct trial *out)
{
    AUTO_FREE char *select = only == NULL ? NULL : narrow_to_failures(only);
    AUTO_FREE char *script = xasprintf("%s%s", select == NULL ? "" : select, command);
    AUTO_FREE char *options = pytest_options(review->config);
    AUTO_VM_RESULT result = {0};
    struct error err = {0};
    guest_keep_output(guest, PARSED_OUTPUT_BYTES);
    if (!vm_write_file(guest_vm(guest), START_MARK, span_of(NULL), &err) ||
        !guest_sh(guest, script, (const char *const[]){options, NULL}, 0, &result, &err)) {
        gateway_session_refused(guest_gateway(guest), &out->refused);
        trial_abandon(out, &err);
        return;
    }

    struct span output = buf_span(&result.output);
    AUTO_BUF plain = BUF_INIT(2 * PARSED_OUTPUT_BYTES);
    bool go = tests_parse_go(&out->tests, output, &plain);
    if (!go && result.exit_code != 0 && !result.timed_out) {
        read_junit_files(guest, &out->tests);
        if (!tests_any_failed(&out->tests))
            tests_parse_lines(&out->tests, output);
    }
    take_result(guest, &result, go ? buf_span(&plain) : output, out);
}

void trial_check_in_child(const struct review *review, struct snapshot *parent, const char *purpose,
                          const char *command, const struct tests *only, struct trial *out)
{
    AUTO(guest) guest = NULL;
    struct error err = {0};
    if (guest_start(review, parent, TIER_TASK, purpose, &guest, &err))
        trial_check(review, guest, command, only, out);
    else
        trial_abandon(out, &err);
}
