/* repos_try.h: builds and checks a repository's default branch as a review would, and posts
 * nothing. */
#pragma once

#include "app/cli/show/readiness.h"
#include "app/github/app/installed.h"

/* Any thread may call. A failure is a status too. */
void repos_try(const struct settings *settings, struct github_app *app,
               const struct github_installed *installed, struct readiness *out);
