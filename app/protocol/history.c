#include "app/protocol/history.h"

#include <stdlib.h>
#include <string.h>

/* Each costs the next review a VM. Past this, the oldest are no longer followed up. */
#define MAX_FINDINGS 100

static const char *const state_names[] = {"pending", "confirmed", "posted",
                                          "fixed",   "dismissed", NULL};

static const struct field entry_fields[] = {
    {FIELD(history_entry, state, ENUM, FLAGGED), .flag = offsetof(struct history_entry, has_state),
     .names = state_names},
    {0},
};
static const struct shape entry_shape = {sizeof(struct history_entry), entry_fields,
                                         &finding_shape};

static const struct field history_fields[] = {
    {FIELD(history, head, TEXT, OPTIONAL)},
    {FIELD(history, file_ids, JSON, OPTIONAL)},
    {FIELD(history, findings, ARRAY, REQUIRED), .shape = &entry_shape,
     .count = offsetof(struct history, count)},
    {0},
};
const struct shape history_shape = {sizeof(struct history), history_fields, NULL};

void history_free(struct history *history)
{
    if (history != NULL)
        codec_release(&history_shape, history);
    free(history);
}

static size_t count_of(const struct history *history)
{
    return history == NULL ? 0 : history->count;
}

enum finding_state history_state(const struct history_entry *entry)
{
    if (entry->has_state)
        return entry->state;
    return entry->finding.confirmed ? FINDING_POSTED : FINDING_PENDING;
}

static bool is_open(const struct history_entry *entry)
{
    return history_state(entry) != FINDING_FIXED && history_state(entry) != FINDING_DISMISSED;
}

static const struct history_entry *find_entry(const struct history *history,
                                              const char *fingerprint)
{
    for (size_t i = 0; i < count_of(history); i++) {
        if (strcmp(history->findings[i].finding.fingerprint, fingerprint) == 0)
            return &history->findings[i];
    }
    return NULL;
}

static struct finding *find_listed(const struct report *report, const char *fingerprint)
{
    for (size_t i = 0; i < report->finding_count; i++) {
        if (strcmp(report->findings[i].fingerprint, fingerprint) == 0)
            return &report->findings[i];
    }
    return NULL;
}

void history_forget_coverage(struct history *history)
{
    if (history == NULL)
        return;
    free(TAKE(history->head));
    json_decref(TAKE(history->file_ids));
}

bool history_follows(const struct history_entry *entry)
{
    return is_open(entry) && !finding_is_by_host(&entry->finding) && entry->finding.path != NULL;
}

/* A finding that still stands is listed again. Otherwise any trivial push would
 * turn a proven regression into a green check. */
void history_report_sighting(const struct history_entry *entry, struct sighting *sighting,
                             struct report *report)
{
    if (sighting->result == SCRIPT_PASSES) {
        strlist_add(&report->fixed, entry->finding.fingerprint);
        return;
    }
    if (sighting->result == SCRIPT_LACKS_CODE)
        return;
    if (sighting->line_is_gone && sighting->result != SCRIPT_SHOWS_FAULT)
        return;

    struct finding *standing = ARRAY_PUSH(report->findings, report->finding_count);
    codec_copy(&finding_shape, &entry->finding, standing);
    standing->repeated = true;
    standing->start_line = 0;
    standing->in_diff = sighting->in_diff;
    if (sighting->line > 0)
        standing->line = sighting->line;
    if (sighting->run != NULL) {
        script_run_free(standing->reproducer_head);
        standing->reproducer_head = TAKE(sighting->run);
    }
    /* The suggestion was tried on another commit. */
    free(TAKE(standing->suggestion));
    standing->fix_verified = false;
}

/* The line may have been edited, and the fault left in it. */
static bool reads_like(const struct finding *found, const struct finding *old)
{
    if (!span_is(span_of(old->path), found->path))
        return false;
    bool same_script =
        found->reproducer != NULL && span_is(span_of(old->reproducer), found->reproducer);
    return same_script || finding_titles_alike(found->title, old->title);
}

static bool is_on_same_line(const struct finding *found, const struct finding *old)
{
    return strcmp(found->fingerprint, old->fingerprint) == 0;
}

static bool reads_like_on_same_line(const struct finding *found, const struct finding *old)
{
    return is_on_same_line(found, old) && reads_like(found, old);
}

/* A repeat gets no comment, so the line alone must not make one of a finding
 * that has a proof or another severity. */
