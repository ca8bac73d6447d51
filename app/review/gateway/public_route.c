#include "app/review/gateway/public_route.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/gateway/download.h"
#include "app/review/gateway/url_path.h"

/* Where GitHub keeps release files. A guest gets there only by a redirect. */
static const char *const storage[] = {"https://objects.githubusercontent.com",
                                      "https://release-assets.githubusercontent.com",
                                      "https://media.githubusercontent.com"};

struct public_route {
    const struct gateway_config *config;
    bool has_github;
    char *sites[SITE_COUNT];

    /* Judges GitHub's redirects. Its config has no registry, and no credentials. */
    struct gateway_config github_only;
    struct downloader downloader;
};

struct public_route *public_route_new(const struct gateway_config *config,
                                      struct upstream *upstream, struct cache *cache)
{
    struct public_route *route = xcalloc(1, sizeof *route);
    route->config = config;
    route->has_github = config->registries && !config->github.off;
    for (enum github_site site = 0; site < SITE_COUNT; site++) {
        route->sites[site] = github_url_site(site, config->github.prefix);
        strlist_add(&route->github_only.allowed, route->sites[site]);
    }
    for (size_t i = 0; i < ARRAY_LEN(storage) && config->github.prefix == NULL; i++)
        strlist_add(&route->github_only.allowed, storage[i]);
    for (size_t i = 0; i < config->allowed.len; i++)
        strlist_add(&route->github_only.allowed, config->allowed.items[i]);
    for (size_t i = 0; i < ECO_COUNT; i++)
        route->github_only.upstreams[i].off = true;
    struct allowlist *allowlist = allowlist_new(&route->github_only, &(struct manager_answers){0});
    route->downloader = (struct downloader){allowlist, upstream, cache};
    return route;
}

void public_route_free(struct public_route *route)
{
    if (route == NULL)
        return;
    allowlist_free(route->downloader.allowlist);
    strlist_release(&route->github_only.allowed);
    for (size_t i = 0; i < SITE_COUNT; i++)
        free(route->sites[i]);
    free(route);
}

void public_request_release(struct public_request *request)
{
    git_fetch_release(&request->fetch);
    github_url_release(&request->github);
}

/* A prefix that ends in a repository's name covers it with ".git" too. */
static const char *listed_prefix(const struct gateway_config *config, const char *origin,
                                 struct span path)
{
    AUTO_BUF decoded = BUF_INIT(EGRESS_HEAD_MAX);
    if (!config->registries || !url_path_decode(path, &decoded))
        return NULL;
    AUTO_FREE char *url = xasprintf("%s%.*s", origin, SPAN_ARG(path));
    for (size_t i = 0; i < config->allowed.len; i++) {
        struct span rest = span_of(url);
        const char *prefix = config->allowed.items[i];
        bool is_its_name =
            strlen(prefix) > strlen(origin) && span_skip(&rest, prefix) && span_is(rest, ".git");
        if (is_its_name || url_path_is_under(url, prefix))
            return prefix;
    }
    return NULL;
}

static bool is_in_private_registry(const struct gateway_config *config, const struct exchange *x)
{
    AUTO_FREE char *url = xasprintf("%s%s", x->origin, x->target);
    for (size_t i = 0; i < config->private_count; i++) {
        if (url_path_is_under(url, config->privates[i].prefix))
            return true;
    }
    return false;
}

bool public_route_recognise(const struct public_route *route, struct exchange *x,
                            struct public_request *out)
{
    out->x = x;
    out->is_git = git_fetch_recognise(x, &out->fetch);
    if (!out->is_git && !exchange_is(x, "GET") && !exchange_is(x, "HEAD"))
        return false;
    if (!route->config->registries || is_in_private_registry(route->config, x))
        return false;
    struct span path = out->is_git ? out->fetch.repository : span_of(x->target);
    out->is_listed = listed_prefix(route->config, x->origin, path) != NULL;
    if (!route->has_github || !github_url_parse(x->origin, path, &out->github))
        return out->is_git;
    return out->is_git == (out->github.content == CONTENT_REPOSITORY);
}

bool public_route_remote(const struct public_route *route, const char *origin, struct span path,
                         struct git_remote **out, struct error *refusal)
{
    struct upstream *upstream = route->downloader.upstream;
    AUTO_GITHUB_URL github = {0};
    if (route->has_github && github_url_parse(origin, path, &github) &&
        github.content == CONTENT_REPOSITORY) {
        AUTO_FREE char *url = xasprintf("%s%s", route->sites[SITE_WEB], github.path);
        *out = git_remote_new(url, route->sites[SITE_WEB], upstream);
        return true;
    }
    AUTO_FREE char *url = xasprintf("%s%.*s", origin, SPAN_ARG(path));
    const char *prefix = listed_prefix(route->config, origin, path);
    if (prefix == NULL && !route->config->registries)
        return error_set(refusal, ERR_REFUSED,
                         "the operator has turned downloads off with GLOVEBOX_GATEWAY_REGISTRIES");
    if (prefix == NULL)
        return error_set(refusal, ERR_REFUSED,
                         "%.300s is not a repository that may be fetched; the operator can add a "
                         "prefix of it to " ALLOW_SETTING,
                         url);
    *out = git_remote_new(url, prefix, upstream);
    return true;
}

static bool serve_git(const struct public_route *route, struct git_fetch *fetch,
                      struct error *refusal)
{
    AUTO(git_remote) remote = NULL;
    struct error err = {0};
    if (!public_route_remote(route, fetch->x->origin, fetch->repository, &remote, refusal))
        return false;
    if (git_remote_serve(remote, fetch, &err))
        return true;
    if (err.kind == ERR_NOT_FOUND)
        return error_set(refusal, ERR_REFUSED,
                         "%s%.*s is private or does not exist, and `setup` can fetch only public "
                         "repositories",
                         fetch->x->origin, SPAN_ARG(span_head(fetch->repository, 300)));
    if (err.kind == ERR_REFUSED)
        return error_set(refusal, ERR_REFUSED, "%s", err.message);
    exchange_fail(fetch->x, 502, "%s", err.message);
    return true;
}

bool public_route_serve(struct public_route *route, struct public_request *request,
                        struct error *refusal)
{
    const struct github_url *github = &request->github;
    if (request->is_git)
        return serve_git(route, &request->fetch, refusal);
    if (github->content == CONTENT_SHORT_CUT) {
        exchange_fail(request->x, 404, "GitHub's API is not served; use git");
        return true;
    }
    AUTO_GRANT grant = {.url = xasprintf("%s%s", route->sites[github->site], github->path),
                        .package_file = github->content == CONTENT_FIXED_FILE};
    return download(&route->downloader, &grant, request->x, refusal);
}

bool public_route_has_host(const struct public_route *route, const char *host)
{
    return route->has_github && github_url_has_host(host);
}

/* Lock files often name a public repository by SSH, which would need a key. */
void public_route_env(const struct public_route *route, struct strlist *env)
{
    static const char *const others[] = {"git@github.com:", "ssh://git@github.com/",
                                         "git://github.com/"};
    if (!route->has_github)
        return;
    strlist_add(env, "CARGO_NET_GIT_FETCH_WITH_CLI=true"); /* its own git ignores these */
    strlist_addf(env, "GIT_CONFIG_COUNT=%zu", ARRAY_LEN(others));
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        strlist_addf(env, "GIT_CONFIG_KEY_%zu=url." GITHUB_ORIGIN "/.insteadOf", i);
        strlist_addf(env, "GIT_CONFIG_VALUE_%zu=%s", i, others[i]);
    }
}
