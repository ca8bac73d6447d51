#include "app/gateway/policy.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "app/gateway/path.h"
#include "base/thread.h"
#include "base/url.h"
#include "sandbox/egress.h"

#define SHOWN_URL "%.300s"

/* A guest's tools are not reconfigured for a mirror. They ask for the registry
 * that they always ask for, and lock files name, and get the mirror's answer. */
struct alias {
    char *usual;
    enum ecosystem ecosystem;
};

struct policy {
    const struct gateway_config *config;
    char *upstreams[ECO_COUNT];
    struct alias *aliases;
    size_t alias_count;

    pthread_mutex_t lock;
    struct strlist public; /* prefixes */
};

static const char *either(const char *first, const char *second)
{
    return first != NULL ? first : second;
}

static void adopt(struct policy *policy, enum manager manager, const char *usual,
                  const char *configured)
{
    enum ecosystem ecosystem = manager_ecosystem(manager);
    const char *reported = either(configured, usual);
    if (reported == NULL || policy->config->upstreams[ecosystem].off)
        return;
    if (manager == MANAGER_GO_SUMS) {
        policy_allow(policy, either(usual, configured));
        return;
    }
    if (policy->upstreams[ecosystem] == NULL)
        policy->upstreams[ecosystem] = xstrdup(reported);
    if (usual != NULL && strcmp(usual, policy->upstreams[ecosystem]) != 0)
        *ARRAY_PUSH(policy->aliases, policy->alias_count) =
            (struct alias){xstrdup(usual), ecosystem};
}

struct policy *policy_new(const struct gateway_config *config,
                          const struct manager_answers *answers)
{
    struct policy *policy = xcalloc(1, sizeof *policy);
    policy->config = config;
    pthread_mutex_init(&policy->lock, NULL);
    for (size_t i = 0; i < ECO_COUNT; i++) {
        if (config->upstreams[i].prefix != NULL)
            policy->upstreams[i] = xstrdup(config->upstreams[i].prefix);
    }
    for (enum manager i = 0; i < MANAGER_COUNT; i++)
        adopt(policy, i, answers->usual[i], answers->configured[i]);
    for (size_t i = 0; i < ECO_COUNT; i++) {
        if (policy->upstreams[i] != NULL)
            policy_allow(policy, policy->upstreams[i]);
    }
    for (size_t i = 0; i < config->allowed.len; i++)
        policy_allow(policy, config->allowed.items[i]);
    return policy;
}

void policy_free(struct policy *policy)
{
    if (policy == NULL)
        return;
    for (size_t i = 0; i < ECO_COUNT; i++)
        free(policy->upstreams[i]);
    for (size_t i = 0; i < policy->alias_count; i++)
        free(policy->aliases[i].usual);
    free(policy->aliases);
    strlist_release(&policy->public);
    pthread_mutex_destroy(&policy->lock);
    free(policy);
}

const char *policy_upstream(const struct policy *policy, enum ecosystem ecosystem)
{
    return policy->upstreams[ecosystem];
}

void policy_allow(struct policy *policy, const char *prefix)
{
    LOCKED(&policy->lock);
    if (!strlist_has(&policy->public, prefix))
        strlist_add(&policy->public, prefix);
}

void grant_release(struct grant *grant)
{
    free(grant->url);
    *grant = (struct grant){0};
}

static bool is_public(struct policy *policy, const char *url)
{
    LOCKED(&policy->lock);
    for (size_t i = 0; i < policy->public.len; i++) {
        if (path_is_under(url, policy->public.items[i]))
            return true;
    }
    return false;
}

static char *at_upstream(const struct policy *policy, const char *url)
{
    for (size_t i = 0; i < policy->alias_count; i++) {
        const struct alias *alias = &policy->aliases[i];
        const char *upstream = policy->upstreams[alias->ecosystem];
        if (path_is_under(url, alias->usual) && !path_is_under(url, upstream))
            return xasprintf("%s%s", upstream, url + strlen(alias->usual));
    }
    return xstrdup(url);
}

/* A query could turn a download into a search, or any other call of the registry's API. */
static bool is_listed_package(const struct private_registry *registry, const char *url)
{
    AUTO_BUF path = BUF_INIT(EGRESS_HEAD_MAX);
    if (!path_decode(span_of(url + strlen(registry->prefix)), &path))
        return false;
    for (size_t i = 0; i < registry->packages.len; i++) {
        if (span_starts(span_of(buf_str(&path) + 1), registry->packages.items[i]))
            return true;
    }
    return false;
}

