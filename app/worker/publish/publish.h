/* publish.h: what is written on a pull request. docs/using/comments.md shows it.
 *
 * Each call may be repeated, also by another process after a crash, and still
 * posts once: all that it writes carries a marker, which it first looks for in
 * the App's own comments. Reports (docs/using/report.md) are untrusted. */
#pragma once

#include "app/github/app/checks.h"
#include "app/protocol/report.h"

/* Posts one review of `head_sha` if there is something new to say, brings the
 * summary up to date, and replies under findings that are now fixed. A failed
 * or skipped report posts nothing. Conclude the check after this.
 * `key` is the same for each attempt at one job, and differs between jobs. */
MUST_USE bool publish_review(struct github_repo *repo, int64_t pull, const char *head_sha,
                             const char *key, const struct report *report, struct error *err);

enum github_conclusion publish_conclusion(const struct report *report, bool in_queue);

/* Concludes a check run from a report of any status, and shows its commands and their output. */
MUST_USE bool publish_check(struct github_repo *repo, int64_t id, const struct report *report,
                            bool in_queue, struct error *err);

/* The comment that gave a command. It gets one reply, which a later one replaces. */
struct command_comment {
    int64_t pull;
    int64_t id;
    int64_t thread_id; /* 0 in the conversation; else its in_reply_to_id, or its own id */
};

enum github_reaction { GITHUB_EYES, GITHUB_THUMBS_UP, GITHUB_CONFUSED };

/* Succeeds if the comment has been deleted. */
MUST_USE bool reply_with_reaction(struct github_repo *repo, struct command_comment to,
                                  enum github_reaction reaction, struct error *err);

/* Replies with the `answer` or `run` of a report, or with why there is none. */
MUST_USE bool reply_with_report(struct github_repo *repo, struct command_comment to,
                                const struct report *report, struct error *err);

/* Lists the commands. `unknown` is the word that was not understood, or NULL. */
MUST_USE bool reply_with_help(struct github_repo *repo, struct command_comment to,
                              const char *unknown, struct error *err);

/* Replies with plain text, which may come from anywhere. */
MUST_USE bool reply_with_text(struct github_repo *repo, struct command_comment to, const char *text,
                              struct error *err);
