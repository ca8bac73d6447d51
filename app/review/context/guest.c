#include "app/review/context/guest.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/io.h"
#include "base/text.h"

#define OUTPUT_LIMIT (64 * KIB)
#define GIT_OUTPUT_LIMIT 600

/* Each of these holds a list of options, so a project's are added to ours. */
static const char *const option_lists[] = {"JAVA_TOOL_OPTIONS", "PYTEST_ADDOPTS"};

EMBED(shell_script, "guest/tools/shell.sh")

struct guest {
    const struct review *review;
    struct gateway_session *session;
    struct vm *vm;
    char *id; /* outlives the VM */
};

static bool start(const struct review *review, struct snapshot *parent, enum tier tier,
                  bool to_be_saved, const char *purpose, struct guest **out, struct error *err)
{
    if (deadline_passed(review->by))
        return error_set(err, ERR_TIMEOUT, "the review ran out of time (GLOVEBOX_REVIEW_TIMEOUT)");
    AUTO(guest) guest = xcalloc(1, sizeof *guest);
    guest->review = review;
    guest->session = gateway_session_new(review->gateway);
    struct vm_options options = {
        .tier = tier,
        .to_be_saved = to_be_saved,
        .start_by = tier == TIER_SPARE ? deadline_in(0) : review->by,
        .ttl_ms = deadline_left_ms(review->by),
        .gateway = gateway_session_hook(guest->session),
    };
    if (!vm_start(parent, &options, &guest->vm, err))
        return error_wrap(err, "starting a VM for %s", purpose);
    guest->id = xstrdup(vm_id(guest->vm));
    record_vm_started(review->record, guest->id, purpose);
    *out = TAKE(guest);
    return true;
}

bool guest_start(const struct review *review, struct snapshot *parent, enum tier tier,
                 const char *purpose, struct guest **out, struct error *err)
{
    return start(review, parent, tier, false, purpose, out, err);
}

bool guest_start_to_save(const struct review *review, struct snapshot *parent, enum tier tier,
                         const char *purpose, struct guest **out, struct error *err)
{
    return start(review, parent, tier, true, purpose, out, err);
}

void guest_free(struct guest *guest)
{
    if (guest == NULL)
        return;
    vm_free(guest->vm);
    gateway_session_free(guest->session);
    if (guest->id != NULL)
        record_vm_ended(guest->review->record, guest->id);
    free(guest->id);
    free(guest);
}

bool guest_snapshot(struct guest *guest, struct snapshot **out, struct error *err)
{
    bool ok = vm_snapshot(TAKE(guest->vm), out, err);
    guest_free(guest);
    return ok;
}

static void add_all(struct strlist *env, const char *const *entries)
{
    for (; entries != NULL && *entries != NULL; entries++)
        strlist_add(env, *entries);
}

static int64_t time_for_command(const struct review *review, int64_t wanted_ms)
{
    int64_t left_ms = deadline_left_ms(review->by) - REVIEW_MARGIN_MS;
    return MAX_OF(MIN_OF(wanted_ms, left_ms), 1);
}

/* Runs `argv`, and records it as `script`. */
static bool run(struct guest *guest, const char *const *argv, const char *script,
                const char *const *env, int64_t timeout_ms, struct vm_result *result,
                struct error *err)
{
    const struct review *review = guest->review;
    AUTO_STRLIST merged = {0};
    strlist_add(&merged, "CI=true");
    gateway_guest_env(review->gateway, &merged);
    gateway_session_env(guest->session, &merged);
    add_all(&merged, env);
    AUTO_STRLIST words = {0};
    strlist_add_all(&words, "sh", "-c",
                    "[ ! -r " GUEST_ENV_FILE " ] || . " GUEST_ENV_FILE "; exec \"$@\"", "sh", NULL);
    add_all(&words, argv);

    int64_t wanted_ms = timeout_ms > 0 ? timeout_ms : review->config->timeout_ms;
    struct vm_command command = {
        .argv = strlist_vector(&words),
        .env = strlist_vector(&merged),
        .directory = REVIEW_CHECKOUT,
        .timeout_ms = time_for_command(review, wanted_ms),
        .output_limit = OUTPUT_LIMIT,
    };
    bool ran = vm_run(guest->vm, &command, result, err);
    record_command(review->record, guest->id, script, result, ran ? NULL : err);
    if (!ran)
        return false;
    if (result->timed_out && command.timeout_ms < wanted_ms)
        return error_set(err, ERR_TIMEOUT, "the review ran out of time (GLOVEBOX_REVIEW_TIMEOUT)");
    return true;
}

bool guest_sh(struct guest *guest, const char *script, const char *const *env, int64_t timeout_ms,
              struct vm_result *result, struct error *err)
{
    const char *const argv[] = {"sh", "-c", "--", script, NULL};
    return run(guest, argv, script, env, timeout_ms, result, err);
}

bool guest_script(struct guest *guest, const char *const *wrapper, const char *script,
                  const char *const *env, int64_t timeout_ms, struct vm_result *result,
                  struct error *err)
{
    AUTO_STRLIST argv = {0};
    add_all(&argv, wrapper);
    strlist_add_all(&argv, "sh", "-c", shell_script().data, "sh", script, NULL);
    if (wrapper != NULL)
        strlist_add(&argv, GUEST_STOPPED_EARLY);
    return run(guest, strlist_vector(&argv), script, env, timeout_ms, result, err);
}

