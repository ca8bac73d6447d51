/* submodule_tokens.h: tokens for the private submodules that GITHUB_SUBMODULES allows. */
#pragma once

#include "app/github/app/repo.h"
#include "app/protocol/request.h"

/* It starts as {0}. */
struct submodule_tokens {
    struct github_token *items;
    size_t count;
};

/* For use at start-up. */
MUST_USE bool submodule_tokens_check(const struct settings *settings, struct error *err);

/* Adds them to a request that has its own token. A fork that no maintainer has approved gets
 * none. One that GitHub denies is only logged, and the review says what it lacks. */
MUST_USE bool submodule_tokens_issue(const struct settings *settings, struct github_app *app,
                                     struct review_request *request, struct submodule_tokens *out,
                                     struct error *err);

/* Revokes them, whatever became of the call above. */
void submodule_tokens_revoke(struct github_repo *repo, struct submodule_tokens *tokens);
