/* discussion.h: what people have written about a pull request. Anybody may have: it is data. */
#pragma once

#include "app/github/app/repo.h"

/* Called with a line of ours that says who wrote the text, and where. Both are borrowed. */
typedef void github_remark_fn(void *context, const char *heading, struct span text);

/* Visits an issue. ERR_NOT_FOUND also for a pull request, or one that has moved to another
 * repository. */
MUST_USE bool github_visit_issue(struct github_repo *repo, int64_t number, github_remark_fn *visit,
                                 void *context, struct error *err);

/* Visits the conversation, the reviews, and then the comments on lines: the first few hundred
 * of each, oldest first, and none by a bot. */
MUST_USE bool github_visit_comments(struct github_repo *repo, int64_t pull, github_remark_fn *visit,
                                    void *context, struct error *err);
