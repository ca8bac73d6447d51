#include "app/review/gateway/routes.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/gateway/url_path.h"
#include "base/text.h"
#include "base/thread.h"

/* Each local one is a folder on the host. Both sides of a review stay below this. */
#define MAX_SUBMODULES 1000

bool routes_new(const struct settings *settings, const struct gateway_options *options,
                struct routes **out, struct error *err)
{
    const char *data_dir = NULL;
    AUTO(gateway_config) config = NULL;
    if (!gateway_config_read(settings, options->repository, options->trusted, &config, err) ||
        !settings_data_dir(settings, &data_dir, err))
        return false;
    AUTO_FREE char *folder = xasprintf("%s/gateway", data_dir);

    AUTO(routes) routes = xcalloc(1, sizeof *routes);
    pthread_mutex_init(&routes->lock, NULL);
    routes->upstream = upstream_new(settings_http(settings));
    routes->git_upstream = upstream_new(settings_http(settings));
    routes->cache.folder = xasprintf("%s/cache", folder);
    routes->cache.limit_bytes = config->cache_bytes;
    routes->registries = registry_route_new(config, folder, routes->upstream, &routes->cache);
    routes->public = public_route_new(config, routes->upstream, &routes->cache);
    routes->config = TAKE(config);
    if (!git_route_new(options, folder, routes->git_upstream, &routes->cache, &routes->git, err))
        return false;
    *out = TAKE(routes);
    return true;
}

static void forget_logins(struct routes *routes)
{
    LOCKED(&routes->lock);
    for (size_t i = 0; i < routes->login_count; i++) {
        free(routes->logins[i].url);
        free(routes->logins[i].user);
        secret_free(routes->logins[i].password);
    }
    free(TAKE(routes->logins));
    routes->login_count = 0;
}

void routes_free(struct routes *routes)
{
    if (routes == NULL)
        return;
    forget_logins(routes);
    git_route_free(routes->git);
    registry_route_free(routes->registries);
    public_route_free(routes->public);
    upstream_free(routes->upstream);
    upstream_free(routes->git_upstream);
    gateway_config_free(routes->config);
    free(routes->cache.folder);
    pthread_mutex_destroy(&routes->lock);
    free(routes);
}

void routes_add_login(struct routes *routes, const char *url, const char *user,
                      const char *password)
{
    LOCKED(&routes->lock);
    *ARRAY_PUSH(routes->logins, routes->login_count) =
        (struct submodule_login){xstrdup(url), xstrdup(user), xstrdup(password)};
}

static bool route_request(struct routes *routes, uint32_t type, struct exchange *x,
                          struct error *refusal)
{
    AUTO_PUBLIC_REQUEST request = {0};
    if (type == ROUTES_SERVE_GIT)
        return git_route_serve(routes->git, x, refusal);
    if (public_route_recognise(routes->public, x, &request))
        return public_route_serve(routes->public, &request, refusal);
    return registry_route_serve(routes->registries, x, refusal);
}

static bool serve(void *context, const struct rpc_message *request, struct rpc_line *line,
                  struct error *err)
{
    struct error refusal = {0};
    AUTO_EXCHANGE x = {.fd = request->fd_count == 0 ? -1 : request->fds[0]};
    if (!exchange_parse(&x, request->bytes, err))
        return false;
    bool allowed = route_request(context, request->type, &x, &refusal);
    const struct rpc_message outcome = {
        .numbers = {[SERVED_REFUSAL] = allowed ? ERR_NONE : MAX_OF(refusal.kind, ERR_SYSTEM),
                    [SERVED_ANSWERING] = x.answering,
                    [SERVED_WHOLE] = x.served,
                    [SERVED_FIXED] = x.is_fixed,
                    [SERVED_DIGEST] = (int64_t)x.digest,
                    [SERVED_RETRY] = x.outage.retry_at.at_ms},
        .texts = {[SERVED_REASON] = refusal.message,
                  [SERVED_HOST] = x.host,
                  [SERVED_ADVICE] = x.advice,
                  [SERVED_OUTAGE] = x.outage.cause},
    };
    return rpc_answer(line, &outcome, err);
}

static bool name_repository(void *context, const struct rpc_message *request, struct rpc_line *line,
                            struct error *err)
{
    const struct routes *routes = context;
    AUTO_EXCHANGE x = {.fd = -1};
    AUTO_PUBLIC_REQUEST public = {0};
    if (!exchange_parse(&x, request->bytes, err))
        return false;
    if (!public_route_recognise(routes->public, &x, &public))
        return true;
    const struct rpc_message answer = {.numbers = {public.is_listed},
                                       .texts = {public.github.repository}};
    return rpc_answer(line, &answer, err);
}

static bool has_host(void *context, const struct rpc_message *request, struct rpc_line *line,
                     struct error *err)
{
    const struct routes *routes = context;
    const char *host = request->texts[0];
    bool has = registry_route_has_host(routes->registries, host) ||
               public_route_has_host(routes->public, host);
    return rpc_answer(line, &(struct rpc_message){.numbers = {has}}, err);
}

static bool tell_env(void *context, const struct rpc_message *request, struct rpc_line *line,
                     struct error *err)
{
    (void)request;
    const struct routes *routes = context;
    AUTO_STRLIST env = {0};
    AUTO_BUF packed = {0};
    registry_route_env(routes->registries, &env);
    public_route_env(routes->public, &env);
    return rpc_answer(line, &(struct rpc_message){.bytes = rpc_pack(&env, &packed)}, err);
}

