#include "app/review/gateway/gateway.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "app/review/gateway/internal.h"
#include "base/io.h"
#include "base/log.h"
#include "base/thread.h"

bool gateway_check_settings(const struct settings *settings, struct error *err)
{
    return gateway_config_check(settings, err);
}

struct gateway *gateway_connect(int link)
{
    struct gateway *gateway = xcalloc(1, sizeof *gateway);
    *gateway = (struct gateway){.link = link,
                                .served_link = -1,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .visit_ended = PTHREAD_COND_INITIALIZER};
    return gateway;
}

bool gateway_new(const struct settings *settings, const struct gateway_options *options,
                 struct gateway **out, struct error *err)
{
    AUTO(gateway) gateway = gateway_connect(-1);
    if (!routes_new(settings, options, &gateway->routes, err) ||
        !io_socketpair(&gateway->link, &gateway->served_link, err) ||
        !gateway_serve(gateway, gateway->served_link, NULL, &gateway->server, err))
        return false;
    *out = TAKE(gateway);
    return true;
}

bool gateway_serve(struct gateway *gateway, int link, void (*on_breach)(const struct error *breach),
                   struct rpc_server **out, struct error *err)
{
    return rpc_server_start(link, &routes_requests, gateway->routes, on_breach, out, err);
}

void gateway_free(struct gateway *gateway)
{
    if (gateway == NULL)
        return;
    rpc_server_free(gateway->server);
    if (gateway->routes != NULL)
        fd_close(&gateway->link);
    fd_close(&gateway->served_link);
    routes_free(gateway->routes);
    pthread_mutex_destroy(&gateway->lock);
    pthread_cond_destroy(&gateway->visit_ended);
    free(gateway);
}

void gateway_ask(const struct gateway *gateway, const struct rpc_message *request,
                 struct rpc_message *answer)
{
    struct error err = {0};
    if (rpc_ask(gateway->link, request, answer, &err))
        return;
    log_error("gateway: %s", err.message);
    if (answer != NULL)
        rpc_release(answer);
}

void gateway_set_git_credentials(struct gateway *gateway, const char *user, const char *password)
{
    git_route_set_credentials(gateway->routes->git, user, password);
}

void gateway_set_submodule_credentials(struct gateway *gateway, const char *url, const char *user,
                                       const char *password)
{
    routes_add_login(gateway->routes, url, user, password);
}

static bool ask_for_url(const struct gateway *gateway, const struct rpc_message *request,
                        char **out, struct error *err)
{
    AUTO_RPC answer = {0};
    if (!rpc_ask(gateway->link, request, &answer, err))
        return false;
    *out = xstrdup(answer.texts[0]);
    return true;
}

bool gateway_add_submodule(struct gateway *gateway, const char *url, bool with_credentials,
                           char **out, struct error *err)
{
    const struct rpc_message request = {
        .type = ROUTES_ADD_SUBMODULE, .numbers = {with_credentials}, .texts = {url}};
    return ask_for_url(gateway, &request, out, err);
}

bool gateway_add_local_submodule(struct gateway *gateway, const char *module, char **out,
                                 struct error *err)
{
    const struct rpc_message request = {.type = ROUTES_ADD_LOCAL_SUBMODULE, .texts = {module}};
    return ask_for_url(gateway, &request, out, err);
}

void gateway_add_lfs_object(struct gateway *gateway, const struct lfs_object *object)
{
    const struct rpc_message request = {.type = ROUTES_ADD_LFS_OBJECT,
                                        .numbers = {(int64_t)MIN_OF(object->size, INT64_MAX)},
                                        .texts = {object->oid}};
    gateway_ask(gateway, &request, NULL);
}

char *gateway_git_failure(struct gateway *gateway)
{
    AUTO_RPC answer = {0};
    gateway_ask(gateway, &(struct rpc_message){.type = ROUTES_GIT_FAILURE}, &answer);
    return answer.texts[0] == NULL ? NULL : xstrdup(answer.texts[0]);
}

void gateway_close_git(struct gateway *gateway)
{
    gateway_ask(gateway, &(struct rpc_message){.type = ROUTES_CLOSE_GIT}, NULL);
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
    return registry_route_find(gateway->routes->registries, template, options, err);
}

bool gateway_offers_conda(const struct gateway *gateway)
{
    AUTO_RPC answer = {0};
    gateway_ask(gateway, &(struct rpc_message){.type = ROUTES_OFFERS_CONDA}, &answer);
    return answer.numbers[0] != 0;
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
    bool found = registry_route_find_conda(gateway->routes->registries, template, &online,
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
