/* client.h: calls to GitHub's REST API, with retries, redirects and paging.
 *
 * Every call under app/github/ blocks. It rides out a few brief failures and
 * short rate limits by itself, and then fails with one of these kinds:
 *
 *   ERR_UNAVAILABLE  may work later; a retry_after function says how soon
 *   ERR_NOT_FOUND    no such thing, or GitHub does not show it yet
 *   ERR_REFUSED      a missing permission, an installation that is suspended or gone, a wrong key
 *   any other        GitHub rejected the request, or its answer made no sense
 *
 * Only the first is worth another try. */
#pragma once

#include <stdatomic.h>

#include "base/http.h"
#include "base/json.h"

/* Lets the caller stop a job that is no longer its own. Either may be NULL. */
struct github_guard {
    /* Called before each attempt at a write. If it fails, nothing is sent and
     * the call fails with the error that it set. */
    bool (*may_write)(void *context, struct error *err);

    /* Polled during waits. True ends the call with ERR_UNAVAILABLE. */
    bool (*is_stopping)(void *context);
    void *context;
};

/* What one call's token may do. Each has a token of its own. */
enum github_scope {
    SCOPE_METADATA_READ,
    SCOPE_CONTENTS_READ,
    SCOPE_ISSUES_READ,
    SCOPE_PULLS_READ,
    SCOPE_PULLS_WRITE,
    SCOPE_CHECKS_WRITE,
    SCOPE_COUNT,
};

/* What a 404 means to a call. */
enum github_presence {
    GITHUB_USUALLY_THERE,
    GITHUB_KNOWN_THERE,  /* GitHub has told us of it, so a replica is behind: ask again */
    GITHUB_OFTEN_ABSENT, /* it says nothing of the token, and is not worth a wait */
};

/* For this long, GitHub may refuse a token that it has just issued. */
#define GITHUB_TOKEN_YOUNG_MS (10 * SECOND_MS)

struct github_trial {
    struct deadline young_until;
    bool passed; /* GitHub has taken the token once */
};

struct github_call {
    const char *method; /* NULL for GET */
    const char *path;   /* after the client's URL; already percent-encoded */
    enum github_scope scope;
    enum github_presence presence;
    const json_t *body;
    bool brief; /* one attempt, which does not wait long */

    /* For a write that would do harm if it were made twice. A write can land
     * though we see it fail, so this looks for it before each repeat. */
    bool (*has_landed)(void *context, bool *landed, struct error *err);
    void *context;
};

/* One thread at a time. Its maker sets the fields down to `token`. */
struct github_client {
    char *url; /* owned; `authorize` may replace it */
    struct http_options http;
    struct github_guard guard;

    /* Gives the bearer credential, which the client frees. `stale` says that
     * the last one met a 401. Without this function, `token` is sent, if any. */
    bool (*authorize)(struct github_client *client, const struct github_call *call, bool stale,
                      char **out, struct error *err);
    /* May be NULL. Told when a call ends with a 403 or a 404, which a new token might mend. */
    void (*on_refusal)(struct github_client *client, const struct github_call *call);
    void *context;
    /* May be NULL. The end of a rate limit, for all clients that the limit binds. */
    _Atomic int64_t *shared_limit_ms;
    struct github_trial trials[SCOPE_COUNT]; /* of each scope's token; `authorize` renews them */
    const char *token;

    struct http_client *connection;
    struct deadline not_before; /* the end of a rate limit */
    int64_t clock_ahead_ms;     /* GitHub's clock less ours, as of the last answer */
    char sunset[40];            /* when our version of the API ends, if an answer has said */
};

#define AUTO_GITHUB_CLIENT __attribute__((cleanup(github_client_release))) struct github_client
void github_client_release(struct github_client *client);

/* What is left of a rate limit that binds the client, or 0. */
int64_t github_limit_left_ms(const struct github_client *client);

/* `out` may be NULL. *out is NULL if the answer is empty, or if has_landed
 * found the write. A 422 is ERR_INVALID, unless it says that the fault will pass. */
MUST_USE bool github_call(struct github_client *client, const struct github_call *call,
                          json_t **out, struct error *err);

/* Returns false to end the listing. `item` is borrowed. */
typedef bool github_visit_fn(void *context, json_t *item);

/* Visits the items of each page. `key` names the array, unless the page is one. */
MUST_USE bool github_list(struct github_client *client, const struct github_call *call,
                          const char *key, github_visit_fn *visit, void *context,
                          struct error *err);

/* Sleeps, unless the guard says to stop. */
MUST_USE bool github_wait(struct github_client *client, struct deadline until, struct error *err);

/* Fails unless this is a whole commit id, and so safe in a path. */
MUST_USE bool github_require_sha(const char *sha, struct error *err);
