#include "app/review/agents/findings/candidates.h"

#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

void candidates_release(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        candidate_free(candidates->items[i]);
    free(candidates->items);
    pthread_mutex_destroy(&candidates->lock);
}

bool candidates_count_report(struct candidates *candidates)
{
    LOCKED(&candidates->lock);
    return candidates->reports++ < CANDIDATES_MAX_REPORTS;
}

static bool is_called(const struct candidate *candidate, size_t agent_index, const char *path,
                      const char *title)
{
    return candidate->agent_index == agent_index && strcmp(candidate->path, path) == 0 &&
           strcasecmp(candidate->title, title) == 0;
}

/* Where its agent's earlier report of it is, or NULL. Call with the lock held. */
static struct candidate **find_earlier(const struct candidates *candidates,
                                       const struct candidate *candidate)
{
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *old = candidates->items[i];
        if (old->part.first == candidate->part.first &&
            is_called(old, candidate->agent_index, candidate->path, candidate->title))
            return &candidates->items[i];
    }
    return NULL;
}

static bool stands_proven(const struct candidate *candidate)
{
    return candidate->state == CANDIDATE_PENDING && proof_holds(&candidate->proof);
}

bool candidates_add(struct candidates *candidates, struct candidate *candidate)
{
    LOCKED(&candidates->lock);
    struct candidate **place = find_earlier(candidates, candidate);
    if (place == NULL)
        place = ARRAY_PUSH(candidates->items, candidates->count);
    AUTO(candidate) old = *place;
    if (old != NULL && stands_proven(old) && !proof_holds(&candidate->proof)) {
        old = candidate;
        return false;
    }
    bool is_known = old != NULL && old->state == CANDIDATE_PENDING;
    candidate->serial = is_known ? old->serial : ++candidates->last_serial;
    *place = candidate;
    return true;
}

bool candidates_inherit_proof(struct candidates *candidates, struct candidate *candidate)
{
    LOCKED(&candidates->lock);
    struct candidate **place = find_earlier(candidates, candidate);
    if (place == NULL || !stands_proven(*place))
        return false;
    struct candidate *old = *place;
    bool keeps_script = candidate->reproducer == NULL
                            ? candidate_has_fix(candidate)
                            : strcmp(candidate->reproducer, old->reproducer) == 0;
    if (!keeps_script)
        return false;
    free(candidate->reproducer);
    candidate->reproducer = TAKE(old->reproducer);
    candidate->proof = old->proof;
    old->proof = (struct proof){0};
    return true;
}

static bool are_twins(const struct candidate *a, const struct candidate *b)
{
    return a->agent_index != b->agent_index && strcmp(a->path, b->path) == 0 &&
           a->start_line <= b->line && b->start_line <= a->line &&
           finding_titles_alike(a->title, b->title);
}

bool candidates_have_proven_twin(struct candidates *candidates, const struct candidate *candidate)
{
    LOCKED(&candidates->lock);
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *other = candidates->items[i];
        if (stands_proven(other) && other->severity >= candidate->severity &&
            are_twins(other, candidate))
            return true;
    }
    return false;
}

bool candidates_withdraw(struct candidates *candidates, size_t agent_index, const char *path,
                         const char *title)
{
    LOCKED(&candidates->lock);
    bool found = false;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate *candidate = candidates->items[i];
        if (!is_called(candidate, agent_index, path, title))
            continue;
        found = true;
        if (candidate->state == CANDIDATE_PENDING)
            candidate_drop(candidate, CANDIDATE_WITHDRAWN, span_of("Its agent took it back."));
    }
    return found;
}

void candidates_list_news(struct candidates *candidates, size_t agent_index, size_t *seen,
                          struct buf *out)
{
    LOCKED(&candidates->lock);
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *candidate = candidates->items[i];
        if (candidate->serial > *seen && candidate->agent_index != agent_index &&
            candidate->state == CANDIDATE_PENDING)
            candidate_add_line(candidate, out);
    }
    *seen = candidates->last_serial;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = *(struct candidate *const *)left;
    const struct candidate *b = *(struct candidate *const *)right;
    const int64_t keys[] = {
        (int64_t)proof_holds(&b->proof) - (int64_t)proof_holds(&a->proof),
        (int64_t)b->severity - (int64_t)a->severity,
        (int64_t)b->proof.refuted - (int64_t)a->proof.refuted,
        (int64_t)b->proof.grade - (int64_t)a->proof.grade,
        (int64_t)candidate_has_fix(b) - (int64_t)candidate_has_fix(a),
        strcmp(a->path, b->path),
        (int64_t)a->line - (int64_t)b->line,
        (int64_t)a->agent_index - (int64_t)b->agent_index,
        strcmp(a->title, b->title),
    };
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        if (keys[i] != 0)
            return keys[i] < 0 ? -1 : 1;
    }
    return 0;
}

void candidates_sort(struct candidates *candidates)
{
    if (candidates->count > 1)
        qsort(candidates->items, candidates->count, sizeof *candidates->items, compare_candidates);
}

/* One that may be rejected in a later review cannot stand for others, which are gone by then. */
bool candidates_may_stand_for_others(const struct candidate *candidate)
{
    return candidate->state == CANDIDATE_PENDING ||
           (candidate->state == CANDIDATE_KEPT && candidate->confirmed);
}

/* Its script has proved the fault or was spared, and the other's has been discarded. */
static bool may_prove_more(const struct candidate *candidate, const struct candidate *other)
{
    return candidate->reproducer != NULL && !proof_holds(&other->proof) &&
           (candidate->proof.reason == NULL || proof_holds(&candidate->proof));
}

static const struct candidate *find_original(const struct candidates *candidates, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        const struct candidate *better = candidates->items[i];
        if (candidates_may_stand_for_others(better) &&
            are_twins(better, candidates->items[index]) &&
            !may_prove_more(candidates->items[index], better))
            return better;
    }
    return NULL;
}

size_t candidates_merge(struct candidates *candidates)
{
    size_t pending = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate *candidate = candidates->items[i];
        const struct candidate *original = candidate->duplicate_of;
        /* It comes earlier, so if it is a duplicate too, its own original still stands. */
        if (original != NULL && original->state != CANDIDATE_DUPLICATE &&
            !candidates_may_stand_for_others(original))
            candidate->state = CANDIDATE_PENDING;
        /* Only once, since the sceptic may call it a duplicate again. */
        if (original != NULL && !candidate->was_reopened && may_prove_more(candidate, original)) {
            candidate->state = CANDIDATE_PENDING;
            candidate->was_reopened = true;
        }
        if (candidate->state != CANDIDATE_PENDING)
            continue;
        candidate->duplicate_of = NULL;
        original = find_original(candidates, i);
        if (original == NULL)
            pending++;
        else
            candidate_drop_for(candidate, original);
    }
    return pending;
}

void candidates_report(const struct candidates *candidates, const struct history *history,
                       const struct diff *diff, struct report *report)
{
    AUTO_FREE struct finding *kept = NULL;
    size_t count = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct candidate *candidate = candidates->items[i];
        report->transient |= candidate->proof.lost;
        if (candidate->state == CANDIDATE_KEPT)
            *ARRAY_PUSH(kept, count) = candidate_as_finding(candidate, diff);
        else
            *ARRAY_PUSH(report->dropped, report->dropped_count) = candidate_as_dropped(candidate);
    }
    history_report_found(history, kept, count, report);
}