static bool adds_nothing_on_same_line(const struct finding *found, const struct finding *old)
{
    return is_on_same_line(found, old) && !finding_is_proven(found) &&
           found->severity == old->severity;
}

/* Each earlier finding accounts for at most one new one, which takes its fingerprint. */
static void match(const struct history *history, struct finding *found, size_t count,
                  struct strlist *taken,
                  bool (*matches)(const struct finding *found, const struct finding *old))
{
    for (size_t e = 0; e < count_of(history); e++) {
        const struct finding *old = &history->findings[e].finding;
        for (size_t i = 0; i < count && !strlist_has(taken, old->fingerprint); i++) {
            if (found[i].repeated || !matches(&found[i], old))
                continue;
            found[i].repeated = true;
            free(found[i].fingerprint);
            found[i].fingerprint = xstrdup(old->fingerprint);
            strlist_add(taken, old->fingerprint);
        }
    }
}

/* One that is found again may be listed already, from its sighting. A proof stays. */
static void list_once(struct report *report, struct finding *found)
{
    struct finding *listed = find_listed(report, found->fingerprint);
    if (listed != NULL && finding_is_proven(listed)) {
        finding_release(found);
        return;
    }
    if (listed == NULL)
        listed = ARRAY_PUSH(report->findings, report->finding_count);
    finding_release(listed);
    *listed = finding_take(found);
}

void history_report_found(const struct history *history, struct finding *found, size_t count,
                          struct report *report)
{
    AUTO_STRLIST taken = {0};
    for (size_t i = 0; i < report->fixed.len; i++)
        strlist_add(&taken, report->fixed.items[i]);
    match(history, found, count, &taken, reads_like_on_same_line);
    match(history, found, count, &taken, reads_like);
    match(history, found, count, &taken, adds_nothing_on_same_line);

    for (size_t i = 0; i < count; i++) {
        char *fingerprint = found[i].fingerprint;
        while (!found[i].repeated &&
               (strlist_has(&taken, fingerprint) || find_entry(history, fingerprint) != NULL))
            finding_next_fingerprint(fingerprint);
        strlist_add(&taken, fingerprint);
        list_once(report, &found[i]);
    }
}

void history_report_observed(const struct history *history, struct finding *observed,
                             struct report *report)
{
    observed->repeated = find_entry(history, observed->fingerprint) != NULL;
    *ARRAY_PUSH(report->findings, report->finding_count) = finding_take(observed);
}

bool history_is_news(const struct report *report, const struct finding *finding)
{
    return finding_is_wanted(finding, report->comments) && !finding->repeated;
}

static enum finding_state state_once_published(const struct report *report,
                                               const struct finding *finding)
{
    if (!finding->confirmed)
        return FINDING_PENDING;
    return finding_is_wanted(finding, report->comments) ? FINDING_POSTED : FINDING_CONFIRMED;
}

static void add_entry(struct history *history, const struct finding *finding,
                      enum finding_state state)
{
    if (history->count == MAX_FINDINGS) {
        codec_release(&entry_shape, &history->findings[0]);
        memmove(history->findings, history->findings + 1,
                --history->count * sizeof *history->findings);
    }
    struct history_entry *entry = ARRAY_PUSH(history->findings, history->count);
    codec_copy(&finding_shape, finding, &entry->finding);
    entry->has_state = true;
    entry->state = state;
}

static json_t *file_ids_of(const struct report *report)
{
    json_t *ids = json_object();
    for (size_t i = 0; i < report->file_count; i++)
        json_put_str(ids, report->files[i].path, report->files[i].patch_id);
    return ids;
}

struct history *history_after(const struct history *history, const struct report *report,
                              const char *head, bool covers)
{
    struct history *next = xcalloc(1, sizeof *next);
    if (covers) {
        next->head = xstrdup(head);
        next->file_ids = file_ids_of(report);
    } else if (history != NULL) {
        next->head = codec_optional(history->head);
        next->file_ids = json_incref(history->file_ids);
    }

    /* A fixed finding is forgotten, so that a fault that comes back is news again. */
    for (size_t i = 0; i < count_of(history); i++) {
        const struct history_entry *entry = &history->findings[i];
        const char *fingerprint = entry->finding.fingerprint;
        if (!strlist_has(&report->fixed, fingerprint) && find_listed(report, fingerprint) == NULL)
            add_entry(next, &entry->finding, history_state(entry));
    }
    for (size_t i = 0; i < MIN_OF(report->finding_count, MAX_FINDINGS); i++)
        add_entry(next, &report->findings[i], state_once_published(report, &report->findings[i]));
    return next;
}
