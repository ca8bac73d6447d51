/* The sanitizers probe: memory errors, undefined behaviour and data races that base does not show.
 */
#include <stdlib.h>
#include <string.h>

#include "app/review/context/quote.h"
#include "app/review/observations/observation.h"
#include "app/review/probes/probing.h"
#include "base/text.h"

#define MAX_FINDINGS 3
#define MAX_FAULTS 200
#define MAX_KIND_BYTES 60
#define RACE "data race"
/* A race shows only at times, so base gets more chances to show it. */
#define BASE_RUNS_FOR_A_RACE 3

/* As guest/probes/sanitizers.py writes them. */
struct sanitizer_fault {
    char *kind, *path, *function;
    int64_t line;
    char *text;
};

struct sanitizer_faults {
    bool took;
    struct sanitizer_fault *faults;
    size_t count;
};

static const struct field fault_fields[] = {
    {FIELD(sanitizer_fault, kind, TEXT, REQUIRED)},
    {FIELD(sanitizer_fault, path, TEXT, REQUIRED)},
    {FIELD(sanitizer_fault, function, TEXT, REQUIRED)},
    {FIELD(sanitizer_fault, line, INT, REQUIRED)},
    {FIELD(sanitizer_fault, text, TEXT, REQUIRED)},
    {0},
};
static const struct shape fault_shape = {sizeof(struct sanitizer_fault), fault_fields, NULL};

static const struct field faults_fields[] = {
    {FIELD(sanitizer_faults, took, BOOL, REQUIRED)},
    {FIELD(sanitizer_faults, faults, ARRAY, REQUIRED), .shape = &fault_shape,
     .count = offsetof(struct sanitizer_faults, count)},
    {0},
};
static const struct shape faults_shape = {sizeof(struct sanitizer_faults), faults_fields, NULL};

static void faults_release(struct sanitizer_faults *faults)
{
    codec_release(&faults_shape, faults);
}
#define AUTO_FAULTS __attribute__((cleanup(faults_release))) struct sanitizer_faults

/* Appends to *out. Tests that fail early may have left a fault unseen. */
static bool run_side(const struct probing *probing, enum side side, struct sanitizer_faults *out,
                     struct error *err)
{
    bool passed = false;
    AUTO(guest) guest = NULL;
    if (!probing_start(probing, side, &probing->sources, &guest, err) ||
        !probing_instrument(probing, guest, err))
        return false;
    if (probing_changes(&probing->sources, LANGUAGE_C) && !probing_build(probing, side, guest, err))
        return false;
    if (!probing_test(probing, guest, 0, &passed, err) ||
        !probing_collect(probing, guest, &faults_shape, out, err))
        return false;
    if (!out->took)
        return error_set(err, ERR_INVALID, "nothing of %s was built with them", side_names[side]);
    if (out->count > BASE_RUNS_FOR_A_RACE * MAX_FAULTS)
        return error_set(err, ERR_TOO_BIG, "there are too many reports");
    return passed || out->count > 0 ||
           error_set(err, ERR_INVALID, "the tests of %s fail under them, with no report",
                     side_names[side]);
}

static bool has_in_function(const struct sanitizer_faults *list,
                            const struct sanitizer_fault *fault)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->faults[i].kind, fault->kind) == 0 &&
            strcmp(list->faults[i].function, fault->function) == 0)
            return true;
    }
    return false;
}

/* One of base's that head no longer has may be this one, in a function that was renamed. */
static bool is_new(const struct sanitizer_fault *fault, const struct sanitizer_faults *head,
                   const struct sanitizer_faults *base)
{
    for (size_t i = 0; i < base->count; i++) {
        const struct sanitizer_fault *old = &base->faults[i];
        if (strcmp(old->kind, fault->kind) == 0 && strcmp(old->path, fault->path) == 0 &&
            !has_in_function(head, old))
            return false;
    }
    return !has_in_function(base, fault);
}

static bool has_new_race(const struct sanitizer_faults *head, const struct sanitizer_faults *base)
{
    for (size_t i = 0; i < head->count; i++) {
        if (strcmp(head->faults[i].kind, RACE) == 0 && is_new(&head->faults[i], head, base))
            return true;
    }
    return false;
}

static void add_finding(const struct probing *probing, const struct sanitizer_fault *fault)
{
    AUTO_FREE char *function = quote_code(span_of(fault->function));
    bool is_plain =
        strlen(fault->kind) <= MAX_KIND_BYTES && text_is_name(span_of(fault->kind), " ");
    AUTO_FREE char *title =
        xasprintf("A sanitizer reports in %s: %s", function, is_plain ? fault->kind : "an error");
    AUTO_FREE char *subject = xasprintf("%s %s %s", fault->kind, fault->path, fault->function);
    AUTO_BUF body = BUF_INIT(16 * KIB);
    buf_add_str(&body, "The project's tests show this when they are built with sanitizers. On the "
                       "base branch they do not.");
    probing_add_block(&body, span_of(fault->text));
    /* Only there are the lines that ran known to be those of the diff. */
    bool has_place =
        strlist_has(&probing->edited, fault->path) && fault->line > 0 && fault->line <= UINT32_MAX;
    const struct observation finding = {
        .kind = "sanitizer",
        .subject = subject,
        .path = has_place ? fault->path : NULL,
        .line = has_place ? (uint32_t)fault->line : 0,
        .severity = strstr(fault->text, "runtime error") != NULL ? SEVERITY_MEDIUM : SEVERITY_HIGH,
        .title = title,
        .body = buf_str(&body),
    };
    observation_add(probing->results, probing->review->diff, &finding);
}

/* Two sanitizers often report one fault. */
static size_t report_new_faults(const struct probing *probing, const struct sanitizer_faults *head,
                                const struct sanitizer_faults *base)
{
    AUTO_STRLIST places = {0};
    for (size_t i = 0; i < head->count; i++) {
        const struct sanitizer_fault *fault = &head->faults[i];
        AUTO_FREE char *place = xasprintf("%s:%lld", fault->path, (long long)fault->line);
        if (!is_new(fault, head, base) || strlist_has(&places, place))
            continue;
        strlist_add(&places, place);
        if (places.len <= MAX_FINDINGS)
            add_finding(probing, fault);
    }
    return places.len;
}

bool probe_sanitizers(struct probing *probing, struct buf *summary, struct error *err)
{
    AUTO_FAULTS head = {0};
    AUTO_FAULTS base = {0};
    if (!probing_changes(&probing->sources, LANGUAGE_C) &&
        !probing_changes(&probing->sources, LANGUAGE_GO))
        return true;
    if (!run_side(probing, SIDE_HEAD, &head, err))
        return false;
    for (int runs = 0; head.count > 0 && runs < BASE_RUNS_FOR_A_RACE; runs++) {
        if ((runs == 0 || has_new_race(&head, &base)) && !run_side(probing, SIDE_BASE, &base, err))
            return false;
    }
    size_t count = report_new_faults(probing, &head, &base);
    if (count == 0)
        buf_add_str(summary, head.count == 0 ? "no report" : "no report that base lacks");
    else
        buf_addf(summary, "%zu report%s that base lacks", count, count == 1 ? "" : "s");
    return true;
}
