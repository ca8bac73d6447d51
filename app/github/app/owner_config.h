/* owner_config.h: the defaults that an account keeps in its repository named .github. */
#pragma once

#include "app/github/app/repo.h"

/* Appends their text, up to out's ceiling. Appends nothing if there is no such file,
 * or if the App is not installed on that repository. */
MUST_USE bool github_owner_config(struct github_repo *repo, struct buf *out, struct error *err);
