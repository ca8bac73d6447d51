#include "app/review/gateway/git_route.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/gateway/git_local.h"
#include "base/thread.h"

#define GUEST_REPOSITORY "/repo.git"
#define GUEST_SUBMODULES "/submodules/"

/* One of the two is set. */
struct git_source {
    struct git_local *local;
    struct git_remote *remote;
};

struct git_route {
    struct git_source own;
    char *origin;
    char *views;
    struct git_lfs *lfs;

    pthread_mutex_t lock;
    struct git_source *submodules;
    size_t submodule_count;
    char *failure;
    bool closed;
};

static bool set_remote(struct git_route *route, const char *text, struct upstream *upstream,
                       struct error *err)
{
    AUTO_URL url = {0};
    if (!url_parse(text, &url, err))
        return error_wrap(err, "the repository's URL");
    if (url.userinfo != NULL || url.query != NULL)
        return error_set(err, ERR_INVALID, "the repository's URL has a password or a query");
    if (!url.https && !url_is_loopback(&url))
        return error_set(err, ERR_INVALID,
                         "the repository's URL must use https:// unless it is on loopback");
    struct span path = span_of(url.path);
    while (span_ends(path, "/"))
        path.len--;
    AUTO_FREE char *plain = xasprintf("%s%.*s", url.origin, SPAN_ARG(path));
    route->own.remote = git_remote_new(plain, url.origin, upstream);
    route->origin = TAKE(url.origin);
    return true;
}

bool git_route_new(const struct gateway_options *options, const char *folder,
                   struct upstream *upstream, struct cache *cache, struct git_route **out,
                   struct error *err)
{
    AUTO(git_route) route = xcalloc(1, sizeof *route);
    pthread_mutex_init(&route->lock, NULL);
    route->closed = options->git_url == NULL && options->git_path == NULL;
    route->views = xasprintf("%s/git", folder);
    if (options->git_url != NULL && !set_remote(route, options->git_url, upstream, err))
        return false;
    if (options->git_url == NULL && options->git_path != NULL &&
        !git_local_new(options->git_path, route->views, &route->own.local, err))
        return false;
    const char *git_dir = route->own.local == NULL ? NULL : git_local_folder(route->own.local);
    route->lfs = git_lfs_new(route->own.remote, git_dir, upstream, cache);
    *out = TAKE(route);
    return true;
}

static void source_release(struct git_source *source)
{
    git_local_free(source->local);
    git_remote_free(source->remote);
}

void git_route_free(struct git_route *route)
{
    if (route == NULL)
        return;
    git_lfs_free(route->lfs);
    source_release(&route->own);
    for (size_t i = 0; i < route->submodule_count; i++)
        source_release(&route->submodules[i]);
    free(route->submodules);
    free(route->origin);
    free(route->views);
    free(route->failure);
    pthread_mutex_destroy(&route->lock);
    free(route);
}

void git_route_set_credentials(struct git_route *route, const char *user, const char *password)
{
    LOCKED(&route->lock);
    if (!route->closed && route->own.remote != NULL)
        git_remote_set_credentials(route->own.remote, user, password);
}

const char *git_route_origin(const struct git_route *route)
{
    return route->origin;
}

static char *add_source(struct git_route *route, struct git_source source)
{
    LOCKED(&route->lock);
    *ARRAY_PUSH(route->submodules, route->submodule_count) = source;
    return xasprintf("http://" EGRESS_GIT_HOST GUEST_SUBMODULES "%zu", route->submodule_count - 1);
}

char *git_route_add_remote(struct git_route *route, struct git_remote *remote)
{
    return add_source(route, (struct git_source){.remote = remote});
}

bool git_route_add_local(struct git_route *route, const char *module, char **out, struct error *err)
{
    struct git_source source = {0};
    if (route->own.local == NULL)
        return error_set(err, ERR_NOT_FOUND, "the repository is not on this host");
    if (!git_local_new_module(route->own.local, module, route->views, &source.local, err))
        return false;
    *out = add_source(route, source);
    return true;
}

