/* inbox.h: the durable queue of deliveries, from the web role to the workers.
 *
 * A delivery leaves the queue in the same transaction as the jobs that it gives
 * rise to, so it takes effect exactly once. On PostgreSQL a worker deletes the
 * row. With SQLite the inbox is a file that only the web role writes: the worker
 * keeps a cursor in its own file, and the web role deletes what lies behind it.
 * Either way a body is not kept once it is handled. Ids are kept for a week. */
#pragma once

#include "app/store/db/db.h"

/* The web role's side. One thread at a time. */

struct inbox;

struct inbox_entry {
    const char *id;    /* X-GitHub-Delivery */
    const char *event; /* X-GitHub-Event */
    bool is_form;
    struct span body;
    bool repeat; /* set by inbox_add() */
};

MUST_USE bool inbox_open(const struct settings *settings, struct inbox **out, struct error *err);
void inbox_free(struct inbox *inbox);
DEFINE_CLEANUP(inbox)

/* Stores all of the entries or none, with one sync, and wakes the workers. */
MUST_USE bool inbox_add(struct inbox *inbox, struct inbox_entry *entries, size_t count,
                        struct error *err);

/* Checks that a delivery could be stored now. */
MUST_USE bool inbox_probe(struct inbox *inbox, struct error *err);

/* Deletes some of what is no longer needed. *more says that there is more. */
MUST_USE bool inbox_prune(struct inbox *inbox, bool *more, struct error *err);

/* The workers' side. Any thread may call. */

struct inbox_reader;

struct inbox_delivery {
    const char *id;
    const char *event;

    /* This id has come before, as when a person asks GitHub to redeliver it. The
     * handler decides: only it knows what became of the first. With several
     * workers, the two may be handled at the same time or in either order. */
    bool repeat;

    struct span payload; /* JSON, not yet parsed; a form has been decoded */
    const char *fault;   /* NULL, or why there is no payload */
};

/* `db` is the worker's own handle, and must outlive the reader. Once a DB_WRITE
 * handle has been here, a DB_READ one can count. The web role need not have run. */
MUST_USE bool inbox_reader_open(const struct settings *settings, struct db *db,
                                struct inbox_reader **out, struct error *err);
void inbox_reader_free(struct inbox_reader *reader);
DEFINE_CLEANUP(inbox_reader)

/* Runs inside a transaction on `db`. Failing rolls it back and leaves the
 * delivery at the head of the queue, so fail only when the database does:
 * record a payload that makes no sense, and succeed. */
typedef bool inbox_handler(struct db *db, const struct inbox_delivery *delivery, void *context,
                           struct error *err);

/* Hands the oldest waiting delivery to `handle`. *found is false if there is none. */
MUST_USE bool inbox_consume(struct inbox_reader *reader, inbox_handler *handle, void *context,
                            bool *found, struct error *err);

/* Whether a delivery with this id was stored in the last week. */
MUST_USE bool inbox_has(struct inbox_reader *reader, const char *id, bool *out, struct error *err);

/* How many deliveries wait. */
MUST_USE bool inbox_count(struct inbox_reader *reader, int64_t *out, struct error *err);
