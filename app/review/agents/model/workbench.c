#include "app/review/agents/model/workbench.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/agents/text/fence.h"
#include "app/review/context/record.h"
#include "app/review/repo/reader.h"
#include "base/embed.h"
#include "base/text.h"

#define MAX_VM_STARTS 3
#define DEFAULT_RUN_MS (120 * SECOND_MS)
#define ARGUMENT_MAX_BYTES (32 * KIB)
#define PATH_MAX_BYTES (4 * KIB)

/* A result is sent again with every later turn. */
#define OUTPUT_MAX_BYTES (10 * KIB)
#define DEFAULT_READ_LINES 200

EMBED(system_prompt, "app/review/agents/prompts/system.txt")

struct workbench {
    const struct team *team;
    const char *purpose;
    struct guest *guest; /* NULL until it is needed, and after it has failed */
    int vm_starts;
    bool lost_guest, lost_reader;
};

static bool ensure_guest(struct workbench *workbench, struct error *err)
{
    if (workbench->guest != NULL)
        return true;
    if (workbench->vm_starts >= MAX_VM_STARTS)
        return error_set(err, ERR_REFUSED, "your VM has failed too often to be started again");
    workbench->vm_starts++;
    struct snapshot *head = NULL;
    return evidence_snapshot(workbench->team->evidence, SIDE_HEAD, &head, NULL, err) &&
           guest_start(workbench->team->review, head, TIER_AGENT, workbench->purpose,
                       &workbench->guest, err);
}

/* A model whose tools fail tends to end with "no findings". Returns false. */
static bool note_loss(const struct workbench *workbench, bool *noted, const char *what)
{
    if (!*noted)
        record_skipped(workbench->team->review->record, "A VM failed, so %s could no longer %s.",
                       workbench->purpose, what);
    *noted = true;
    return false;
}

bool workbench_await_vm(struct workbench *workbench, struct error *err)
{
    return ensure_guest(workbench, err) ||
           note_loss(workbench, &workbench->lost_guest, "run commands");
}

bool workbench_await_head(struct workbench *workbench, struct error *err)
{
    return evidence_await_head(workbench->team->evidence, err);
}

bool workbench_await_evidence(struct workbench *workbench, struct error *err)
{
    return evidence_await_all(workbench->team->evidence, err);
}

static bool note_if_reader_lost(struct workbench *workbench, const struct error *err)
{
    bool is_lost = err->kind == ERR_CLOSED || err->kind == ERR_UNAVAILABLE;
    return is_lost && note_loss(workbench, &workbench->lost_reader, "read files");
}

bool workbench_converse(const struct team *team, const char *purpose, struct conversation_spec spec,
                        struct buf *answer, struct error *err)
{
    struct meter early = meter_start(team->model->budget, spec.may_use_reserve);
    if (!meter_check(&early, err))
        return false;
    struct workbench workbench = {.team = team, .purpose = purpose};
    spec.system = system_prompt();
    spec.workbench = &workbench;
    bool ok = conversation_run(team->model, &spec, answer, err);
    guest_free(workbench.guest);
    return ok;
}

const struct team *workbench_team(const struct workbench *workbench)
{
    return workbench->team;
}

bool workbench_is_whole(const struct workbench *workbench)
{
    return !workbench->lost_guest && !workbench->lost_reader;
}

static bool get_string(const json_t *arguments, const char *key, size_t limit, const char **out,
                       struct error *err)
{
    struct span text = json_span_at(arguments, key);
    if (text.len > limit || span_has_byte(text, '\0'))
        return error_set(err, ERR_INVALID, "`%s` must be at most %zu bytes, with no NUL", key,
                         limit);
    *out = text.len == 0 ? "" : text.data;
    return true;
}

/* A name with a line break or stray bytes is shown repaired, and comes back so. */
static const char *changed_file_shown_as(const struct diff *diff, struct span shown)
{
    for (size_t i = 0; i < diff->file_count; i++) {
        AUTO_BUF repaired = BUF_INIT(3 * PATH_MAX_BYTES);
        text_add_line(&repaired, span_of(diff->files[i].path));
        if (span_is(shown, buf_str(&repaired)))
            return diff->files[i].path;
    }
    return NULL;
}

