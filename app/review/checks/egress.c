#include "app/review/checks/egress.h"

#include <string.h>

#include "app/review/context/quote.h"
#include "app/review/observations/observation.h"
#include "app/review/repo/parts.h"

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

/* At the first added line that names it. A repository is often named without its host. */
static void add_where_named(struct observation *finding, const struct diff *diff,
                            struct report *report)
{
    struct span name = span_of(finding->subject), host;
    span_skip(&name, "https://");
    if (span_has_byte(name, '/'))
        span_take_field(&name, '/', &host);
    for (size_t i = 0; i < diff->file_count && finding->line == 0; i++) {
        finding->line = diff_added_line(&diff->files[i], name.data);
        finding->path = finding->line > 0 ? diff->files[i].path : NULL;
    }
    observation_add(report, diff, finding);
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
    add_where_named(&finding, diff, report);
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

static void add_source(const struct review *review, const char *what, const char *source,
                       struct report *report)
{
    const struct request_pull *pull = review->request->pull;
    AUTO_FREE char *code = quote_code(span_of(source));
    AUTO_FREE char *title = xasprintf("%s %s, which the base branch does not use", what, code);
    struct observation finding = {
        .kind = "source",
        .subject = source,
        .severity = pull != NULL && pull->fork ? SEVERITY_MEDIUM : SEVERITY_LOW,
        .title = title,
        .body = "Whoever controls that repository has a say in what this project builds, so make "
                "sure that this source is meant.",
    };
    add_where_named(&finding, review->diff, report);
}

void egress_point_out_sources(const struct review *review, const struct prepared *head,
                              const struct prepared *base, struct report *report)
{
    const struct strlist *submodules = &review->parts->new_sources;
    for (size_t i = 0; i < MIN_OF(submodules->len, MAX_FINDINGS); i++)
        add_source(review, "A submodule comes from", submodules->items[i], report);

    /* An install that failed on base may not have got that far. */
    size_t found = base->stopped_at > STEP_SETUP ? 0 : MAX_FINDINGS;
    for (size_t i = 0; i < head->repositories.len && found < MAX_FINDINGS; i++) {
        const char *repository = head->repositories.items[i];
        if (strlist_has(&base->repositories, repository) ||
            strlist_has(&head->steps[STEP_SETUP].refused, repository))
            continue;
        add_source(review, "This change's install reads", repository, report);
        found++;
    }
}