static bool offers_conda(void *context, const struct rpc_message *request, struct rpc_line *line,
                         struct error *err)
{
    (void)request;
    const struct routes *routes = context;
    bool offers = registry_route_offers_conda(routes->registries);
    return rpc_answer(line, &(struct rpc_message){.numbers = {offers}}, err);
}

static bool count_submodule(struct routes *routes, struct error *err)
{
    LOCKED(&routes->lock);
    return ++routes->submodule_count <= MAX_SUBMODULES ||
           error_set(err, ERR_INVALID, "there are too many submodules");
}

/* Under the lock, so that none is added with a password once they are forgotten. */
static char *add_remote(struct routes *routes, struct git_remote *remote, const char *login_url)
{
    LOCKED(&routes->lock);
    for (size_t i = 0; i < routes->login_count && login_url != NULL; i++) {
        const struct submodule_login *login = &routes->logins[i];
        if (strcmp(login->url, login_url) == 0)
            git_remote_set_credentials(remote, login->user, login->password);
    }
    return git_route_add_remote(routes->git, remote);
}

static bool add_submodule(void *context, const struct rpc_message *request, struct rpc_line *line,
                          struct error *err)
{
    struct routes *routes = context;
    const char *text = request->texts[0];
    AUTO_URL url = {0};
    AUTO_BUF path = BUF_INIT(EGRESS_HEAD_MAX);
    if (!count_submodule(routes, err) || !url_parse(text, &url, err))
        return false;
    if (url.userinfo != NULL || url.query != NULL || !url_path_decode(span_of(url.path), &path))
        return error_set(err, ERR_INVALID, "its URL is not a plain one");

    AUTO_FREE char *plain = url_to_string(&url);
    bool is_on_own_server = span_is(span_of(git_route_origin(routes->git)), url.origin);
    struct git_remote *remote = NULL;
    if (is_on_own_server)
        remote = git_remote_new(plain, url.origin, routes->git_upstream);
    else if (!public_route_remote(routes->public, url.origin, span_of(url.path), &remote, err))
        return false;
    bool logs_in = is_on_own_server && request->numbers[0] != 0;
    AUTO_FREE char *for_guest = add_remote(routes, remote, logs_in ? text : NULL);
    return rpc_answer(line, &(struct rpc_message){.texts = {for_guest}}, err);
}

static bool add_local_submodule(void *context, const struct rpc_message *request,
                                struct rpc_line *line, struct error *err)
{
    struct routes *routes = context;
    AUTO_FREE char *for_guest = NULL;
    return count_submodule(routes, err) &&
           git_route_add_local(routes->git, request->texts[0], &for_guest, err) &&
           rpc_answer(line, &(struct rpc_message){.texts = {for_guest}}, err);
}

static bool add_lfs_object(void *context, const struct rpc_message *request, struct rpc_line *line,
                           struct error *err)
{
    (void)line;
    const struct routes *routes = context;
    struct span oid = span_of(request->texts[0]);
    struct lfs_object object = {.size = (uint64_t)request->numbers[0]};

    /* In a local repository it becomes a path. */
    if (oid.len != sizeof object.oid - 1 || !text_is_git_id(oid))
        return error_set(err, ERR_REFUSED, "that is not the id of an LFS object");
    memcpy(object.oid, oid.data, oid.len);
    git_route_add_lfs_object(routes->git, &object);
    return true;
}

static bool tell_git_failure(void *context, const struct rpc_message *request,
                             struct rpc_line *line, struct error *err)
{
    (void)request;
    const struct routes *routes = context;
    AUTO_FREE char *failure = git_route_failure(routes->git);
    return rpc_answer(line, &(struct rpc_message){.texts = {failure}}, err);
}

static bool close_git(void *context, const struct rpc_message *request, struct rpc_line *line,
                      struct error *err)
{
    (void)request, (void)line, (void)err;
    struct routes *routes = context;
    forget_logins(routes);
    git_route_close(routes->git);
    upstream_close_idle(routes->git_upstream);
    return true;
}

static const struct rpc_rule rules[] = {
    [ROUTES_SERVE_GIT] = {.handle = serve, .max_bytes = EGRESS_HEAD_MAX, .fds = 1},
    [ROUTES_SERVE_SETUP] = {.handle = serve, .max_bytes = EGRESS_HEAD_MAX, .fds = 1},
    [ROUTES_ASK_AGAIN] = {.handle = serve, .max_bytes = EGRESS_HEAD_MAX},
    [ROUTES_NAME_REPOSITORY] = {.handle = name_repository, .max_bytes = EGRESS_HEAD_MAX},
    [ROUTES_HAS_HOST] = {.handle = has_host, .texts = 1},
    [ROUTES_ENV] = {.handle = tell_env},
    [ROUTES_OFFERS_CONDA] = {.handle = offers_conda},
    [ROUTES_ADD_SUBMODULE] = {.handle = add_submodule, .texts = 1},
    [ROUTES_ADD_LOCAL_SUBMODULE] = {.handle = add_local_submodule, .texts = 1},
    [ROUTES_ADD_LFS_OBJECT] = {.handle = add_lfs_object, .texts = 1},
    [ROUTES_GIT_FAILURE] = {.handle = tell_git_failure},
    [ROUTES_CLOSE_GIT] = {.handle = close_git},
};

const struct rpc_table routes_requests = {rules, ARRAY_LEN(rules)};
