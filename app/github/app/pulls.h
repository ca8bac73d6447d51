/* pulls.h: what the worker asks about a repository and its pull requests. */
#pragma once

#include "app/github/app/repo.h"

/* Holds a SHA-1 or SHA-256 commit id in hex. */
#define GITHUB_SHA_SIZE 65

/* No string is NULL: what GitHub leaves null is empty. */
struct github_pull {
    int64_t number;
    bool open;
    bool draft;
    bool fork;          /* the head is in another repository, or in a deleted one */
    int64_t updated_ms; /* Unix time; a push, an edit or a comment moves it */
    char *title;
    char *body;
    char *author;
    struct strlist labels;
    char *head_ref;
    char *base_ref;
    char *default_ref; /* the repository's default branch */
    char head_sha[GITHUB_SHA_SIZE];
};

/* AUTO_GITHUB_PULL pull = {0}; */
#define AUTO_GITHUB_PULL __attribute__((cleanup(github_pull_release))) struct github_pull
void github_pull_release(struct github_pull *pull);

MUST_USE bool github_get_pull(struct github_repo *repo, int64_t number, struct github_pull *out,
                              struct error *err);

/* The oldest open pull request with this head, for a re-run that names none. */
MUST_USE bool github_find_pull(struct github_repo *repo, const char *head_sha, int64_t *number,
                               struct error *err);

/* The open pull requests with this head, less drafts. Free *numbers whatever the result. */
MUST_USE bool github_pulls_with_head(struct github_repo *repo, const char *head_sha,
                                     int64_t **numbers, size_t *count, struct error *err);

/* Whether any open pull request has this head, drafts included. */
MUST_USE bool github_is_head_of_pull(struct github_repo *repo, const char *sha, bool *out,
                                     struct error *err);

struct github_head {
    int64_t number;
    int64_t updated_ms;
    char sha[GITHUB_SHA_SIZE];
};

/* Of the open pull requests from forks. Free *out whatever the result. */
MUST_USE bool github_fork_heads(struct github_repo *repo, struct github_head **out, size_t *count,
                                struct error *err);

MUST_USE bool github_branch_tip(struct github_repo *repo, const char *branch,
                                char out[static GITHUB_SHA_SIZE], struct error *err);

/* A merge queue keeps a branch for each of its commits, and deletes it when that leaves. */
MUST_USE bool github_is_in_queue(struct github_repo *repo, const char *sha, bool *out,
                                 struct error *err);

/* Of two commit ids. One brief attempt: GitHub makes every patch of the change to answer,
 * and fails on a large one. */
MUST_USE bool github_merge_base(struct github_repo *repo, const char *base_sha,
                                const char *head_sha, char out[static GITHUB_SHA_SIZE],
                                struct error *err);

/* Whether the user has write or admin permission. An unknown login has not. */
MUST_USE bool github_user_can_write(struct github_repo *repo, const char *login, bool *out,
                                    struct error *err);
