#include "app/review/gateway/registry_route.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "app/review/gateway/conda.h"
#include "app/review/gateway/download.h"
#include "app/review/gateway/download_hosts.h"
#include "base/thread.h"

struct registry_route {
    const struct gateway_config *config;
    struct upstream *upstream;
    char *answers_folder;
    struct cache *cache;

    struct allowlist *by_settings;
    struct allowlist *_Atomic complete;   /* NULL until the package managers were asked */
    struct allowlist *_Atomic with_conda; /* NULL until a plan needed it */
    struct manager_answers answers;

    pthread_mutex_t learning; /* held while asking them, or a registry */
    bool knows_download_hosts[ECO_COUNT];
};

struct registry_route *registry_route_new(const struct gateway_config *config, const char *folder,
                                          struct upstream *upstream, struct cache *cache)
{
    struct registry_route *route = xcalloc(1, sizeof *route);
    route->config = config;
    route->upstream = upstream;
    route->answers_folder = xasprintf("%s/registries", folder);
    route->cache = cache;
    route->by_settings = allowlist_new(config, &(struct manager_answers){0});
    pthread_mutex_init(&route->learning, NULL);
    return route;
}

void registry_route_free(struct registry_route *route)
{
    if (route == NULL)
        return;
    allowlist_free(route->with_conda);
    manager_answers_release(&route->answers);
    allowlist_free(route->complete);
    allowlist_free(route->by_settings);
    free(route->answers_folder);
    pthread_mutex_destroy(&route->learning);
    free(route);
}

bool registry_route_find(struct registry_route *route, struct snapshot *template,
                         const struct vm_options *options, struct error *err)
{
    LOCKED(&route->learning);
    if (!route->config->registries || route->complete != NULL)
        return true;
    manager_answers_release(&route->answers);
    if (!managers_ask(route->answers_folder, template, options, &route->answers, err))
        return false;
    route->complete = allowlist_new(route->config, &route->answers);
    for (size_t i = 0; i < ECO_COUNT; i++)
        route->knows_download_hosts[i] = false;
    return true;
}

bool registry_route_offers_conda(const struct registry_route *route)
{
    const struct gateway_config *config = route->config;
    return config->registries && !config->upstreams[ECO_CONDA].off &&
           !config->upstreams[ECO_PYPI].off;
}

bool registry_route_find_conda(struct registry_route *route, struct snapshot *template,
                               const struct vm_options *options, const char *const *env,
                               struct error *err)
{
    if (route->with_conda != NULL)
        return true;
    /* Not under the lock, which that VM's own downloads take. */
    if (!conda_find(route->answers_folder, template, options, env, &route->answers.conda, err))
        return false;
    LOCKED(&route->learning);
    route->with_conda = allowlist_new(route->config, &route->answers);
    for (size_t i = 0; i < ECO_COUNT; i++)
        route->knows_download_hosts[i] = false;
    return true;
}

static struct allowlist *allowlist_of(struct registry_route *route)
{
    if (route->with_conda != NULL)
        return route->with_conda;
    struct allowlist *complete = route->complete;
    return complete != NULL ? complete : route->by_settings;
}

/* These tools bring their own list of authorities. A list of one is also far
 * quicker to load than the system's. */
static void add_trust_env(struct strlist *env)
{
    static const char *const names[] = {"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT",
                                        "REQUESTS_CA_BUNDLE", "CARGO_HTTP_CAINFO"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        strlist_addf(env, "%s=" EGRESS_CA_PEM, names[i]);
}

void registry_route_env(struct registry_route *route, struct strlist *env)
{
    add_trust_env(env);
    struct allowlist *allowlist = allowlist_of(route);
    AUTO_BUF java = BUF_INIT(KIB);
    buf_add_str(&java, "JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=" EGRESS_CA_JKS);
    if (route->config->registries)
        allowlist_add_proxy_env(allowlist, env, &java);
    strlist_add(env, buf_str(&java));
    /* Corepack would otherwise take Yarn from Yarn's own site. */
    if (route->config->registries && allowlist_upstream(allowlist, ECO_NPM) != NULL)
        strlist_addf(env, "COREPACK_NPM_REGISTRY=%s", allowlist_upstream(allowlist, ECO_NPM));
}

bool registry_route_has_host(struct registry_route *route, const char *host)
{
    return route->config->registries && allowlist_has_host(allowlist_of(route), host);
}

/* A registry is asked only once a guest seems to want one of its files. False if
 * there is nothing to learn, or it could not be asked, which is added to the refusal. */
static bool learn_download_hosts(struct registry_route *route, struct exchange *x,
                                 struct error *refusal)
{
    enum ecosystem ecosystem = ECO_COUNT;
    if (refusal->kind != ERR_REFUSED || !download_hosts_guess(x->target, &ecosystem))
        return false;
    LOCKED(&route->learning);
    struct error err = {0};
    if (!route->knows_download_hosts[ecosystem] &&
        !download_hosts_learn(allowlist_of(route), ecosystem, route->upstream, x, &err)) {
        AUTO_FREE char *reason = xstrdup(refusal->message);
        return error_set(refusal, ERR_REFUSED,
                         "%s (the registry did not say where it keeps its files: %s)", reason,
                         err.message);
    }
    route->knows_download_hosts[ecosystem] = true;
    return true;
}

static bool try_download(struct registry_route *route, struct exchange *x, struct error *refusal)
{
    struct downloader downloader = {allowlist_of(route), route->upstream, route->cache};
    AUTO_GRANT grant = {0};
    return allowlist_judge(downloader.allowlist, x->origin, x->target, &grant, refusal) &&
           download(&downloader, &grant, x, refusal);
}

bool registry_route_serve(struct registry_route *route, struct exchange *x, struct error *refusal)
{
    if (!route->config->registries)
        return error_set(refusal, ERR_REFUSED,
                         "the operator has turned downloads off with GLOVEBOX_GATEWAY_REGISTRIES");
    if (!exchange_is(x, "GET") && !exchange_is(x, "HEAD"))
        return error_set(refusal, ERR_INVALID, "only GET and HEAD requests leave the sandbox");
    return try_download(route, x, refusal) ||
           (learn_download_hosts(route, x, refusal) && try_download(route, x, refusal));
}
