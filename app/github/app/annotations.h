/* annotations.h: marks on lines, which belong to a check run. */
#pragma once

#include "app/github/app/checks.h"
#include "base/json.h"

/* Gives the check run those, at most 50, unless it has some: GitHub appends, so a repeat would
 * double them. Call it before github_check_show(), with the same page. */
MUST_USE bool github_check_annotate(struct github_repo *repo, int64_t id,
                                    const struct github_check_page *page, json_t *annotations,
                                    struct error *err);
