#include "app/review/gateway/git_lfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"

#define BATCH_OBJECTS 100 /* the most that GitHub takes */
#define BATCH_MAX_BYTES MIB
#define MEDIA_TYPE "application/vnd.git-lfs+json"
#define FILE_TYPE "application/octet-stream"

struct git_lfs {
    struct git_remote *remote;
    const char *git_dir;
    struct upstream *upstream;
    struct cache *cache;

    pthread_mutex_t lock; /* held during a batch request too */
    struct lfs_object *objects;
    size_t count;
    json_t *answers; /* the server's, by oid */
};

struct lfs_download {
    struct exchange *x;
    struct cache_entry *entry;
    uint64_t bytes_left;
};

struct git_lfs *git_lfs_new(struct git_remote *remote, const char *git_dir,
                            struct upstream *upstream, struct cache *cache)
{
    struct git_lfs *lfs = xcalloc(1, sizeof *lfs);
    *lfs = (struct git_lfs){.remote = remote,
                            .git_dir = git_dir,
                            .upstream = upstream,
                            .cache = cache,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .answers = json_object()};
    return lfs;
}

void git_lfs_free(struct git_lfs *lfs)
{
    if (lfs == NULL)
        return;
    free(lfs->objects);
    json_decref(lfs->answers);
    free(lfs);
}

void git_lfs_add(struct git_lfs *lfs, const struct lfs_object *object)
{
    LOCKED(&lfs->lock);
    *ARRAY_PUSH(lfs->objects, lfs->count) = *object;
}

void git_lfs_forget_links(struct git_lfs *lfs)
{
    LOCKED(&lfs->lock);
    json_object_clear(lfs->answers);
}

static bool find(struct git_lfs *lfs, struct span oid, size_t *index, struct lfs_object *out)
{
    LOCKED(&lfs->lock);
    for (*index = 0; *index < lfs->count; ++*index) {
        *out = lfs->objects[*index];
        if (span_is(oid, out->oid))
            return true;
    }
    return false;
}

static bool send_file(struct exchange *x, int fd, struct error *err)
{
    return exchange_begin(x, FILE_TYPE, NULL, err) &&
           exchange_send_from(x, fd, DEADLINE_NEVER, err) && exchange_end(x, err);
}

static bool serve_local(const struct git_lfs *lfs, const char *oid, struct exchange *x,
                        struct error *err)
{
    AUTO_FREE char *path =
        xasprintf("%s/lfs/objects/%.2s/%.2s/%s", lfs->git_dir, oid, oid + 2, oid);
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return error_set(err, ERR_NOT_FOUND, "this clone lacks them; run `git lfs fetch`");
    return send_file(x, fd, err);
}

static char *server_url(const struct git_lfs *lfs)
{
    AUTO_FREE char *url = git_remote_url(lfs->remote);
    return xasprintf("%s%s/info/lfs", url, span_ends(span_of(url), ".git") ? "" : ".git");
}

static bool collect(void *context, struct span bytes, struct error *err)
{
    buf_add(context, bytes);
    return buf_check(context, "the LFS server's answer", err);
}

static void add_question(const struct git_lfs *lfs, size_t first, struct buf *out)
{
    AUTO_JSON question = json_pack("{ss s[s]}", "operation", "download", "transfers", "basic");
    for (size_t i = first; i < MIN_OF(lfs->count, first + BATCH_OBJECTS); i++)
        json_push(question, "objects",
                  json_pack("{ss sI}", "oid", lfs->objects[i].oid, "size",
                            (json_int_t)lfs->objects[i].size));
    json_add_to_buf(out, question);
}

/* Call it with the lock held. */
static bool ask_batch(struct git_lfs *lfs, size_t first, struct exchange *x, struct error *err)
{
    AUTO_FREE char *server = server_url(lfs);
    AUTO_FREE char *url = xasprintf("%s/objects/batch", server);
    AUTO_SECRET authorization = git_remote_authorization(lfs->remote);
    const char *headers[] = {"Accept: " MEDIA_TYPE, "Content-Type: " MEDIA_TYPE, authorization,
                             NULL};
    AUTO_BUF question = BUF_INIT(BATCH_MAX_BYTES);
    AUTO_BUF text = BUF_INIT(BATCH_MAX_BYTES);
    add_question(lfs, first, &question);
    struct http_request request = {.method = "POST",
                                   .url = url,
                                   .headers = headers,
                                   .body = buf_span(&question),
                                   .on_body = collect,
                                   .context = &text};
    AUTO_HTTP_RESPONSE response = {0};
    AUTO_JSON answer = NULL;
    if (!upstream_send(lfs->upstream, x, &request, &response, err))
        return false;
    if (response.status != 200)
        return error_set(err, ERR_UNAVAILABLE, "the LFS server answered %d", response.status);
    if (!json_parse(buf_span(&text), &answer, err))
        return error_wrap(err, "the LFS server's answer");

    size_t i = 0;
    json_t *object = NULL;
    json_array_foreach (json_at(answer, "objects"), i, object) {
        if (json_str_at(object, "oid") != NULL)
            json_object_set(lfs->answers, json_str_at(object, "oid"), object);
    }
    return true;
}

