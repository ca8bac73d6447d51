/* pulls.h: what is remembered about a pull request from one review to the next,
 * and about the commands that were given on it. */
#pragma once

#include "app/store/work/runs.h"

struct pull_key {
    int64_t repository_id;
    int64_t number;
};

struct pull_state {
    bool paused;
    int64_t head_ms; /* the head was pushed no later than this, by GitHub's clock */
};

/* Notes the head, which GitHub shows with a last change at `updated_ms`, and
 * locks the pull request until the transaction ends. Call it before deciding
 * anything about the pull request's runs. */
MUST_USE bool pulls_lock(struct db *db, struct pull_key key, int64_t installation_id,
                         const char *head, int64_t updated_ms, struct pull_state *out,
                         struct error *err);

/* When a fork's head was first seen decides what a command approves, so that is kept for as
 * long as it is open. The second notes an open one of which nothing is known yet. */
MUST_USE bool pulls_set_open_fork(struct db *db, struct pull_key key, bool is_open_fork,
                                  struct error *err);
MUST_USE bool pulls_add_open_fork(struct db *db, struct pull_key key, int64_t installation_id,
                                  const char *head, int64_t updated_ms, struct error *err);

MUST_USE bool pulls_set_paused(struct db *db, struct pull_key key, bool paused, struct error *err);

/* *out is left alone if there is none, or none that can be decoded. */
MUST_USE bool pulls_get_history(struct db *db, struct pull_key key, struct history **out,
                                struct error *err);
MUST_USE bool pulls_set_history(struct db *db, struct pull_key key, const struct history *history,
                                struct error *err);

/* Appends the reasons that were given for dismissals, up to ten, from the repository's most
 * lately active pull requests. Nothing else of those reviews is read out. */
MUST_USE bool pulls_recent_dismissals(struct db *db, int64_t repository_id, struct strlist *reasons,
                                      struct error *err);

/* `key` names a comment or a button press. `run_id` is empty for one that
 * started no run. */
MUST_USE bool pulls_note_command(struct db *db, const char *key, const char *run_id,
                                 struct error *err);
MUST_USE bool pulls_find_command(struct db *db, const char *key, bool *handled,
                                 char run_id[static RUN_ID_SIZE], struct error *err);
