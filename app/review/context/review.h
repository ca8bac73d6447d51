/* review.h: what the stages of one review share.
 * The fields are set before a stage that needs them starts, and do not change
 * afterwards. The record, the reader and the gateway are safe in any thread. */
#pragma once

#include "app/protocol/request.h"
#include "app/settings/settings.h"
#include "base/deadline.h"

#define COMMIT_ID_SIZE 65

/* A VM's life ends with the review's time, so commands are stopped this long before. */
#define REVIEW_MARGIN_MS (5 * SECOND_MS)

/* Where the commits are fetched to: a bare repository whose HEAD names no commit,
 * so that git finds no .gitattributes or .gitmodules to obey. */
#define REVIEW_GIT_DIR "/work/git"

/* Where the checkout is, in a prepared VM. */
#define REVIEW_CHECKOUT "/work/repo"

/* The links of base/rpc.h to the review's monitor, one for each table of requests. */
enum review_link { LINK_MONITOR, LINK_SANDBOX, LINK_GATEWAY, LINK_MODEL, LINK_COUNT };

struct review {
    const struct settings *settings;
    const struct review_request *request; /* neither holds a secret */
    const int *links;
    struct deadline by; /* for the whole review */
    struct record *record;
    struct config *config;
    struct sandbox *sandbox;
    struct gateway *gateway;

    char commits[2][COMMIT_ID_SIZE]; /* by side: the head, and the merge base */
    char base_tip[COMMIT_ID_SIZE];   /* where settings and guidance come from */

    /* By side, what is built and run: the head merged into the tip, and the tip.
     * If that merge conflicts, they are `commits`. */
    char tested[2][COMMIT_ID_SIZE];
    bool merged;
    bool hides_change; /* both sides are the tip, and no checkout holds anything else */
    struct snapshot *template;
    struct snapshot *fetched;  /* has those commits; nothing has run in it */
    struct forecast *forecast; /* may be NULL */
    struct reader *reader;
    struct parts *parts; /* its submodules and LFS files */
    struct diff *diff;   /* from the merge base to the head */

    bool wants_layers; /* it has ended early, to be started again once they are built */
};

static inline bool review_is_out_of_time(const struct review *review)
{
    return deadline_left_ms(review->by) <= REVIEW_MARGIN_MS;
}