/* *out is a copy of the object's `download` action. */
static bool find_link(struct git_lfs *lfs, size_t index, struct exchange *x, json_t **out,
                      struct error *err)
{
    LOCKED(&lfs->lock);
    const char *oid = lfs->objects[index].oid;
    if (json_object_get(lfs->answers, oid) == NULL && !ask_batch(lfs, index, x, err))
        return false;
    *out = json_deep_copy(json_at(json_object_get(lfs->answers, oid), "actions.download"));
    return *out != NULL || error_set(err, ERR_NOT_FOUND, "the LFS server does not have them");
}

/* A server elsewhere must not point the gateway at the host's own services. */
static bool check_link(const struct git_lfs *lfs, const char *href, struct error *err)
{
    AUTO_FREE char *text = git_remote_url(lfs->remote);
    AUTO_URL server = {0};
    AUTO_URL link = {0};
    if (href == NULL || !url_parse(text, &server, err) || !url_parse(href, &link, err))
        return error_set(err, ERR_PROTOCOL, "the LFS server gave no valid link");
    if (!url_is_loopback(&server) && (!link.https || url_is_loopback(&link)))
        return error_set(err, ERR_REFUSED, "the LFS server's link is not safe to follow");
    return true;
}

static void add_headers(json_t *link, struct strlist *out)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_at(link, "header"), name, value) {
        struct span text = span_bytes(json_string_value(value), json_string_length(value));
        if (text_is_name(span_of(name), "-") && !text_has_control(text))
            strlist_addf(out, "%s: %.*s", name, SPAN_ARG(text));
    }
}

static bool on_headers(void *context, const struct http_response *response, struct error *err)
{
    (void)response;
    struct lfs_download *download = context;
    return exchange_begin(download->x, FILE_TYPE, NULL, err);
}

/* The limit on the objects' size was applied to what their pointers claim. */
static bool on_body(void *context, struct span bytes, struct error *err)
{
    struct lfs_download *download = context;
    if (bytes.len > download->bytes_left)
        return error_set(err, ERR_TOO_BIG, "an object is larger than its pointer says");
    download->bytes_left -= bytes.len;
    cache_entry_add(download->entry, bytes);
    return exchange_send(download->x, bytes, err);
}

static bool follow_link(const struct git_lfs *lfs, json_t *link, struct lfs_download *download,
                        struct error *err)
{
    AUTO_STRLIST headers = {0};
    add_headers(link, &headers);
    struct http_request request = {.method = "GET",
                                   .url = json_str_at(link, "href"),
                                   .headers = strlist_vector(&headers),
                                   .on_headers = on_headers,
                                   .on_body = on_body,
                                   .context = download};
    AUTO_HTTP_RESPONSE response = {0};
    if (!check_link(lfs, request.url, err) ||
        !upstream_send(lfs->upstream, download->x, &request, &response, err))
        return false;
    if (response.status != 200)
        return error_set(err, ERR_UNAVAILABLE, "the LFS storage answered %d", response.status);
    if (download->bytes_left > 0)
        return error_set(err, ERR_PROTOCOL, "an object is smaller than its pointer says");
    cache_entry_commit(download->entry);
    return exchange_end(download->x, err);
}

/* GitHub charges the repository's owner for each download, so objects are kept. The server is
 * asked all the same, since it alone knows whether this review may have them. */
static bool serve_remote(struct git_lfs *lfs, size_t index, const struct lfs_object *object,
                         struct exchange *x, struct error *err)
{
    AUTO_JSON link = NULL;
    if (!find_link(lfs, index, x, &link, err))
        return false;
    AUTO_FREE char *server = server_url(lfs);
    AUTO_FREE char *name = xasprintf("lfs %s %s", server, object->oid);
    const struct cache_key key = {.url = name};
    uint64_t size = 0;
    AUTO_FD cached = cache_open(lfs->cache, key, &size);
    if (cached >= 0 && size == object->size)
        return send_file(x, cached, err);

    struct lfs_download download = {x, cache_entry_new(lfs->cache, key), object->size};
    bool ok = follow_link(lfs, link, &download, err);
    cache_entry_free(download.entry);
    return ok;
}

bool git_lfs_serve(struct git_lfs *lfs, struct span oid, struct exchange *x, struct error *err)
{
    size_t index = 0;
    struct lfs_object object = {0};
    if (!find(lfs, oid, &index, &object))
        return error_set(err, ERR_REFUSED, "no pointer in the repository names that object");
    if (lfs->remote == NULL)
        return serve_local(lfs, object.oid, x, err);
    return serve_remote(lfs, index, &object, x, err);
}
