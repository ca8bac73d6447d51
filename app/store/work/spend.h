/* spend.h: the tokens that each repository has used today, in UTC. Pull requests
 * from forks are counted apart, so that strangers cannot use up the members' share. */
#pragma once

#include "app/store/work/schema.h"

MUST_USE bool spend_add(struct db *db, int64_t repository_id, bool fork, int64_t tokens,
                        struct error *err);
MUST_USE bool spend_today(struct db *db, int64_t repository_id, bool fork, int64_t *out,
                          struct error *err);

/* The part of that which one author's forks have used. */
MUST_USE bool spend_add_by(struct db *db, int64_t repository_id, const char *author, int64_t tokens,
                           struct error *err);
MUST_USE bool spend_today_by(struct db *db, int64_t repository_id, const char *author, int64_t *out,
                             struct error *err);

/* Deletes the days that are over. */
MUST_USE bool spend_prune(struct db *db, struct error *err);
