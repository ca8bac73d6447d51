#include "app/protocol/report.h"

#include "base/text.h"

#define REPORT_VERSION 1
#define LEAST_TEXT_BYTES 256

json_t *report_new(void)
{
    static const char *const lists[] = {"notes",   "files",          "checks", "findings",
                                        "dropped", "refused_egress", "vms"};
    json_t *report = json_object();
    json_put_int(report, "version", REPORT_VERSION);
    json_put_str(report, "status", "failed");
    json_put(report, "base", NULL);
    json_put(report, "head", NULL);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        json_put(report, lists[i], json_array());
    json_t *usage = json_object();
    json_put_int(usage, "input_tokens", 0);
    json_put_int(usage, "output_tokens", 0);
    json_put(report, "usage", usage);
    return report;
}

void report_fail(json_t *report, const struct error *err)
{
    json_put_str(report, "status", "failed");
    json_put_str(report, "error", err->message);
}

/* Only logs are cut: a script or a suggestion with a hole in it would be wrong. */
static bool is_log(const char *key)
{
    struct span name = span_of(key);
    return span_is(name, "output") || span_is(name, "result") || span_is(name, "arguments");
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

void report_fit(json_t *report, size_t limit)
{
    for (size_t each = 16 * KIB; each >= LEAST_TEXT_BYTES; each /= 4) {
        if (json_dumpb(report, NULL, 0, JSON_COMPACT) <= limit)
            return;
        clip_logs(report, false, each);
    }
    if (json_dumpb(report, NULL, 0, JSON_COMPACT) <= limit)
        return;
    /* The names of the files alone can be too much, and no verdict rests on them. */
    json_put(report, "files", json_array());
    json_push(report, "notes", json_string("The list of changed files was too long to report."));
}

bool report_found_fault(const json_t *report)
{
    const json_t *checks = json_at(report, "checks");
    for (size_t i = 0; i < json_array_size(checks); i++) {
        if (json_is_at(json_array_get(checks, i), "verdict", "broken"))
            return true;
    }
    return json_array_size(json_at(report, "findings")) > 0;
}
