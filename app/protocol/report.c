#include "app/protocol/report.h"

#include <stdlib.h>

#include "base/text.h"

#define REPORT_VERSION 1
#define LEAST_TEXT_BYTES 256

const char *const side_names[] = {"head", "base", NULL};
const char *const skip_reason_names[] = {"",      "draft",  "approval", "author",
                                         "label", "branch", NULL};
const char *const diff_status_names[] = {"added", "modified", "deleted", "renamed", NULL};
const char *const drop_reason_names[] = {"refuted",   "rejected",  "duplicate",
                                         "withdrawn", "dismissed", NULL};
static const char *const status_names[] = {"failed", "completed", "partial", "skipped", NULL};
static const char *const new_tests_names[] = {"not_run", "pass_on_base", "fail_on_base", NULL};

static const struct field file_fields[] = {
    {FIELD(changed_file, path, TEXT, REQUIRED)},
    {FIELD(changed_file, status, ENUM, REQUIRED), .names = diff_status_names},
    {FIELD(changed_file, old_path, TEXT, OPTIONAL)},
    {FIELD(changed_file, additions, INT, REQUIRED)},
    {FIELD(changed_file, deletions, INT, REQUIRED)},
    {FIELD(changed_file, patch_id, TEXT, REQUIRED)},
    {FIELD(changed_file, covered, BOOL, OPTIONAL)},
    {0},
};
static const struct shape file_shape = {sizeof(struct changed_file), file_fields, NULL};

static const struct field step_fields[] = {
    {FIELD(step_result, name, TEXT, REQUIRED)},
    {FIELD(step_result, command, TEXT, REQUIRED)},
    {FIELD(step_result, side, ENUM, REQUIRED), .names = side_names},
    {FIELD(step_result, exit_code, INT, REQUIRED)},
    {FIELD(step_result, duration_ms, INT, REQUIRED)},
    {FIELD(step_result, output, TEXT, REQUIRED)},
    {FIELD(step_result, refused, TEXTS, OPTIONAL)},
    {0},
};
static const struct shape step_shape = {sizeof(struct step_result), step_fields, NULL};

static const struct field new_tests_fields[] = {
    {FIELD(new_tests_result, files, TEXTS, REQUIRED)},
    {FIELD(new_tests_result, verdict, ENUM, REQUIRED), .names = new_tests_names},
    {FIELD(new_tests_result, summary, TEXT, REQUIRED)},
    {FIELD(new_tests_result, check, TEXT, REQUIRED)},
    {FIELD(new_tests_result, tests, TEXTS, REQUIRED)},
    {FIELD(new_tests_result, output, TEXT, OPTIONAL)},
    {0},
};
static const struct shape new_tests_shape = {sizeof(struct new_tests_result), new_tests_fields,
                                             NULL};

static const struct field dropped_fields[] = {
    {FIELD(dropped_finding, agent, TEXT, REQUIRED)},
    {FIELD(dropped_finding, path, TEXT, REQUIRED)},
    {FIELD(dropped_finding, line, INT, REQUIRED)},
    {FIELD(dropped_finding, title, TEXT, REQUIRED)},
    {FIELD(dropped_finding, reason, ENUM, REQUIRED), .names = drop_reason_names},
    {FIELD(dropped_finding, detail, TEXT, REQUIRED)},
    {0},
};
static const struct shape dropped_shape = {sizeof(struct dropped_finding), dropped_fields, NULL};

static const struct field refused_fields[] = {
    {FIELD(refused_host, host, TEXT, REQUIRED)},
    {FIELD(refused_host, on_base_too, BOOL, REQUIRED)},
    {0},
};
static const struct shape refused_shape = {sizeof(struct refused_host), refused_fields, NULL};

static const struct field run_fields[] = {
    {FIELD(command_result, command, TEXT, REQUIRED)},
    {FIELD(command_result, exit_code, INT, REQUIRED)},
    {FIELD(command_result, timed_out, BOOL, REQUIRED)},
    {FIELD(command_result, duration_ms, INT, REQUIRED)},
    {FIELD(command_result, output, TEXT, REQUIRED)},
    {0},
};
static const struct shape run_shape = {sizeof(struct command_result), run_fields, NULL};

