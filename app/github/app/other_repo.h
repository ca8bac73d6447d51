/* other_repo.h: a token for a repository that is known only by its name. */
#pragma once

#include "app/github/app/repo.h"

/* A new token that can only read the contents of `full_name`, which is a valid owner/name.
 * *url is its git URL, for the caller to free. github_token_revoke() ends the token. */
MUST_USE bool github_other_read_token(struct github_app *app, const char *full_name,
                                      struct github_token *out, char **url, struct error *err);
