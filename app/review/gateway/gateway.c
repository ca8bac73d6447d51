#include "app/review/gateway/gateway.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "app/review/gateway/internal.h"
#include "app/review/gateway/url_path.h"
#include "base/thread.h"

bool gateway_check_settings(const struct settings *settings, struct error *err)
{
    return gateway_config_check(settings, err);
}

bool gateway_new(const struct settings *settings, const struct gateway_options *options,
                 struct gateway **out, struct error *err)
{
    const char *data_dir = NULL;
    AUTO(gateway_config) config = NULL;
    if (!gateway_config_read(settings, options->repository, options->trusted, &config, err) ||
        !settings_data_dir(settings, &data_dir, err))
        return false;
    AUTO_FREE char *folder = xasprintf("%s/gateway", data_dir);

    AUTO(gateway) gateway = xcalloc(1, sizeof *gateway);
    pthread_mutex_init(&gateway->lock, NULL);
    pthread_cond_init(&gateway->visit_ended, NULL);
    gateway->upstream = upstream_new(settings_http(settings));
    gateway->cache.folder = xasprintf("%s/cache", folder);
    gateway->cache.limit_bytes = config->cache_bytes;
    gateway->registries = registry_route_new(config, folder, gateway->upstream, &gateway->cache);
    gateway->public = public_route_new(config, gateway->upstream, &gateway->cache);
    gateway->config = TAKE(config);
    if (!git_route_new(options, folder, gateway->upstream, &gateway->cache, &gateway->git, err))
        return false;
    *out = TAKE(gateway);
    return true;
}

void gateway_free(struct gateway *gateway)
{
    if (gateway == NULL)
        return;
    git_route_free(gateway->git);
    registry_route_free(gateway->registries);
    public_route_free(gateway->public);
    upstream_free(gateway->upstream);
    gateway_config_free(gateway->config);
    free(gateway->cache.folder);
    pthread_mutex_destroy(&gateway->lock);
    pthread_cond_destroy(&gateway->visit_ended);
    free(gateway);
}

void gateway_set_git_credentials(struct gateway *gateway, const char *user, const char *password)
{
    git_route_set_credentials(gateway->git, user, password);
}

bool gateway_add_submodule(struct gateway *gateway, const char *text, const char *user,
                           const char *password, char **out, struct error *err)
{
    AUTO_URL url = {0};
    AUTO_BUF path = BUF_INIT(EGRESS_HEAD_MAX);
    if (!url_parse(text, &url, err))
        return false;
    if (url.userinfo != NULL || url.query != NULL || !url_path_decode(span_of(url.path), &path))
        return error_set(err, ERR_INVALID, "its URL is not a plain one");

    struct git_remote *remote = NULL;
    if (span_is(span_of(git_route_origin(gateway->git)), url.origin)) {
        AUTO_FREE char *plain = url_to_string(&url);
        remote = git_remote_new(plain, url.origin, gateway->upstream);
        git_remote_set_credentials(remote, user, password);
    } else if (!public_route_remote(gateway->public, url.origin, span_of(url.path), &remote, err)) {
        return false;
    }
    *out = git_route_add_remote(gateway->git, remote);
    return true;
}

bool gateway_add_local_submodule(struct gateway *gateway, const char *module, char **out,
                                 struct error *err)
{
    return git_route_add_local(gateway->git, module, out, err);
}

void gateway_add_lfs_object(struct gateway *gateway, const struct lfs_object *object)
{
    git_route_add_lfs_object(gateway->git, object);
}

char *gateway_git_failure(struct gateway *gateway)
{
    return git_route_failure(gateway->git);
}

void gateway_close_git(struct gateway *gateway)
{
    git_route_close(gateway->git);
    upstream_close_idle(gateway->upstream);
    LOCKED(&gateway->lock);
    struct visit *visit;
    LIST_FOREACH(visit, &gateway->visits, link)
    {
        if (visit->route == GATEWAY_GIT)
            shutdown(visit->fd, SHUT_RDWR);
    }
}

bool gateway_find_registries(struct gateway *gateway, struct snapshot *template,
                             const struct vm_options *options, struct error *err)
{
    return registry_route_find(gateway->registries, template, options, err);
}

bool gateway_offers_conda(const struct gateway *gateway)
{
    return registry_route_offers_conda(gateway->registries);
}

bool gateway_find_conda(struct gateway *gateway, struct snapshot *template,
                        const struct vm_options *options, struct error *err)
{
    if (!gateway_find_registries(gateway, template, options, err))
        return false;
    struct gateway_session *session = gateway_session_new(gateway);
    struct vm_options online = *options;
    online.gateway = gateway_session_hook(session);
    gateway_session_open(session, GATEWAY_REGISTRIES);
    AUTO_STRLIST env = {0};
    gateway_guest_env(gateway, &env);
    gateway_session_env(session, &env);
    bool found = registry_route_find_conda(gateway->registries, template, &online,
                                           strlist_vector(&env), err);
    gateway_session_open(session, GATEWAY_CLOSED);
    struct outage outage = gateway_session_outage(session);
    gateway_session_free(session);
    if (!found && outage_happened(&outage))
        return error_set(err, ERR_UNAVAILABLE, "%s", outage.cause);
    return found;
}

void gateway_guest_env(struct gateway *gateway, struct strlist *env)
{
    (void)gateway;
    /* Calls that package managers make unasked would be refused, and read as egress. */
    strlist_add_all(env, "npm_config_audit=false", "npm_config_fund=false",
                    "npm_config_update_notifier=false", "YARN_ENABLE_TELEMETRY=0",
                    "PIP_DISABLE_PIP_VERSION_CHECK=1", NULL);
}