char *guest_script_words(const char *script)
{
    AUTO_BUF words = BUF_INIT(4 * (shell_script().len + strlen(script)) + KIB);
    buf_add_str(&words, "sh -c ");
    text_add_shell_word(&words, shell_script());
    buf_add_str(&words, " sh ");
    text_add_shell_word(&words, span_of(script));
    return buf_take(&words);
}

/* `command` has only the streams. What the tool says is in `said`, or else in the result. */
static bool run_tool(struct guest *guest, struct span script, const char *const *arguments,
                     struct vm_command command, struct buf *said, struct error *err)
{
    AUTO_STRLIST argv = {0};
    strlist_add_all(&argv, "sh", "-c", script.data, "sh", NULL);
    add_all(&argv, arguments);
    AUTO_STRLIST env = {0};
    gateway_guest_env(guest->review->gateway, &env);
    command.argv = strlist_vector(&argv);
    command.env = strlist_vector(&env);
    command.timeout_ms = time_for_command(guest->review, INT64_MAX);
    command.output_limit = GIT_OUTPUT_LIMIT;
    AUTO_VM_RESULT result = {0};
    if (!vm_run(guest->vm, &command, &result, err))
        return false;
    buf_add(said, buf_span(&result.output));
    if (result.timed_out)
        return error_set(err, ERR_TIMEOUT, "the review ran out of time (GLOVEBOX_REVIEW_TIMEOUT)");
    if (result.exit_code != 0 && result.out_of_disk)
        return error_set(err, ERR_TOO_BIG, "the VM's disk is full (GLOVEBOX_SANDBOX_DISK)");
    if (result.exit_code != 0 && result.out_of_memory)
        return error_set(err, ERR_TOO_BIG, "the VM ran out of memory (GLOVEBOX_SANDBOX_MEMORY)");
    if (result.exit_code != 0)
        return error_set(err, ERR_INVALID, "%.*s", SPAN_ARG(span_trim(buf_span(said))));
    return true;
}

bool guest_tool(struct guest *guest, struct span script, const char *const *arguments,
                struct buf *output, struct error *err)
{
    AUTO_BUF said = BUF_INIT(GIT_OUTPUT_LIMIT);
    if (!run_tool(guest, script, arguments, (struct vm_command){0}, &said, err))
        return false;
    if (output != NULL)
        buf_add(output, buf_span(&said));
    return true;
}

bool guest_tool_from_file(struct guest *guest, struct span script, const char *const *arguments,
                          int file, struct error *err)
{
    AUTO_BUF said = BUF_INIT(GIT_OUTPUT_LIMIT);
    const struct vm_command streams = {.input_fd = &file, .from_start = true};
    return run_tool(guest, script, arguments, streams, &said, err);
}

struct file_sink {
    int file;
    uint64_t room;
    struct buf *said;
};

static bool sink_output(void *context, enum vm_stream stream, struct span bytes, struct error *err)
{
    struct file_sink *sink = context;
    if (stream == VM_STDERR) {
        buf_add(sink->said, span_head(bytes, sink->said->limit - sink->said->len));
        return true;
    }
    if (bytes.len > sink->room)
        return error_set(err, ERR_TOO_BIG, "it is larger than GLOVEBOX_SANDBOX_DISK");
    sink->room -= bytes.len;
    return io_write_all(sink->file, bytes, DEADLINE_NEVER, err);
}

bool guest_tool_to_file(struct guest *guest, struct span script, const char *const *arguments,
                        int file, struct error *err)
{
    AUTO_BUF said = BUF_INIT(GIT_OUTPUT_LIMIT);
    int64_t disk_bytes = settings_number(guest->review->settings, "SANDBOX_DISK");
    struct file_sink sink = {file, (uint64_t)disk_bytes, &said};
    struct vm_command streams = {.on_output = sink_output, .context = &sink};
    return run_tool(guest, script, arguments, streams, &said, err);
}

bool guest_set_env(struct guest *guest, json_t *env, struct error *err)
{
    AUTO_BUF script = BUF_INIT(4 * MIB);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (env, name, value) {
        buf_addf(&script, "export %s=", name);
        for (size_t i = 0; i < ARRAY_LEN(option_lists); i++) {
            if (strcmp(name, option_lists[i]) == 0)
                buf_addf(&script, "\"${%s:+$%s }\"", name, name);
        }
        text_add_shell_word(&script, span_of(json_string_value(value)));
        buf_add_byte(&script, '\n');
    }
    return buf_check(&script, "the plan's variables", err) &&
           vm_write_file(guest->vm, GUEST_ENV_FILE, buf_span(&script), err);
}

const struct review *guest_review(const struct guest *guest)
{
    return guest->review;
}

struct vm *guest_vm(struct guest *guest)
{
    return guest->vm;
}

struct gateway_session *guest_gateway(struct guest *guest)
{
    return guest->session;
}