bool workbench_path(const struct review *review, const json_t *arguments, char **out,
                    struct error *err)
{
    const char *given = NULL;
    if (!get_string(arguments, "path", PATH_MAX_BYTES, &given, err))
        return false;
    struct span rest = span_of(given);
    if (span_starts(rest, "/") && !span_is(rest, REVIEW_CHECKOUT) &&
        !span_starts(rest, REVIEW_CHECKOUT "/"))
        return error_set(err, ERR_INVALID, "give `path` from the root of the repository");
    span_skip(&rest, REVIEW_CHECKOUT);

    AUTO_BUF path = BUF_INIT(PATH_MAX_BYTES);
    for (struct span name; span_take_field(&rest, '/', &name);) {
        if (span_is(name, ".."))
            return error_set(err, ERR_INVALID, "give `path` without \"..\"");
        if (name.len > 0 && !span_is(name, "."))
            buf_addf(&path, "%s%.*s", path.len > 0 ? "/" : "", SPAN_ARG(name));
    }
    const char *changed = diff_find(review->diff, buf_str(&path)) != NULL
                              ? NULL
                              : changed_file_shown_as(review->diff, buf_span(&path));
    *out = changed != NULL ? xstrdup(changed) : buf_take(&path);
    return true;
}

static bool add_lines(struct buf *out, struct span file, const json_t *arguments, size_t limit,
                      struct error *err)
{
    int64_t first = json_int_at(arguments, "start_line", 1);
    int64_t last = json_int_at(arguments, "end_line", first + DEFAULT_READ_LINES - 1);
    if (last < first)
        return error_set(err, ERR_INVALID, "`end_line` is before `start_line`");
    AUTO_BUF shown = BUF_INIT(limit);
    uint32_t count = 0;
    uint32_t last_shown = 0;
    for (struct span line; span_take_field(&file, '\n', &line);) {
        if (++count < first || count > last || shown.len + CHANGE_LINE_MAX_BYTES > limit)
            continue;
        change_add_line(&shown, count, ' ', line);
        last_shown = count;
    }
    if (last_shown == 0) {
        buf_addf(out, "The file has %u lines.", count);
        return true;
    }
    buf_addf(out, "Lines %" PRId64 " to %u of %u:\n", first, last_shown, count);
    fence_add(out, "file", buf_span(&shown), limit);
    if (last_shown < MIN_OF(last, (int64_t)count))
        buf_add_str(out, "The rest did not fit. Ask again from the next line.\n");
    return true;
}

static bool read_file(const struct team *team, const json_t *arguments, struct buf *out,
                      struct error *err)
{
    const struct review *review = team->review;
    enum side side = json_is_at(arguments, "revision", "base") ? SIDE_BASE : SIDE_HEAD;
    AUTO_FREE char *path = NULL;
    AUTO_BUF file = BUF_INIT(WORKBENCH_FILE_MAX_BYTES);
    if (!workbench_path(review, arguments, &path, err) ||
        !reader_read(review->reader, review->commits[side], path, &file, err))
        return false;
    /* A NUL in a comment must not hide source that the diff shows. */
    const struct diff_file *changed = diff_find(review->diff, path);
    bool shown_in_diff = changed != NULL && !changed->binary;
    if (!shown_in_diff && span_has_byte(span_head(buf_span(&file), 8 * KIB), '\0')) {
        buf_addf(out, "A binary file of %zu bytes.", file.len);
        return true;
    }
    return add_lines(out, buf_span(&file), arguments, team_share(team, SHARE_RESULT), err);
}

static bool search(const struct team *team, const json_t *arguments, struct buf *out,
                   struct error *err)
{
    const struct review *review = team->review;
    const char *pattern = NULL;
    AUTO_FREE char *path = NULL;
    AUTO_BUF matches = BUF_INIT(workbench_output_limit(team));
    if (!get_string(arguments, "pattern", PATH_MAX_BYTES, &pattern, err) ||
        !workbench_path(review, arguments, &path, err) ||
        !reader_search(review->reader, review->commits[SIDE_HEAD], pattern,
                       path[0] == '\0' ? NULL : path, &matches, err))
        return false;
    if (matches.len == 0)
        buf_add_str(out, "No matches.");
    else
        fence_add(out, "matches", buf_span(&matches), matches.limit);
    return true;
}