static const struct field report_fields[] = {
    {FIELD(report, version, INT, REQUIRED)},
    {FIELD(report, status, ENUM, REQUIRED), .names = status_names},
    {FIELD(report, error, TEXT, OPTIONAL)},
    {FIELD(report, transient, BOOL, OPTIONAL)},
    {FIELD(report, retry_after_ms, INT, OPTIONAL)},
    {FIELD(report, skipped, ENUM, OPTIONAL), .names = skip_reason_names},
    {FIELD(report, base, TEXT, NULLABLE)},
    {FIELD(report, head, TEXT, NULLABLE)},
    {FIELD(report, base_tip, TEXT, OPTIONAL)},
    {FIELD(report, merged, BOOL, FLAGGED), .flag = offsetof(struct report, has_merged)},
    {FIELD(report, warm, BOOL, FLAGGED), .flag = offsetof(struct report, has_warm)},
    {FIELD(report, notes, TEXTS, REQUIRED)},
    {FIELD(report, advice, TEXTS, OPTIONAL)},
    {FIELD(report, plan, POINTER, OPTIONAL), .shape = &plan_shape},
    {FIELD(report, comments, ENUM, FLAGGED), .flag = offsetof(struct report, has_comments),
     .names = comments_names},
    {FIELD(report, files, ARRAY, REQUIRED), .shape = &file_shape,
     .count = offsetof(struct report, file_count)},
    {FIELD(report, steps, ARRAY, FLAGGED), .flag = offsetof(struct report, has_steps),
     .shape = &step_shape, .count = offsetof(struct report, step_count)},
    {FIELD(report, checks, ARRAY, REQUIRED), .shape = &check_result_shape,
     .count = offsetof(struct report, check_count)},
    {FIELD(report, new_tests, POINTER, OPTIONAL), .shape = &new_tests_shape},
    {FIELD(report, probes, ARRAY, OPTIONAL), .shape = &probe_log_shape,
     .count = offsetof(struct report, probe_count)},
    {FIELD(report, coverage, POINTER, OPTIONAL), .shape = &line_coverage_shape},
    {FIELD(report, mutants, ARRAY, OPTIONAL), .shape = &mutant_shape,
     .count = offsetof(struct report, mutant_count)},
    {FIELD(report, findings, ARRAY, REQUIRED), .shape = &finding_shape,
     .count = offsetof(struct report, finding_count)},
    {FIELD(report, dropped, ARRAY, REQUIRED), .shape = &dropped_shape,
     .count = offsetof(struct report, dropped_count)},
    {FIELD(report, fixed, TEXTS, OPTIONAL)},
    {FIELD(report, refused_egress, ARRAY, REQUIRED), .shape = &refused_shape,
     .count = offsetof(struct report, refused_count)},
    {FIELD(report, answer, TEXT, OPTIONAL)},
    {FIELD(report, run, POINTER, OPTIONAL), .shape = &run_shape},
    {FIELD(report, model, TEXT, OPTIONAL)},
    {FIELD(report, agents, ARRAY, OPTIONAL), .shape = &agent_log_shape,
     .count = offsetof(struct report, agent_count)},
    {FIELD(report, usage, STRUCT, REQUIRED), .shape = &token_usage_shape},
    {FIELD(report, vms, ARRAY, REQUIRED), .shape = &vm_log_shape,
     .count = offsetof(struct report, vm_count)},
    {FIELD(report, commands, ARRAY, FLAGGED), .flag = offsetof(struct report, has_activity),
     .shape = &command_log_shape, .count = offsetof(struct report, command_count)},
    {FIELD(report, duration_ms, INT, FLAGGED), .flag = offsetof(struct report, has_activity)},
    {0},
};
const struct shape report_shape = {sizeof(struct report), report_fields, NULL};

struct report *report_new(void)
{
    struct report *report = xcalloc(1, sizeof *report);
    report->version = REPORT_VERSION;
    return report;
}

void report_free(struct report *report)
{
    if (report != NULL)
        codec_release(&report_shape, report);
    free(report);
}

void report_fail(struct report *report, const char *error)
{
    report->status = REPORT_FAILED;
    free(report->error);
    report->error = xstrdup(error);
}

bool report_has_result(const struct report *report)
{
    return report != NULL &&
           (report->status == REPORT_COMPLETED || report->status == REPORT_PARTIAL);
}

bool report_is_held_back(const struct report *report)
{
    return report->status == REPORT_SKIPPED && report->skipped != SKIP_NONE;
}

size_t report_count_checks(const struct report *report, enum verdict verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < report->check_count; i++)
        count += report->checks[i].verdict == verdict;
    return count;
}

/* Only logs are cut: a script or a suggestion with a hole in it would be wrong. */
static bool is_log(const char *key)
{
    struct span name = span_of(key);
    return span_ends(name, "output") || span_is(name, "result") || span_is(name, "arguments");
}

static void clip_logs(json_t *value, bool in_log, size_t limit)
{
    if (in_log && json_string_length(value) > limit) {
        AUTO_BUF kept = BUF_INIT(limit);
        text_add_clipped(&kept, span_bytes(json_string_value(value), json_string_length(value)),
                         limit);
        json_string_setn(value, buf_str(&kept), kept.len);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        clip_logs(json_array_get(value, i), in_log, limit);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        clip_logs(member, in_log || is_log(key), limit);
}

static bool fits(const json_t *value, size_t limit)
{
    return json_dumpb(value, NULL, 0, JSON_COMPACT) <= limit;
}

json_t *report_encode_within(const struct report *report, size_t limit)
{
    json_t *encoded = codec_encode(&report_shape, report);
    for (size_t each = 16 * KIB; each >= LEAST_TEXT_BYTES && !fits(encoded, limit); each /= 4)
        clip_logs(encoded, false, each);
    if (!fits(encoded, limit)) {
        /* The names of the files alone can be too much, and no verdict rests on them. */
        json_put(encoded, "files", json_array());
        json_push(encoded, "notes",
                  json_string("The list of changed files was too long to report."));
    }
    return encoded;
}
