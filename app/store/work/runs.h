/* runs.h: the record of each review, past and current.
 * Open the database with work_schema; DB_READ is enough for the first half. */
#pragma once

#include "app/protocol/request.h"
#include "app/store/work/run_spec.h"
#include "app/store/work/schema.h"

#define RUN_ID_SIZE 17

enum run_kind {
    RUN_REVIEW,
    RUN_ASK,
    RUN_COMMAND,  /* the `run` command */
    RUN_MERGE,    /* the checks of a merge queue's commit */
    RUN_DELIVERY, /* a delivery that could not be acted on; always failed */
    RUN_KIND_COUNT,
};

enum run_state {
    RUN_QUEUED,
    RUN_RUNNING, /* also between two attempts */
    RUN_COMPLETED,
    RUN_PARTIAL,
    RUN_FAILED,
    RUN_SKIPPED,    /* the repository's policy held it back */
    RUN_CANCELLED,  /* by a person, or by closing the pull request */
    RUN_SUPERSEDED, /* by a later run */
    RUN_STATE_COUNT,
};

/* One word in lower case. */
NONNULL_RESULT const char *run_kind_name(enum run_kind kind);
NONNULL_RESULT const char *run_state_name(enum run_state state);
enum run_kind run_kind_named(const char *name);
enum run_state run_state_named(const char *name);

/* Errors, requests and reports hold text from strangers: escape it. */
struct run {
    char id[RUN_ID_SIZE];
    enum run_kind kind;
    enum run_state state;
    int64_t installation_id;
    int64_t repository_id;
    char *repository;    /* owner/name; empty for an unreadable delivery */
    int64_t pull_number; /* or 0 */
    char *head;          /* may be empty */
    char *delivery;

    /* Unix times; 0 until then. A run starts when policy lets it go ahead. */
    int64_t created_ms;
    int64_t started_ms;
    int64_t finished_ms;

    int64_t input_tokens; /* of all attempts together */
    int64_t output_tokens;
    char *error; /* NULL unless it failed */

    struct run_spec spec;

    /* Only runs_get() reads these. Each is NULL until it is known, or if it cannot be
     * decoded: `unreadable` then says why, and a run that is still active starts over. */
    struct review_request *request; /* without the token and `earlier` */
    struct report *report;
    char *unreadable;
};

/* AUTO_RUN run = {0}; */
#define AUTO_RUN __attribute__((cleanup(run_release))) struct run
void run_release(struct run *run);

struct run_list {
    struct run *items;
    size_t count;
};

#define AUTO_RUN_LIST __attribute__((cleanup(run_list_release))) struct run_list
void run_list_release(struct run_list *list);

/* The latest `limit` runs, newest first. */
MUST_USE bool runs_list(struct db *db, size_t limit, struct run_list *out, struct error *err);

/* By its id or the start of it. ERR_NOT_FOUND, or ERR_INVALID if several match. */
MUST_USE bool runs_get(struct db *db, const char *id, struct run *out, struct error *err);

/* The newest review that has a result, of a pull request into that branch. The id stays empty if
 * there is none among the repository's last hundred. */
MUST_USE bool runs_latest_result(struct db *db, int64_t repository_id, const char *branch,
                                 struct run *out, struct error *err);

/* Over the records that are kept, so each of these can fall. */
struct run_counts {
    int64_t by_state[RUN_STATE_COUNT];
    int64_t input_tokens;
    int64_t output_tokens;
    int64_t jobs_waiting;
    int64_t jobs_running;
    int64_t oldest_waiting_ms; /* the age of that job, or 0 */
};

MUST_USE bool runs_count(struct db *db, struct run_counts *out, struct error *err);

/* The worker's half. */

/* Stores a queued run from `kind`, the fields that say where it belongs, and
 * `spec`. Sets run->id. */
MUST_USE bool runs_add(struct db *db, struct run *run, struct error *err);

/* The newest review of a pull request, and the newest run of that kind for a commit.
 * The id stays empty if there is none. A review with an empty spec only shows a
 * failure on one commit, so the first passes over it unless that is `head`. */
MUST_USE bool runs_latest_review(struct db *db, int64_t repository_id, int64_t pull_number,
                                 const char *head, struct run *out, struct error *err);
MUST_USE bool runs_latest_of_commit(struct db *db, enum run_kind kind, int64_t repository_id,
                                    const char *head, struct run *out, struct error *err);

/* Stores the run's state, name, head, error, spec, request and report as they
 * now are. A final state also sets the time at which it finished, and its totals. */
MUST_USE bool runs_save(struct db *db, const struct run *run, struct error *err);

MUST_USE bool runs_save_spec(struct db *db, const struct run *run, struct error *err);
MUST_USE bool runs_mark_started(struct db *db, const char *id, struct error *err);
MUST_USE bool runs_add_tokens(struct db *db, const char *id, int64_t input, int64_t output,
                              struct error *err);

/* The id of its check on GitHub, or 0. */
MUST_USE bool runs_get_check(struct db *db, const char *id, int64_t *out, struct error *err);
MUST_USE bool runs_set_check(struct db *db, const char *id, int64_t check_id, struct error *err);

/* Of each other pull request that has had this head, and of a merge queue: the id of its
 * newest run there. *newest_check is the greatest id among all of their checks, or 0. */
MUST_USE bool runs_sharing_commit(struct db *db, int64_t repository_id, int64_t pull_number,
                                  const char *head, struct strlist *ids, int64_t *newest_check,
                                  struct error *err);

/* Queues a finished run again, keeping its report. */
MUST_USE bool runs_reopen(struct db *db, const char *id, struct error *err);

static inline bool run_is_active(const struct run *run)
{
    return run->id[0] && (run->state == RUN_QUEUED || run->state == RUN_RUNNING);
}
