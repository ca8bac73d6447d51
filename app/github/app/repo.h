/* repo.h: one repository, as one installation of the App sees it.
 *
 * Each call uses a token for this repository alone, with only the permission
 * that the call needs. Tokens serve later jobs too, until they expire or are refused.
 * app/github/api/client.h describes the errors. */
#pragma once

#include "app/github/app/app.h"
#include "app/github/app/tokens.h"

/* One thread at a time. */
struct github_repo;

/* Uses no network. `full_name` is owner/name, and may be out of date. */
MUST_USE bool github_repo_new(struct github_app *app, int64_t installation_id,
                              int64_t repository_id, const char *full_name,
                              struct github_guard guard, struct github_repo **out,
                              struct error *err);
void github_repo_free(struct github_repo *repo);
DEFINE_CLEANUP(github_repo)

/* After ERR_UNAVAILABLE: what is left of the wait that GitHub asked for, or 0
 * if it named none and the caller's own back-off applies. */
int64_t github_retry_after_ms(const struct github_repo *repo);

/* These follow a rename or a transfer whenever a token is issued, and
 * are valid until the next call. */
NONNULL_RESULT const char *github_repo_name(const struct github_repo *repo);
NONNULL_RESULT const char *github_repo_web_url(const struct github_repo *repo);
NONNULL_RESULT const char *github_repo_git_url(const struct github_repo *repo);
NONNULL_RESULT const char *github_repo_api_url(const struct github_repo *repo);

/* The installation through which the App reaches the repository now, or 0 for
 * none. After a transfer that is another one, which later calls then use. */
MUST_USE bool github_repo_locate(struct github_repo *repo, int64_t *installation_id,
                                 struct error *err);

/* The user name that goes with a token in git's HTTP Basic credentials. */
#define GITHUB_GIT_USER "x-access-token"

/* A new token that can only read this repository's contents, for a review. */
MUST_USE bool github_read_token(struct github_repo *repo, struct github_token *out,
                                struct error *err);

/* Two brief attempts at most, since the token expires anyway. Logs a failure, and
 * releases the token. Accepts an empty one. */
void github_token_revoke(struct github_repo *repo, struct github_token *token);
