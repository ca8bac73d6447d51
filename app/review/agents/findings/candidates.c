#include "app/review/agents/findings/candidates.h"

#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

#define NEARBY_LINES 10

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

bool candidates_add(struct candidates *candidates, struct candidate *candidate)
{
    LOCKED(&candidates->lock);
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate *old = candidates->items[i];
        if (old->agent_index != candidate->agent_index ||
            old->part.first != candidate->part.first || strcmp(old->path, candidate->path) != 0 ||
            strcasecmp(old->title, candidate->title) != 0)
            continue;
        bool replaces = proof_holds(&candidate->proof) || !proof_holds(&old->proof);
        candidates->items[i] = replaces ? candidate : old;
        candidate_free(replaces ? old : candidate);
        return replaces;
    }
    *ARRAY_PUSH(candidates->items, candidates->count) = candidate;
    return true;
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
        (int64_t)(b->suggestion != NULL) - (int64_t)(a->suggestion != NULL),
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

static bool say_the_same(const struct candidate *a, const struct candidate *b)
{
    return finding_titles_alike(a->title, b->title) ||
           (a->reproducer != NULL && span_is(span_of(b->reproducer), a->reproducer));
}

/* Two agents that point at one line nearly always mean one fault, in different
 * words. One agent that does so twice means two. But the line alone is too
 * little reason to drop `b` for a milder `a`. */
static bool is_duplicate(const struct candidate *a, const struct candidate *b)
{
    if (a->agent_index == b->agent_index || strcmp(a->path, b->path) != 0)
        return false;
    bool nearby =
        a->start_line <= b->line + NEARBY_LINES && b->start_line <= a->line + NEARBY_LINES;
    return (a->line == b->line && (a->severity >= b->severity || say_the_same(a, b))) ||
           (nearby && finding_titles_alike(a->title, b->title));
}

/* One that may be rejected in a later review cannot stand for others, which are gone by then. */
static bool can_stand_for_others(const struct candidate *candidate)
{
    return candidate->state == CANDIDATE_PENDING ||
           (candidate->state == CANDIDATE_KEPT && candidate->confirmed);
}

static const struct candidate *find_original(const struct candidates *candidates, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        const struct candidate *better = candidates->items[i];
        if (can_stand_for_others(better) && is_duplicate(better, candidates->items[index]))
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
        if (original != NULL && !can_stand_for_others(original) &&
            !say_the_same(original, candidate))
            candidate->state = CANDIDATE_PENDING;
        if (candidate->state != CANDIDATE_PENDING)
            continue;
        original = candidate->duplicate_of = find_original(candidates, i);
        if (original == NULL) {
            pending++;
            continue;
        }
        AUTO_FREE char *detail =
            xasprintf("The same as this, from %s: %s", original->agent, original->title);
        candidate_drop(candidate, CANDIDATE_DUPLICATE, span_of(detail));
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
