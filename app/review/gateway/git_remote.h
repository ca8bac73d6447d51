/* git_remote.h: upload-pack of one repository on a server. Nothing that the guest wrote goes
 * there but the body of the request for a pack. Any thread may call. */
#pragma once

#include "app/review/gateway/git_fetch.h"
#include "app/review/gateway/upstream.h"

struct git_remote;

/* A repository that was renamed is followed, but never out of the prefix `within`.
 * `upstream` is borrowed. */
NONNULL_RESULT struct git_remote *git_remote_new(const char *url, const char *within,
                                                 struct upstream *upstream);
void git_remote_free(struct git_remote *remote);
DEFINE_CLEANUP(git_remote)

/* For HTTP Basic. A NULL password wipes them. */
void git_remote_set_credentials(struct git_remote *remote, const char *user, const char *password);

/* Copies, for the caller to free. The second is a secret header, or NULL. */
NONNULL_RESULT char *git_remote_url(struct git_remote *remote);
char *git_remote_authorization(struct git_remote *remote);

/* Answers a fetch. ERR_NOT_FOUND if the server denies the repository, or knows none. */
MUST_USE bool git_remote_serve(struct git_remote *remote, struct git_fetch *fetch,
                               struct error *err);
