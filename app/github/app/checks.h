/* checks.h: the check run that shows a review on its commit.
 * Each call may be repeated, also by another process. Text is plain, never
 * Markdown, and may come from anywhere. */
#pragma once

#include "app/github/app/repo.h"

#define GITHUB_CHECK_NAME "glovebox"

/* Success, neutral and skipped all satisfy a required check. */
enum github_conclusion {
    GITHUB_SUCCESS,
    GITHUB_NEUTRAL,
    GITHUB_SKIPPED,
    GITHUB_FAILURE,
    GITHUB_CANCELLED,
    GITHUB_TIMED_OUT,
    GITHUB_ACTION_REQUIRED,
};

bool github_conclusion_passes(enum github_conclusion conclusion);

/* Our newest check run on that commit with that external_id, or with any if it is NULL.
 * *id is 0 without one. */
MUST_USE bool github_check_find(struct github_repo *repo, const char *head_sha,
                                const char *external_id, int64_t *id, struct error *err);

/* Finds such a check run with an id above `after`, or else creates one, queued. The
 * external_id must be the same for each attempt at one job, and differ between jobs. */
MUST_USE bool github_check_queue(struct github_repo *repo, const char *head_sha,
                                 const char *external_id, int64_t after, int64_t *id,
                                 struct error *err);

/* Shows a queued one as in progress. */
MUST_USE bool github_check_begin(struct github_repo *repo, int64_t id, struct error *err);

/* Shows one line. Progress is not worth a wait, so this makes one attempt at
 * most, logs a failure, and drops lines that come within seconds of the last. */
void github_check_progress(struct github_repo *repo, int64_t id, const char *line);

/* Says that the change breaks these checks, while the review goes on. It too makes one attempt. */
void github_check_broken(struct github_repo *repo, int64_t id, const struct strlist *names);

struct github_check_page {
    enum github_conclusion conclusion;
    const char *title;
    const char *summary; /* these two are Markdown that is safe to post */
    const char *details;
};

/* Concludes the check with that page. */
MUST_USE bool github_check_show(struct github_repo *repo, int64_t id,
                                const struct github_check_page *page, struct error *err);

/* Concludes with plain text. `detail` may be NULL. */
MUST_USE bool github_check_conclude(struct github_repo *repo, int64_t id,
                                    enum github_conclusion conclusion, const char *title,
                                    const char *detail, struct error *err);
