#include "app/worker/events/dismiss.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "app/store/work/totals.h"

bool dismiss_read(struct github_repo *repo, int64_t pull, int64_t thread_id, const char *words,
                  struct dismissal *out, struct error *err)
{
    *out = (struct dismissal){.in_thread = thread_id != 0, .words = words};
    AUTO_JSON ours = NULL;
    if (out->in_thread && !marked_read((struct marked_list){repo, pull, MARKED_INLINE}, &ours, err))
        return false;
    for (size_t i = 0; i < json_array_size(ours); i++) {
        if (json_int_at(json_array_get(ours, i), "id", 0) == thread_id)
            out->thread = marker_on(json_array_get(ours, i));
    }
    return true;
}

/* If it does, *reason is the rest of the words. */
static bool names(const struct dismissal *dismissal, const struct finding *finding,
                  struct span *reason)
{
    *reason = span_of(dismissal->words);
    if (dismissal->in_thread)
        return strcmp(dismissal->thread.text, marker_new("finding", finding->fingerprint).text) ==
               0;
    if (finding->path == NULL)
        return false;
    AUTO_FREE char *place = xasprintf("%s:%" PRId64, finding->path, finding->line);
    span_skip(reason, "`");
    if (!span_skip(reason, place) || (reason->len > 0 && isdigit((unsigned char)reason->data[0])))
        return false;
    span_skip(reason, "`");
    return true;
}

static bool mark_in_history(struct db *db, struct pull_key key, const struct dismissal *dismissal,
                            const char *run_id, bool *found, struct error *err)
{
    AUTO(history) history = NULL;
    if (!pulls_get_history(db, key, &history, err))
        return false;
    *found = false;
    for (size_t i = 0; history != NULL && i < history->count; i++) {
        struct span reason;
        if (!names(dismissal, &history->findings[i].finding, &reason))
            continue;
        bool is_new = history->findings[i].state != FINDING_DISMISSED;
        if (is_new && !totals_add_dismissal(db, run_id, err))
            return false;
        history_dismiss(&history->findings[i], span_trim(reason));
        *found = true;
    }
    return !*found || pulls_set_history(db, key, history, err);
}

static bool get_latest_review(struct db *db, struct pull_key key, const char *head, struct run *out,
                              struct error *err)
{
    AUTO_RUN listed = {0};
    if (!runs_latest_review(db, key.repository_id, key.number, head, &listed, err))
        return false;
    return listed.id[0] == '\0' || runs_get(db, listed.id, out, err);
}

bool dismiss_apply(struct db *db, const struct origin *origin, const struct github_pull *pull,
                   const struct dismissal *dismissal, bool *found, struct error *err)
{
    struct pull_key key = {origin->repository_id, pull->number};
    AUTO_RUN last = {0};
    if (!get_latest_review(db, key, pull->head_sha, &last, err))
        return false;
    /* It may have looked at the history already, and its own findings are not there yet. */
    if (run_is_active(&last) && last.report != NULL)
        return error_set(err, ERR_UNAVAILABLE, "a review is being published");
    if (!mark_in_history(db, key, dismissal, last.id, found, err))
        return false;

    /* A review that is still under way will see the dismissal by itself. */
    bool stands = (last.state == RUN_COMPLETED || last.state == RUN_PARTIAL) &&
                  last.report != NULL && strcmp(last.head, pull->head_sha) == 0 &&
                  span_is(span_of(last.spec.base_ref), pull->base_ref);
    return !*found || !stands || schedule_conclude_anew(db, origin, &last, err);
}
