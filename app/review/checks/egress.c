#include "app/review/checks/egress.h"

#include <string.h>

#include "app/review/context/quote.h"
#include "app/review/observations/observation.h"

#define MAX_LISTED 100
#define MAX_FINDINGS 5

static bool tried_on_base(const struct egress_source *sources, size_t count, const char *host)
{
    for (size_t i = 0; i < count; i++) {
        if (strlist_has(&sources[i].base->refused, host))
            return true;
    }
    return false;
}

static void add_finding(const struct egress_source *source, const char *host,
                        const struct diff *diff, struct report *report)
{
    bool install = source->is_step && strcmp(source->name, "setup") == 0;
    bool base_failed = source->base->failures == source->base->runs;
    AUTO_FREE char *name = quote_code(span_of(source->name));
    AUTO_FREE char *code = quote_code(span_of(host));
    AUTO_FREE char *who =
        install ? xstrdup("install") : xasprintf("%s %s", name, source->is_step ? "step" : "check");
    AUTO_FREE char *title =
        xasprintf("This change's %s tries to contact %s, and base does not", who, code);
    AUTO_FREE char *body = xasprintf(
        "While %s ran on this change, something in the VM tried to reach %s. The sandbox refused. "
        "The same command on base made no such attempt%s. On a developer's machine or "
        "in CI the request would go out, so make sure that it is meant to.",
        name, code, base_failed ? ", though it failed there and may not have got that far" : "");
    struct observation finding = {
        .kind = "egress",
        .subject = host,
        .severity = install && !base_failed ? SEVERITY_HIGH : SEVERITY_MEDIUM,
        .title = title,
        .body = body,
    };
    for (size_t i = 0; i < diff->file_count && finding.line == 0; i++) {
        finding.line = diff_added_line(&diff->files[i], host);
        finding.path = finding.line > 0 ? diff->files[i].path : NULL;
    }
    observation_add(report, diff, &finding);
}

void egress_compare(const struct egress_source *sources, size_t count, const struct diff *diff,
                    struct report *report)
{
    AUTO_STRLIST listed = {0};
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const struct strlist *hosts = &sources[i].head->refused;
        for (size_t h = 0; h < hosts->len && listed.len < MAX_LISTED; h++) {
            const char *host = hosts->items[h];
            if (strlist_has(&listed, host))
                continue;
            strlist_add(&listed, host);
            bool on_base_too = tried_on_base(sources, count, host);
            *ARRAY_PUSH(report->refused_egress, report->refused_count) =
                (struct refused_host){xstrdup(host), on_base_too};
            if (!on_base_too && sources[i].base->runs > 0 && found++ < MAX_FINDINGS)
                add_finding(&sources[i], host, diff, report);
        }
    }
}
