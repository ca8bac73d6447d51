#include "app/github/app/marked.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/crypto.h"

#define DIGEST_DIGITS 24

static const struct {
    const char *collection;
    const char *name;
} paths[] = {
    [MARKED_COMMENT] = {"issues", "comments"},
    [MARKED_INLINE] = {"pulls", "comments"},
    [MARKED_REVIEW] = {"pulls", "reviews"},
};

struct marker marker_new(const char *kind, const char *key)
{
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(key), digest);
    struct marker marker;
    snprintf(marker.text, sizeof marker.text, "<!-- glovebox:%s%s%.*s -->", kind,
             key == NULL ? "" : " ", key == NULL ? 0 : DIGEST_DIGITS, digest);
    return marker;
}

json_t *marker_body(const struct marker *marker, const char *markdown)
{
    /* GitHub may trim the end, and we compare what it gives back. */
    struct span text = span_of(markdown);
    while (span_ends(text, "\n"))
        text.len--;
    AUTO_FREE char *body = xasprintf("%s\n%.*s", marker->text, SPAN_ARG(text));
    return json_text(span_of(body));
}

bool marker_is_on(const struct marker *marker, const json_t *comment)
{
    return span_starts(json_span_at(comment, "body"), marker->text);
}

struct marker marker_on(const json_t *comment)
{
    struct span first_line = span_before(json_span_at(comment, "body"), "\n");
    struct marker marker;
    snprintf(marker.text, sizeof marker.text, "%.*s", SPAN_ARG(first_line));
    return marker;
}

static char *path_of(struct marked_list list, const char *rest)
{
    return xasprintf("/%s/%" PRId64 "/%s%s", paths[list.kind].collection, list.pull,
                     paths[list.kind].name, rest);
}

struct collector {
    const char *login;
    const struct marker *only; /* stop at the first with this marker; may be NULL */
    json_t *found;
    int64_t pending_review;
};

static bool collect(void *context, json_t *item)
{
    struct collector *c = context;
    if (!json_is_at(item, "user.login", c->login) || !json_is_at(item, "user.type", "Bot"))
        return true;
    if (json_is_at(item, "state", "PENDING")) {
        c->pending_review = json_int_at(item, "id", 0);
        return true;
    }
    if (c->only != NULL && !marker_is_on(c->only, item))
        return true;
    json_array_append(c->found, item);
    return c->only == NULL;
}

/* We never leave a review pending on purpose, so this one is half of a write.
 * Nobody can see it, and GitHub takes no other from us while it is there. */
static bool discard_review(struct marked_list list, int64_t id, struct error *err)
{
    AUTO_FREE char *review = xasprintf("/%" PRId64, id);
    AUTO_FREE char *path = path_of(list, review);
    struct github_call call = {.method = "DELETE", .path = path, .scope = SCOPE_PULLS_WRITE};
    return github_call(github_repo_client(list.repo), &call, NULL, err) ||
           err->kind == ERR_NOT_FOUND || error_wrap(err, "discarding a pending review");
}

static bool read_own(struct marked_list list, const struct marker *only, json_t **out,
                     struct error *err)
{
    const char *slug = NULL;
    if (!github_repo_app_slug(list.repo, &slug, err))
        return false;
    AUTO_FREE char *login = xasprintf("%s[bot]", slug);
    AUTO_FREE char *path = path_of(list, "?per_page=100");
    AUTO_JSON found = json_array();
    struct collector collector = {.login = login, .only = only, .found = found};
    struct github_call call = {.path = path, .scope = SCOPE_PULLS_WRITE};
    if (!github_list(github_repo_client(list.repo), &call, NULL, collect, &collector, err))
        return error_wrap(err, "listing %s", paths[list.kind].name);
    if (collector.pending_review != 0 && !discard_review(list, collector.pending_review, err))
        return false;
    *out = TAKE(found);
    return true;
}

bool marked_read(struct marked_list list, json_t **out, struct error *err)
{
    return read_own(list, NULL, out, err);
}

bool marked_find(struct marked_list list, const struct marker *marker, json_t **out,
                 struct error *err)
{
    AUTO_JSON found = NULL;
    if (!read_own(list, marker, &found, err))
        return false;
    *out = json_incref(json_array_get(found, 0));
    return true;
}

struct creation {
    struct marked_list list;
    const struct marker *marker;
};

static bool has_landed(void *context, bool *landed, struct error *err)
{
    const struct creation *creation = context;
    AUTO_JSON found = NULL;
    if (!marked_find(creation->list, creation->marker, &found, err))
        return false;
    *landed = found != NULL;
    return true;
}

bool marked_create(struct marked_list list, int64_t thread_id, const struct marker *marker,
                   const json_t *fields, struct error *err)
{
    AUTO_FREE char *replies = xasprintf("/%" PRId64 "/replies", thread_id);
    AUTO_FREE char *path = path_of(list, thread_id == 0 ? "" : replies);
    struct creation creation = {list, marker};
    struct github_call call = {.method = "POST",
                               .path = path,
                               .scope = SCOPE_PULLS_WRITE,
                               .body = fields,
                               .has_landed = has_landed,
                               .context = &creation};
    return github_call(github_repo_client(list.repo), &call, NULL, err);
}

bool marked_put(struct marked_list list, int64_t thread_id, const struct marker *marker,
                const char *markdown, bool may_create, struct error *err)
{
    AUTO_JSON fields = json_pack("{s:o}", "body", marker_body(marker, markdown));
    AUTO_JSON old = NULL;
    if (!marked_find(list, marker, &old, err))
        return false;
    if (old == NULL)
        return !may_create || marked_create(list, thread_id, marker, fields, err);
    if (json_equal(json_at(old, "body"), json_at(fields, "body")))
        return true;

    AUTO_FREE char *path =
        xasprintf("/%s/comments/%" PRId64, paths[list.kind].collection, json_int_at(old, "id", 0));
    struct github_call call = {
        .method = "PATCH", .path = path, .scope = SCOPE_PULLS_WRITE, .body = fields};
    if (github_call(github_repo_client(list.repo), &call, NULL, err))
        return true;
    /* Someone deleted it since we looked. */
    return err->kind == ERR_NOT_FOUND &&
           (!may_create || marked_create(list, thread_id, marker, fields, err));
}
