/* git_fetch.h: one of the two requests of a fetch in git's smart protocol. */
#pragma once

#include "app/review/gateway/exchange.h"

struct git_fetch {
    struct exchange *x;
    struct span repository; /* the path before the suffix, as the guest wrote it */
    const char *suffix;
    const char *answer_type;
    bool has_body; /* it asks for a pack, and not for the list of refs */
    struct buf body;
    bool expects_commits; /* one that the server lacks is late, which is the server's failure */
};

/* AUTO_GIT_FETCH fetch = {0}; */
#define AUTO_GIT_FETCH __attribute__((cleanup(git_fetch_release))) struct git_fetch
void git_fetch_release(struct git_fetch *fetch);

/* False if x is anything else, such as a push. */
bool git_fetch_recognise(struct exchange *x, struct git_fetch *out);

/* Call it once the fetch is allowed. */
MUST_USE bool git_fetch_read_body(struct git_fetch *fetch, struct error *err);

bool git_fetch_is_version_2(const struct git_fetch *fetch);