void git_route_add_lfs_object(struct git_route *route, const struct lfs_object *object)
{
    git_lfs_add(route->lfs, object);
}

static void wipe_credentials(const struct git_source *source)
{
    if (source->remote != NULL)
        git_remote_set_credentials(source->remote, NULL, NULL);
}

void git_route_close(struct git_route *route)
{
    LOCKED(&route->lock);
    route->closed = true;
    wipe_credentials(&route->own);
    for (size_t i = 0; i < route->submodule_count; i++)
        wipe_credentials(&route->submodules[i]);
    git_lfs_forget_links(route->lfs);
}

static bool is_open(struct git_route *route)
{
    LOCKED(&route->lock);
    return !route->closed;
}

char *git_route_failure(struct git_route *route)
{
    LOCKED(&route->lock);
    return TAKE(route->failure);
}

static void fail(struct git_route *route, struct exchange *x, const struct error *why)
{
    if (why->kind == ERR_CLOSED)
        return;
    pthread_mutex_lock(&route->lock);
    free(route->failure);
    route->failure = xstrdup(why->message);
    pthread_mutex_unlock(&route->lock);
    exchange_fail(x, 502, "%s", why->message);
}

static bool find_source(struct git_route *route, struct span path, struct git_source *out)
{
    uint64_t index = 0;
    *out = route->own;
    if (span_is(path, GUEST_REPOSITORY))
        return true;
    LOCKED(&route->lock);
    if (!span_skip(&path, GUEST_SUBMODULES) || !span_to_number(path, SIZE_MAX, &index) ||
        index >= route->submodule_count)
        return false;
    *out = route->submodules[index];
    return true;
}

static bool serve_local(const struct git_local *local, struct git_fetch *fetch, struct error *err)
{
    if (!git_fetch_is_version_2(fetch))
        return error_set(err, ERR_PROTOCOL, "the image's git does not use protocol version 2");
    return git_fetch_read_body(fetch, err) &&
           exchange_begin(fetch->x, fetch->answer_type, NULL, err) &&
           git_local_serve(local, fetch->has_body ? &fetch->body : NULL, fetch->x, err) &&
           exchange_end(fetch->x, err);
}

static bool serve_remote(struct git_remote *remote, struct git_fetch *fetch, struct error *err)
{
    fetch->expects_commits = span_is(fetch->repository, GUEST_REPOSITORY);
    if (git_remote_serve(remote, fetch, err))
        return true;
    /* A token that was issued for this repository is too new or too old, and another will do. */
    AUTO_SECRET authorization = git_remote_authorization(remote);
    struct outage *outage = &fetch->x->outage;
    if (err->kind == ERR_NOT_FOUND && authorization != NULL)
        snprintf(outage->cause, sizeof outage->cause, "%.250s", err->message);
    return false;
}

bool git_route_serve(struct git_route *route, struct exchange *x, struct error *refusal)
{
    if (!is_open(route))
        return error_set(refusal, ERR_REFUSED, "the git route is closed");
    bool is_ours = strcmp(x->host, EGRESS_GIT_HOST) == 0;
    struct span oid = span_of(x->target);
    AUTO_GIT_FETCH fetch = {0};
    struct git_source source = {0};
    struct error err = {0};
    bool served = false;

    if (is_ours && exchange_is(x, "GET") && span_skip(&oid, GUEST_REPOSITORY "/lfs/"))
        served = git_lfs_serve(route->lfs, oid, x, &err);
    else if (!is_ours || !git_fetch_recognise(x, &fetch) ||
             !find_source(route, fetch.repository, &source))
        return error_set(refusal, ERR_REFUSED, "only the repository under review can be fetched");
    else if (source.local != NULL)
        served = serve_local(source.local, &fetch, &err);
    else
        served = serve_remote(source.remote, &fetch, &err);
    if (!served)
        fail(route, x, &err);
    return true;
}
