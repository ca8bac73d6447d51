/* internal.h: what the files of this folder know of the App and of a repository. */
#pragma once

#include "app/github/app/repo.h"

/* A client in the App's name, with its JWT, at the root of the API. */
struct github_client github_app_client(struct github_app *app);
MUST_USE bool github_app_slug_by(struct github_client *client, const char **out, struct error *err);
NONNULL_RESULT const char *github_app_web_url(const struct github_app *app);

/* `owner` is as GitHub describes the App's. */
bool github_owner_is(const json_t *owner, struct span account);

NONNULL_RESULT struct tokens *github_app_tokens(const struct github_app *app);

/* Warns, once, that our version of the API ends then. `sunset` may be empty. */
void github_app_note_sunset(struct github_app *app, const char *sunset);

/* The client of a repository, whose paths follow /repos/OWNER/NAME. */
NONNULL_RESULT struct github_client *github_repo_client(struct github_repo *repo);
/* Another repository of the same installation, and its default branch. *out stays NULL if
 * the installation has none of that name. */
MUST_USE bool github_repo_open_sibling(struct github_repo *repo, const char *name,
                                       struct github_repo **out, char **branch, struct error *err);

int64_t github_repo_app_id(const struct github_repo *repo);
MUST_USE bool github_repo_app_slug(struct github_repo *repo, const char **out, struct error *err);

/* True at most once in `interval_ms`. */
bool github_repo_progress_is_due(struct github_repo *repo, int64_t interval_ms);
