/* request.h: what a review's process is asked to do. A pointer is NULL where
 * its comment gives a case and that case does not hold. */
#pragma once

#include "app/protocol/history.h"

enum request_kind {
    REQUEST_REVIEW,
    REQUEST_ASK,
    REQUEST_RUN,
    REQUEST_PLAN,
    REQUEST_TRY,
    REQUEST_WARM, /* builds and keeps the layers of `base_tip` */
};

/* A private submodule that the operator allows, and a token that can read it alone. */
struct request_submodule {
    char *url;
    char *token;
};

/* The git repository: a URL, or else a path on this host. */
struct request_source {
    char *url;
    char *path;
    char *api_url; /* from the worker: the config is read there before any VM starts */

    /* For a private one. The worker's token can only read this repository. */
    char *user;
    char *token;
    struct request_submodule *submodules;
    size_t submodule_count;
};

struct request_pull {
    int64_t number;
    char *title, *body, *author;
    struct strlist labels;
    char *head_ref, *base_ref;
    bool draft;
    bool fork;
};

/* An issue that the pull request names, or a person's comment on it. Anybody may have written it.
 */
struct request_remark {
    char *heading; /* who wrote it, and where */
    char *text;
};

struct review_request {
    enum request_kind kind;
    char *text; /* the question of `ask`, or the command of `run` */

    /* From the worker, for log lines and for private registries. */
    char *run_id, *delivery;
    char *repository; /* owner/name */

    struct request_source source;
    char *cache_key;       /* if results of base may be kept: the name to keep them under */
    char *head, *base_tip; /* commit ids; from the command line, any refs */
    char *merge_base;      /* if it is known; else a guest works it out */
    char *default_tip;     /* if a pull request is into another branch than the default one */
    char *owner_config;    /* if the owner's .github repository holds defaults: their text */

    /* If a config takes the place of the base branch's. */
    char *config_name, *config_text;

    struct request_pull *pull; /* unless it is from the command line or a merge queue */
    bool commanded;            /* a maintainer asked for this commit, so no policy holds it back */
    char *evidence_only;       /* if no model may be asked: why, as a sentence */
    char *agent;               /* if that one is to run alone */

    bool cold;                /* nothing that is kept may be used */
    bool may_wait_for_layers; /* it may end with MESSAGE_WANTS_LAYERS */
    int64_t waited_ms;        /* if it has done so: how long ago it first began */
    bool for_stranger;        /* of `warm`: with only the rights of a fork's review */
    bool after_push;          /* of `try`: nobody asked, so it does only what reviews would */

    bool may_retry; /* if an outage costs it a result, the worker will ask again */
    bool has_token_budget;
    int64_t token_budget; /* what is left of the repository's tokens for the day */

    char *title, *description; /* from the command line, where there is no `pull` */
    struct request_remark *issues, *comments;
    size_t issue_count, comment_count;
    struct strlist
        dismissals; /* why maintainers have lately dismissed findings in the repository */

    struct history *earlier; /* if the pull request has had a review */
};
extern const struct shape review_request_shape;

void review_request_free(struct review_request *request);
DEFINE_CLEANUP(review_request)

/* The request that builds the layers that `request` wants. It holds nothing of the change, and
 * no token. */
NONNULL_RESULT struct review_request *
review_request_for_layers(const struct review_request *request);

/* False for a fork's code that no maintainer has approved. */
bool review_request_is_trusted(const struct review_request *request);

/* True if a person asks whether the plan works, so that nothing kept may stand in for a run. */
static inline bool review_request_is_trial(const struct review_request *request)
{
    return request->kind == REQUEST_TRY && !request->after_push;
}
