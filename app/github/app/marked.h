/* marked.h: comments and reviews that can be found again, and so are posted once.
 *
 * Each body starts with a marker, an HTML comment. It counts only there, and
 * only under the App's own login, so neither a person nor text that we quote
 * can forge one. */
#pragma once

#include "app/github/app/internal.h"

struct marker {
    char text[96];
};

/* `key` may come from anywhere, since only its digest is used. It may be NULL. */
struct marker marker_new(const char *kind, const char *key);

/* A JSON string: the marker, then the Markdown. */
NONNULL_RESULT json_t *marker_body(const struct marker *marker, const char *markdown);

bool marker_is_on(const struct marker *marker, const json_t *comment);

/* The marker of a comment whose body marker_body() made. */
struct marker marker_on(const json_t *comment);

enum marked_kind { MARKED_COMMENT, MARKED_INLINE, MARKED_REVIEW };

struct marked_list {
    struct github_repo *repo;
    int64_t pull;
    enum marked_kind kind;
};

/* A new array of what the App has posted there, oldest first. */
MUST_USE bool marked_read(struct marked_list list, json_t **out, struct error *err);

/* The first that bears the marker. *out is NULL if there is none.
 * A review that was left pending does not count, and is deleted. */
MUST_USE bool marked_find(struct marked_list list, const struct marker *marker, json_t **out,
                          struct error *err);

/* Posts `fields`, whose body bears the marker. The caller has just seen that
 * it is not there. `thread_id` is the inline comment to reply to, or 0. */
MUST_USE bool marked_create(struct marked_list list, int64_t thread_id, const struct marker *marker,
                            const json_t *fields, struct error *err);

/* Makes the comment with that marker read `markdown`. If there is none yet,
 * it is created only with `may_create`. */
MUST_USE bool marked_put(struct marked_list list, int64_t thread_id, const struct marker *marker,
                         const char *markdown, bool may_create, struct error *err);