static bool history(const struct team *team, const json_t *arguments, struct buf *out,
                    struct error *err)
{
    const struct review *review = team->review;
    int64_t last = json_int_at(arguments, "end_line", 0);
    int64_t first = json_int_at(arguments, "start_line", last > 0);
    if (last > 0 && last < first)
        return error_set(err, ERR_INVALID, "`end_line` is before `start_line`");
    AUTO_FREE char *path = NULL;
    AUTO_BUF log = BUF_INIT(workbench_output_limit(team));
    if (!workbench_path(review, arguments, &path, err) ||
        !reader_history(review->reader, review->commits[SIDE_HEAD], path, (uint32_t)first,
                        (uint32_t)last, &log, err))
        return false;
    if (span_contains(buf_span(&log), "grafted"))
        buf_add_str(out, "Nothing before the commit marked grafted was fetched, so that one only "
                         "stands for all that is older.\n");
    fence_add(out, "commits", buf_span(&log), log.limit);
    return true;
}

size_t workbench_output_limit(const struct team *team)
{
    return MIN_OF(team_share(team, SHARE_RESULT), OUTPUT_MAX_BYTES);
}

void workbench_add_ending(struct buf *out, const struct vm_result *result)
{
    if (result->timed_out)
        buf_add_str(out, "timed out");
    else
        buf_addf(out, "exit status %d", result->exit_code);
    if (result->out_of_memory)
        buf_add_str(out, ", out of memory");
    if (result->out_of_disk)
        buf_add_str(out, ", disk full");
}

bool workbench_run(const struct tool_call *call, struct error *err)
{
    struct workbench *workbench = call->workbench;
    const json_t *arguments = call->arguments;
    struct buf *out = call->out;
    const char *command = NULL;
    if (!get_string(arguments, "command", ARGUMENT_MAX_BYTES, &command, err))
        return false;
    int64_t asked_ms =
        json_int_at(arguments, "timeout_seconds", DEFAULT_RUN_MS / SECOND_MS) * SECOND_MS;
    int64_t allowed_ms =
        MIN_OF(workbench->team->review->config->timeout_ms, deadline_left_ms(call->by));

    AUTO_VM_RESULT result = {0};
    if (!guest_sh(workbench->guest, command, NULL, MAX_OF(MIN_OF(asked_ms, allowed_ms), 1), &result,
                  err)) {
        guest_free(TAKE(workbench->guest));
        return error_wrap(err, "your VM failed, and what you changed in it is lost");
    }
    buf_add_str(out, "Ended: ");
    workbench_add_ending(out, &result);
    buf_add_str(out, result.output.len == 0 ? ". No output." : ".\n");
    if (result.output.len > 0)
        fence_add(out, "output", buf_span(&result.output), workbench_output_limit(workbench->team));
    return true;
}

bool workbench_write_file(const struct tool_call *call, struct error *err)
{
    struct workbench *workbench = call->workbench;
    const json_t *arguments = call->arguments;
    const char *given = NULL;
    if (!get_string(arguments, "path", PATH_MAX_BYTES, &given, err))
        return false;
    AUTO_FREE char *path = xasprintf("%s%s", given[0] == '/' ? "" : REVIEW_CHECKOUT "/", given);
    struct span content = json_span_at(arguments, "content");
    if (!vm_write_file(guest_vm(workbench->guest), path, content, err))
        return false;
    buf_addf(call->out, "Wrote %zu bytes, in your VM only.", content.len);
    return true;
}

bool workbench_read_file(const struct tool_call *call, struct error *err)
{
    return read_file(call->workbench->team, call->arguments, call->out, err) ||
           note_if_reader_lost(call->workbench, err);
}

bool workbench_search(const struct tool_call *call, struct error *err)
{
    return search(call->workbench->team, call->arguments, call->out, err) ||
           note_if_reader_lost(call->workbench, err);
}

bool workbench_history(const struct tool_call *call, struct error *err)
{
    return history(call->workbench->team, call->arguments, call->out, err) ||
           note_if_reader_lost(call->workbench, err);
}
