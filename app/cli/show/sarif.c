#include "app/cli/show/sarif.h"

#include "app/protocol/conclusion.h"
#include "base/text.h"

/* Brackets would make a link, and braces a placeholder. */
static json_t *new_message(const char *text)
{
    AUTO_BUF printable = BUF_INIT(3 * span_of(text).len);
    text_add_printable(&printable, span_of(text));
    AUTO_BUF plain = BUF_INIT(2 * printable.len);
    for (const char *c = buf_str(&printable); *c != '\0'; c++) {
        if (*c == '{' || *c == '}')
            buf_add_byte(&plain, *c);
        else if (*c == '[' || *c == ']' || (*c == '\\' && (c[1] == '[' || c[1] == '\\')))
            buf_add_byte(&plain, '\\');
        buf_add_byte(&plain, *c);
    }
    return json_pack("{so}", "text", json_text(buf_span(&plain)));
}

static json_t *new_location(const struct finding *finding)
{
    AUTO_BUF uri = BUF_INIT(3 * span_of(finding->path).len);
    text_add_url_escaped(&uri, span_of(finding->path), "/");
    json_t *place =
        json_pack("{s{ss ss}}", "artifactLocation", "uri", buf_str(&uri), "uriBaseId", "%SRCROOT%");
    if (finding->line > 0) {
        json_int_t first = finding->start_line > 0 ? finding->start_line : finding->line;
        json_put(place, "region",
                 json_pack("{sI sI}", "startLine", first, "endLine", (json_int_t)finding->line));
    }
    return json_pack("{so}", "physicalLocation", place);
}

static const char *level_of(const struct finding *finding)
{
    if (finding->arguable != NULL || finding->severity == SEVERITY_LOW)
        return "note";
    return finding->severity == SEVERITY_HIGH && finding_is_important(finding) ? "error"
                                                                               : "warning";
}

static json_t *new_result(const struct finding *finding)
{
    AUTO_FREE char *text = xasprintf("%s\n\n%s", finding->title, finding->body);
    json_t *result =
        json_pack("{so ss so s{so}}", "ruleId", json_text(span_of(finding->agent)), "level",
                  level_of(finding), "message", new_message(text), "partialFingerprints",
                  "glovebox/v1", json_text(span_of(finding->fingerprint)));
    if (finding->path != NULL)
        json_push(result, "locations", new_location(finding));
    json_t *properties =
        json_pack("{ss ss sb}", "severity", severity_names[finding->severity], "proof",
                  proof_names[finding->proof], "confirmed", finding->confirmed);
    json_put_str(properties, "arguable", finding->arguable);
    json_put_str(properties, "reproducer", finding->reproducer);
    json_put(result, "properties", properties);
    return result;
}

static void notify(json_t *invocation, const char *level, const char *text)
{
    json_push(invocation, "toolExecutionNotifications",
              json_pack("{ss so}", "level", level, "message", new_message(text)));
}

/* A check has no place in a file, and code scanning refuses a result without one. */
static json_t *new_invocation(const struct report *report)
{
    json_t *invocation =
        json_pack("{sb}", "executionSuccessful", report->status == REPORT_COMPLETED);
    if (report->error != NULL)
        notify(invocation, "error", report->error);
    for (size_t i = 0; i < report->check_count; i++) {
        const struct check_result *check = &report->checks[i];
        enum conclusion conclusion = conclusion_of_check(check->verdict, check->cause);
        AUTO_FREE char *text = xasprintf("%s: %s", check->name, check->summary);
        if (conclusion != CONCLUSION_SUCCESS)
            notify(invocation, conclusion == CONCLUSION_FAILURE ? "error" : "warning", text);
    }
    for (size_t i = 0; i < report->notes.len; i++)
        notify(invocation, "note", report->notes.items[i]);
    return invocation;
}

json_t *sarif_of(const struct report *report, const char *version)
{
    json_t *driver = json_pack("{ss ss}", "name", "glovebox", "version", version);
    json_t *results = json_array();
    AUTO_STRLIST agents = {0};
    for (size_t i = 0; i < report->finding_count; i++) {
        json_array_append_new(results, new_result(&report->findings[i]));
        strlist_add_once(&agents, report->findings[i].agent);
    }
    for (size_t i = 0; i < agents.len; i++)
        json_push(driver, "rules", json_pack("{so}", "id", json_text(span_of(agents.items[i]))));

    json_t *run = json_pack("{s{so} s[o] so}", "tool", "driver", driver, "invocations",
                            new_invocation(report), "results", results);
    /* An empty list would say that earlier findings are gone. */
    if (!report_has_result(report))
        json_object_del(run, "results");
    return json_pack("{ss s[o]}", "version", "2.1.0", "runs", run);
}