static bool authorize(struct policy *policy, const char *url, const char **authorization,
                      struct error *refusal)
{
    const struct private_registry *closed = NULL;
    for (size_t i = 0; i < policy->config->private_count; i++) {
        const struct private_registry *registry = &policy->config->privates[i];
        if (!path_is_under(url, registry->prefix))
            continue;
        if (registry->authorization != NULL && is_listed_package(registry, url)) {
            *authorization = registry->authorization;
            return true;
        }
        closed = registry;
    }
    if (is_public(policy, url))
        return true;

    /* Without the query, which may hold a signature. */
    AUTO_FREE char *shown = xstrndup(url, strcspn(url, "?"));
    if (closed == NULL)
        return error_set(refusal, ERR_REFUSED,
                         SHOWN_URL " is outside the allowed registries; the operator can add a "
                                   "prefix of it to " ALLOW_SETTING,
                         shown);
    if (closed->denial != NULL)
        return error_set(refusal, ERR_REFUSED, SHOWN_URL " is in a private registry, and %s", shown,
                         closed->denial);
    return error_set(refusal, ERR_REFUSED, SHOWN_URL " is not among GLOVEBOX_%s_PACKAGES", shown,
                     closed->setting);
}

static bool is_plain_query(const char *query)
{
    for (; *query != '\0'; query++) {
        if (*query <= ' ' || *query > '~' || *query == '#')
            return false;
    }
    return true;
}

bool policy_judge(struct policy *policy, const char *origin, const char *target, struct grant *out,
                  struct error *refusal)
{
    size_t path_len = strcspn(target, "?");
    AUTO_BUF path = BUF_INIT(EGRESS_HEAD_MAX);
    if (!path_decode(span_bytes(target, path_len), &path) || !is_plain_query(target + path_len))
        return error_set(refusal, ERR_INVALID, "the path could lead out of the registry");

    AUTO_FREE char *asked = xasprintf("%s%s", origin, target);
    AUTO_FREE char *url = at_upstream(policy, asked);
    const char *authorization = NULL;
    if (!authorize(policy, url, &authorization, refusal))
        return false;
    const char *pypi = policy->upstreams[ECO_PYPI];
    bool package_file = path_is_package_file(buf_span(&path));
    *out = (struct grant){.authorization = authorization,
                          .package_file = package_file && target[path_len] == '\0',
                          .pypi_page = !package_file && pypi != NULL && path_is_under(url, pypi),
                          .renamed = strcmp(url, asked) != 0};
    out->url = TAKE(url);
    return true;
}

/* Every prefix that a guest may ask for. */
static void list_prefixes(struct policy *policy, struct strlist *out)
{
    for (size_t i = 0; i < policy->alias_count; i++)
        strlist_add(out, policy->aliases[i].usual);
    for (size_t i = 0; i < policy->config->private_count; i++) {
        if (policy->config->privates[i].authorization != NULL)
            strlist_add(out, policy->config->privates[i].prefix);
    }
    LOCKED(&policy->lock);
    for (size_t i = 0; i < policy->public.len; i++)
        strlist_add(out, policy->public.items[i]);
}

bool policy_has_host(struct policy *policy, const char *host)
{
    AUTO_STRLIST prefixes = {0};
    list_prefixes(policy, &prefixes);
    for (size_t i = 0; i < prefixes.len; i++) {
        struct error err = {0};
        AUTO_URL url = {0};
        if (url_parse(prefixes.items[i], &url, &err) && strcmp(url.host, host) == 0)
            return true;
    }
    return false;
}

/* The guest's name server leads to the proxy, but only by a name and on the usual ports. */
static bool needs_proxy(const struct url *url)
{
    struct in_addr address;
    return (url->port != 80 && url->port != 443) || url_is_loopback(url) || url->host[0] == '[' ||
           inet_pton(AF_INET, url->host, &address) == 1;
}

void policy_add_proxy_env(struct policy *policy, struct strlist *env)
{
    static const char *const names[] = {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"};
    AUTO_STRLIST prefixes = {0};
    list_prefixes(policy, &prefixes);
    bool needed = false;
    bool for_loopback = false;
    for (size_t i = 0; i < prefixes.len; i++) {
        struct error err = {0};
        AUTO_URL url = {0};
        if (url_parse(prefixes.items[i], &url, &err)) {
            needed = needed || needs_proxy(&url);
            for_loopback = for_loopback || url_is_loopback(&url);
        }
    }
    for (size_t i = 0; needed && i < ARRAY_LEN(names); i++)
        strlist_addf(env, "%s=http://" EGRESS_ADDRESS ":%d", names[i], EGRESS_PROXY_PORT);
    if (needed && !for_loopback)
        strlist_add_all(env, "no_proxy=localhost,127.0.0.1,::1", "NO_PROXY=localhost,127.0.0.1,::1",
                        NULL);
}
