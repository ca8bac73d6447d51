#include "app/protocol/history.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Each costs the next review some VMs. Past this, the oldest are no longer followed up. */
#define MAX_FINDINGS 100

/* How far an edited line is taken to have moved. */
#define EDIT_DRIFT_LINES 10

#define REASON_MAX_BYTES 500

static const char *const state_names[] = {"pending", "confirmed", "posted", "dismissed", NULL};

static const struct field entry_fields[] = {
    {FIELD(history_entry, state, ENUM, FLAGGED), .flag = offsetof(struct history_entry, has_state),
     .names = state_names},
    {FIELD(history_entry, dismissal, TEXT, OPTIONAL)},
    {0},
};
static const struct shape entry_shape = {sizeof(struct history_entry), entry_fields,
                                         &finding_shape};

static const struct field history_fields[] = {
    {FIELD(history, head, TEXT, OPTIONAL)},
    {FIELD(history, covered, JSON, OPTIONAL)},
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

static enum finding_state state_once_published(const struct report *report,
                                               const struct finding *finding)
{
    if (finding_is_wanted(finding, report->comments))
        return FINDING_POSTED;
    return finding->confirmed ? FINDING_CONFIRMED : FINDING_PENDING;
}

static enum finding_state state_of(const struct history_entry *entry, const struct report *report)
{
    return entry->has_state ? entry->state : state_once_published(report, &entry->finding);
}

static void mark_repeated(struct finding *finding, const struct history_entry *entry,
                          const struct report *report)
{
    finding->repeated = true;
    finding->never_posted = state_of(entry, report) < FINDING_POSTED;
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
    if (history != NULL)
        json_decref(TAKE(history->covered));
}

bool history_follows(const struct history_entry *entry)
{
    return !finding_is_by_host(&entry->finding) && entry->finding.path != NULL;
}

static bool script_may_prove(const struct finding *finding)
{
    const struct script_run *last = finding->reproducer_head;
    return finding->reproducer != NULL &&
           (last == NULL || (last->exit_code == 1 && !last->timed_out));
}

bool history_reruns(const struct history_entry *entry)
{
    return history_follows(entry) && script_may_prove(&entry->finding);
}

static void set_grade(struct finding *finding, enum proof_level grade, bool pending)
{
    finding->proof = pending ? PROOF_UNPROVEN : grade;
    finding->pending_proof = pending ? grade : PROOF_UNPROVEN;
}

static void list_refuted(const struct finding *finding, struct report *report)
{
    *ARRAY_PUSH(report->dropped, report->dropped_count) = (struct dropped_finding){
        .agent = xstrdup(finding->agent),
        .path = xstrdup(finding->path),
        .line = finding->line,
        .title = xstrdup(finding->title),
        .reason = DROP_REFUTED,
        .detail = xstrdup("The script passes on head in a fresh VM."),
    };
}

static const struct finding *list_standing(const struct history_entry *entry,
                                           struct sighting *sighting, struct report *report)
{
    struct finding *standing = ARRAY_PUSH(report->findings, report->finding_count);
    codec_copy(&finding_shape, &entry->finding, standing);
    mark_repeated(standing, entry, report);
    standing->start_line = 0;
    standing->in_diff = sighting->in_diff;
    free(standing->code_id);
    standing->code_id = sighting->code_id[0] == '\0' ? NULL : xstrdup(sighting->code_id);
    if (sighting->line > 0)
        standing->line = sighting->line;

    /* Without runs, it neither blames the change nor clears it. */
    if (sighting->ungraded) {
        set_grade(standing, finding_grade(standing), true);
    } else if (sighting->result == SCRIPT_SHOWS_FAULT) {
        set_grade(standing, sighting->grade, !standing->confirmed);
        script_run_free(standing->reproducer_head);
        script_run_free(standing->reproducer_base);
        standing->reproducer_head = TAKE(sighting->runs[SIDE_HEAD]);
        standing->reproducer_base = TAKE(sighting->runs[SIDE_BASE]);
    }
    /* The suggestion was tried on another commit. */
    free(TAKE(standing->suggestion));
    free(TAKE(standing->patch));
    standing->fix_verified = false;
    return standing;
}

static bool still_stands(const struct finding *old, const struct sighting *sighting)
{
    if (sighting->ungraded || sighting->grade != PROOF_UNPROVEN)
        return true;
    if (sighting->result == SCRIPT_LACKS_CODE && finding_grade(old) != PROOF_UNPROVEN)
        return false;
    return !sighting->line_is_gone;
}

/* A finding that still stands is listed again. Otherwise any trivial push would
 * turn a proven regression into a green check. */
const struct finding *history_report_sighting(const struct history_entry *entry,
                                              struct sighting *sighting, struct report *report)
{
    const struct finding *old = &entry->finding;
    const struct finding *standing = NULL;
    /* A script that never proved the fault cannot show that it was fixed. */
    if (sighting->result == SCRIPT_PASSES && finding_grade(old) != PROOF_UNPROVEN)
        strlist_add(&report->fixed, old->fingerprint);
    else if (sighting->result == SCRIPT_PASSES && !old->confirmed)
        list_refuted(old, report);
    else if (still_stands(old, sighting))
        standing = list_standing(entry, sighting, report);
    script_run_free(TAKE(sighting->runs[SIDE_HEAD]));
    script_run_free(TAKE(sighting->runs[SIDE_BASE]));
    return standing;
}

void history_report_confirmed(const struct finding *judged, struct report *report)
{
    struct finding *listed = find_listed(report, judged->fingerprint);
    if (listed == NULL)
        return;
    listed->confirmed = true;
    listed->severity = judged->severity;
    free(listed->arguable);
    listed->arguable = codec_optional(judged->arguable);
    set_grade(listed, judged->reproducer == NULL ? PROOF_UNPROVEN : finding_grade(listed), false);
    free(TAKE(listed->suggestion_withheld));
    if (judged->reproducer != NULL)
        return;
    free(TAKE(listed->reproducer));
    script_run_free(TAKE(listed->reproducer_head));
    script_run_free(TAKE(listed->reproducer_base));
}

void history_report_rejected(const char *fingerprint, struct dropped_finding dropped,
                             struct report *report)
{
    *ARRAY_PUSH(report->dropped, report->dropped_count) = dropped;
    struct finding *listed = find_listed(report, fingerprint);
    if (listed == NULL)
        return;
    finding_release(listed);
    size_t after = --report->finding_count - (size_t)(listed - report->findings);
    memmove(listed, listed + 1, after * sizeof *listed);
}

/* The line may have been edited, and the fault left in it. But where the old finding still
 * stands, a like title elsewhere is the same mistake in other code. */
static bool reads_like(const struct finding *found, const struct finding *old,
                       const struct finding *standing)
{
    if (!span_is(span_of(old->path), found->path))
        return false;
    if (found->reproducer != NULL && span_is(span_of(old->reproducer), found->reproducer))
        return true;
    bool is_elsewhere =
        standing != NULL && standing->line != found->line &&
        (standing->code_id != NULL || llabs(standing->line - found->line) > EDIT_DRIFT_LINES);
    return !is_elsewhere && finding_titles_alike(found->title, old->title);
}

static bool is_on_same_line(const struct finding *found, const struct finding *old)
{
    return strcmp(found->fingerprint, old->fingerprint) == 0;
}

static bool reads_like_on_same_line(const struct finding *found, const struct finding *old,
                                    const struct finding *standing)
{
    return is_on_same_line(found, old) && reads_like(found, old, standing);
}

/* A repeat may get no comment, so the line alone must not make one of a finding
 * that has a proof, may yet get one, or has another severity. */
static bool adds_nothing_on_same_line(const struct finding *found, const struct finding *old,
                                      const struct finding *standing)
{
    (void)standing;
    bool may_get_proof = !found->confirmed && script_may_prove(found);
    return is_on_same_line(found, old) && finding_grade(found) == PROOF_UNPROVEN &&
           !may_get_proof && found->severity == old->severity;
}

/* Each earlier finding accounts for at most one new one, which takes its fingerprint. */
static void match(const struct history *history, const struct report *report, struct finding *found,
                  size_t count, struct strlist *taken,
                  bool (*matches)(const struct finding *found, const struct finding *old,
                                  const struct finding *standing))
{
    for (size_t e = 0; e < count_of(history); e++) {
        const struct finding *old = &history->findings[e].finding;
        for (size_t i = 0; i < count && !strlist_has(taken, old->fingerprint); i++) {
            if (found[i].repeated ||
                !matches(&found[i], old, find_listed(report, old->fingerprint)))
                continue;
            mark_repeated(&found[i], &history->findings[e], report);
            free(found[i].fingerprint);
            found[i].fingerprint = xstrdup(old->fingerprint);
            strlist_add(taken, old->fingerprint);
        }
    }
}

/* A proof outweighs the rest. Between two proofs, severity decides, and then a verdict. */
static bool replaces(const struct finding *found, const struct finding *listed)
{
    bool has_grade = finding_grade(found) != PROOF_UNPROVEN;
    if (finding_grade(listed) == PROOF_UNPROVEN)
        return has_grade || found->confirmed || !listed->confirmed;
    if (!has_grade)
        return false;
    if (found->severity != listed->severity)
        return found->severity > listed->severity;
    return finding_is_proven(found) && !finding_is_proven(listed);
}

/* One that is found again may be listed already, from its sighting. */
static void list_once(struct report *report, struct finding *found)
{
    struct finding *listed = find_listed(report, found->fingerprint);
    if (listed != NULL && !replaces(found, listed)) {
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
    match(history, report, found, count, &taken, reads_like_on_same_line);
    match(history, report, found, count, &taken, reads_like);
    match(history, report, found, count, &taken, adds_nothing_on_same_line);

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
    const struct history_entry *entry = find_entry(history, observed->fingerprint);
    if (entry != NULL)
        mark_repeated(observed, entry, report);
    *ARRAY_PUSH(report->findings, report->finding_count) = finding_take(observed);
}

void history_dismiss(struct history_entry *entry, struct span reason)
{
    entry->has_state = true;
    entry->state = FINDING_DISMISSED;
    free(entry->dismissal);
    entry->dismissal = reason.len == 0 ? NULL : codec_text(text_head(reason, REASON_MAX_BYTES));
}

/* `entry` may be NULL. */
static bool is_still_dismissed(const struct history_entry *entry, const struct finding *now)
{
    if (entry == NULL || entry->state != FINDING_DISMISSED)
        return false;
    const struct finding *then = &entry->finding;
    /* What was dismissed as a doubt, or as a small matter, was not dismissed as this. */
    if (finding_grade(now) > finding_grade(then) || now->severity > then->severity)
        return false;
    /* One by the host quotes what it concerns. The output below that differs from run to run. */
    if (finding_is_by_host(then)) {
        AUTO_FREE char *claim = span_dup(span_before(span_of(then->body), "\n\n"));
        return strcmp(then->title, now->title) == 0 &&
               span_is(span_before(span_of(now->body), "\n\n"), claim);
    }
    /* Its line was gone, or release 0.1.0 found it. Only its script then says what it concerns. */
    if (then->code_id == NULL)
        return span_is(span_of(now->reproducer), then->reproducer != NULL ? then->reproducer : "");
    return span_is(span_of(now->code_id), then->code_id);
}

void history_drop_dismissed(const struct history *history, struct report *report)
{
    size_t kept = 0;
    for (size_t i = 0; i < report->finding_count; i++) {
        struct finding *finding = &report->findings[i];
        const struct history_entry *entry = find_entry(history, finding->fingerprint);
        if (!is_still_dismissed(entry, finding)) {
            report->findings[kept++] = *finding;
            continue;
        }
        *ARRAY_PUSH(report->dropped, report->dropped_count) = (struct dropped_finding){
            .agent = TAKE(finding->agent),
            .path = xstrdup(finding->path != NULL ? finding->path : ""),
            .line = finding->line,
            .title = TAKE(finding->title),
            .reason = DROP_DISMISSED,
            .detail = xstrdup(entry->dismissal != NULL ? entry->dismissal : ""),
        };
        finding_release(finding);
    }
    report->finding_count = kept;
}

bool history_is_news(const struct report *report, const struct finding *finding)
{
    bool was_posted = finding->repeated && !finding->never_posted;
    return finding_is_wanted(finding, report->comments) && !was_posted;
}

static void add_entry(struct history *history, const struct finding *finding,
                      enum finding_state state, const char *dismissal)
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
    entry->dismissal = codec_optional(dismissal);
}

/* An unread file is listed too, so that it is noticed if its change is taken back. */
static json_t *coverage_of(const struct report *report)
{
    json_t *ids = json_object();
    for (size_t i = 0; i < report->file_count; i++) {
        const struct changed_file *file = &report->files[i];
        json_put(ids, file->path, file->covered ? json_text(span_of(file->patch_id)) : json_null());
    }
    return ids;
}

static bool was_dropped(const struct report *report, const struct finding *finding)
{
    for (size_t i = 0; i < report->dropped_count; i++) {
        const struct dropped_finding *dropped = &report->dropped[i];
        if (dropped->reason != DROP_DISMISSED && span_is(span_of(finding->path), dropped->path) &&
            span_is(span_of(finding->title), dropped->title))
            return true;
    }
    return false;
}

/* Its line may be gone for one push only, or its script may work again. */
static bool is_out_of_sight(const struct report *report, const struct finding *old)
{
    if (strlist_has(&report->fixed, old->fingerprint) ||
        find_listed(report, old->fingerprint) != NULL)
        return false;
    return old->confirmed || !was_dropped(report, old);
}

struct history *history_after(const struct history *history, const struct report *report,
                              const char *head)
{
    struct history *next = xcalloc(1, sizeof *next);
    next->head = xstrdup(head);
    next->covered = coverage_of(report);
    for (size_t i = 0; i < count_of(history); i++) {
        const struct history_entry *entry = &history->findings[i];
        if (is_out_of_sight(report, &entry->finding))
            add_entry(next, &entry->finding, state_of(entry, report), entry->dismissal);
    }
    for (size_t i = 0; i < MIN_OF(report->finding_count, MAX_FINDINGS); i++) {
        const struct finding *finding = &report->findings[i];
        const struct history_entry *before = find_entry(history, finding->fingerprint);
        enum finding_state state = state_once_published(report, finding);
        if (before != NULL)
            state = MAX_OF(state, MIN_OF(state_of(before, report), FINDING_POSTED));
        if (is_still_dismissed(before, finding))
            add_entry(next, finding, FINDING_DISMISSED, before->dismissal);
        else
            add_entry(next, finding, state, NULL);
    }
    return next;
}
