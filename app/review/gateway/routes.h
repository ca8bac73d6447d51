/* routes.h: the half of the gateway that has the network, the credentials and the download cache.
 *
 * The sessions reach it over base/rpc.h, from a process that may have been taken over. So it judges
 * each download by itself, and gives out no credential. Any thread may call. */
#pragma once

#include <pthread.h>

#include "app/review/gateway/git_route.h"
#include "app/review/gateway/public_route.h"
#include "app/review/gateway/registry_route.h"
#include "base/rpc.h"

enum routes_request {
    /* A guest's REQUEST frame and its socket -> the numbers and texts below. */
    ROUTES_SERVE_GIT,
    ROUTES_SERVE_SETUP,
    ROUTES_ASK_AGAIN, /* the same with no socket, for the digest */

    ROUTES_NAME_REPOSITORY, /* that frame -> its repository on github.com, if any; if it is listed
                             */
    ROUTES_HAS_HOST,        /* host -> whether anything may come from it */
    ROUTES_ENV,             /* -> the variables for `setup`, as a list */
    ROUTES_OFFERS_CONDA,    /* -> whether it does */

    ROUTES_ADD_SUBMODULE,       /* URL, whether to send its credentials -> the guest's URL */
    ROUTES_ADD_LOCAL_SUBMODULE, /* module -> the guest's URL */
    ROUTES_ADD_LFS_OBJECT,      /* oid, size */
    ROUTES_GIT_FAILURE,         /* -> why, if it has failed */
    ROUTES_CLOSE_GIT,
};

/* What became of a guest's request, as in struct exchange. SERVED_REFUSAL is ERR_NONE if it
 * was allowed. */
enum { SERVED_REFUSAL, SERVED_ANSWERING, SERVED_WHOLE, SERVED_FIXED, SERVED_DIGEST, SERVED_RETRY };
enum { SERVED_REASON, SERVED_HOST, SERVED_ADVICE, SERVED_OUTAGE };

struct submodule_login {
    char *url, *user, *password;
};

struct routes {
    struct gateway_config *config;
    struct upstream *upstream;
    struct upstream *git_upstream; /* its connections have held the token, and end with it */
    struct cache cache;
    struct git_route *git;
    struct registry_route *registries;
    struct public_route *public;

    pthread_mutex_t lock; /* over the rest */
    struct submodule_login *logins;
    size_t login_count;
    size_t submodule_count;
};

/* Its context is a struct routes. */
extern const struct rpc_table routes_requests;

MUST_USE bool routes_new(const struct settings *settings, const struct gateway_options *options,
                         struct routes **out, struct error *err);
void routes_free(struct routes *routes);
DEFINE_CLEANUP(routes)

/* See gateway_set_submodule_credentials(). */
void routes_add_login(struct routes *routes, const char *url, const char *user,
                      const char *password);
