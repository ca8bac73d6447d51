/* dismiss.h: a maintainer's word that a finding is no fault. */
#pragma once

#include "app/github/app/marked.h"
#include "app/worker/runs/schedule.h"

/* Which findings are meant: that of a thread, or else those at the PATH:LINE that starts `words`.
 */
struct dismissal {
    bool in_thread;
    struct marker thread; /* of its first comment; empty unless that is ours */
    const char *words;
};

/* `thread_id` is 0 in the conversation. It borrows `words`. */
MUST_USE bool dismiss_read(struct github_repo *repo, int64_t pull, int64_t thread_id,
                           const char *words, struct dismissal *out, struct error *err);

/* Notes it in the history, and has the check of the head concluded anew. *found is false if it
 * names no finding. Call it in a transaction that has locked the pull request. It is
 * ERR_UNAVAILABLE while a review is being published. */
MUST_USE bool dismiss_apply(struct db *db, const struct origin *origin,
                            const struct github_pull *pull, const struct dismissal *dismissal,
                            bool *found, struct error *err);
