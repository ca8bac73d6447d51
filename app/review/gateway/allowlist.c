#include "app/review/gateway/allowlist.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/gateway/known.h"
#include "app/review/gateway/url_path.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/url.h"
#include "sandbox/wire/egress.h"

#define SHOWN_URL "%.300s"

/* A guest's tools are not reconfigured for a mirror. They ask for the registry
 * that they always ask for, and lock files name, and get the mirror's answer. */
struct alias {
    char *usual;
    enum ecosystem ecosystem;
};

struct allowlist {
    const struct gateway_config *config;
    char *upstreams[ECO_COUNT];
    struct alias *aliases;
    size_t alias_count;
    char *usual_pypi_api, *pypi_api; /* NULL if there is none */

    pthread_mutex_t lock;
    struct strlist public; /* prefixes */
};

static const char *either(const char *first, const char *second)
{
    return first != NULL ? first : second;
}

static void adopt(struct allowlist *allowlist, enum ecosystem ecosystem, const char *usual,
                  const char *configured)
{
    const char *reported = either(configured, usual);
    if (reported == NULL || allowlist->config->upstreams[ecosystem].off)
        return;
    if (allowlist->upstreams[ecosystem] == NULL)
        allowlist->upstreams[ecosystem] = xstrdup(reported);
    if (usual != NULL && strcmp(usual, allowlist->upstreams[ecosystem]) != 0)
        *ARRAY_PUSH(allowlist->aliases, allowlist->alias_count) =
            (struct alias){xstrdup(usual), ecosystem};
}

/* Poetry asks for each release's JSON, which is beside an index's pages. */
static char *api_beside(const char *index)
{
    struct span folder = span_of(index);
    if (!span_ends(folder, "/simple"))
        return NULL;
    return xasprintf("%.*spypi", (int)(folder.len - strlen("simple")), folder.data);
}

struct allowlist *allowlist_new(const struct gateway_config *config,
                                const struct manager_answers *answers)
{
    struct allowlist *allowlist = xcalloc(1, sizeof *allowlist);
    allowlist->config = config;
    pthread_mutex_init(&allowlist->lock, NULL);
    for (size_t i = 0; i < ECO_COUNT; i++) {
        if (config->upstreams[i].prefix != NULL)
            allowlist->upstreams[i] = xstrdup(config->upstreams[i].prefix);
    }
    for (enum manager i = 0; i < MANAGER_COUNT; i++) {
        const char *reported = either(answers->usual[i], answers->configured[i]);
        if (i != MANAGER_GO_SUMS)
            adopt(allowlist, manager_ecosystem(i), answers->usual[i], answers->configured[i]);
        else if (reported != NULL && !config->upstreams[ECO_GO].off)
            allowlist_allow(allowlist, reported);
    }
    adopt(allowlist, ECO_CONDA, answers->conda, NULL);
    for (const struct known_registry *known = known_registries; known->usual != NULL; known++)
        adopt(allowlist, known->ecosystem, known->usual, NULL);
    allowlist->usual_pypi_api = api_beside(answers->usual[MANAGER_PIP]);
    allowlist->pypi_api = api_beside(allowlist->upstreams[ECO_PYPI]);
    for (size_t i = 0; i < ECO_COUNT; i++) {
        if (allowlist->upstreams[i] != NULL)
            allowlist_allow(allowlist, allowlist->upstreams[i]);
    }
    for (size_t i = 0; i < config->allowed.len; i++)
        allowlist_allow(allowlist, config->allowed.items[i]);
    return allowlist;
}

void allowlist_free(struct allowlist *allowlist)
{
    if (allowlist == NULL)
        return;
    for (size_t i = 0; i < ECO_COUNT; i++)
        free(allowlist->upstreams[i]);
    for (size_t i = 0; i < allowlist->alias_count; i++)
        free(allowlist->aliases[i].usual);
    free(allowlist->aliases);
    free(allowlist->usual_pypi_api);
    free(allowlist->pypi_api);
    strlist_release(&allowlist->public);
    pthread_mutex_destroy(&allowlist->lock);
    free(allowlist);
}

const char *allowlist_upstream(const struct allowlist *allowlist, enum ecosystem ecosystem)
{
    return allowlist->upstreams[ecosystem];
}

void allowlist_allow(struct allowlist *allowlist, const char *prefix)
{
    LOCKED(&allowlist->lock);
    if (!strlist_has(&allowlist->public, prefix))
        strlist_add(&allowlist->public, prefix);
}

void grant_release(struct grant *grant)
{
    free(grant->url);
    *grant = (struct grant){0};
}

static bool is_public(struct allowlist *allowlist, const char *url)
{
    LOCKED(&allowlist->lock);
    for (size_t i = 0; i < allowlist->public.len; i++) {
        if (url_path_is_under(url, allowlist->public.items[i]))
            return true;
    }
    return false;
}

/* Only NAME/json and NAME/VERSION/json: a mirror may keep other things in that folder. */
static bool is_in_pypi_api(const char *url, const char *api)
{
    if (api == NULL || !url_path_is_under(url, api))
        return false;
    struct span rest = span_of(url + strlen(api));
    struct span part = {0};
    if (!span_skip(&rest, "/"))
        return false;
    for (int parts = 0; parts < 2; parts++) {
        if (!span_take_field(&rest, '/', &part) || !text_is_name(part, "._-+!"))
            return false;
        if (span_is(rest, "json"))
            return true;
    }
    return false;
}

static char *at_upstream(struct allowlist *allowlist, const char *url)
{
    if (allowlist->pypi_api != NULL && is_in_pypi_api(url, allowlist->usual_pypi_api) &&
        !is_public(allowlist, url))
        return xasprintf("%s%s", allowlist->pypi_api, url + strlen(allowlist->usual_pypi_api));
    for (size_t i = 0; i < allowlist->alias_count; i++) {
        const struct alias *alias = &allowlist->aliases[i];
        const char *upstream = allowlist->upstreams[alias->ecosystem];
        if (url_path_is_under(url, alias->usual) && !url_path_is_under(url, upstream))
            return xasprintf("%s%s", upstream, url + strlen(alias->usual));
    }
    return xstrdup(url);
}

/* A query could turn a download into a search, or any other call of the registry's API. */
static bool is_listed_package(const struct private_registry *registry, const char *url)
{
    AUTO_BUF path = BUF_INIT(EGRESS_HEAD_MAX);
    if (!url_path_decode(span_of(url + strlen(registry->prefix)), &path))
        return false;
    for (size_t i = 0; i < registry->packages.len; i++) {
        if (span_starts(span_of(buf_str(&path) + 1), registry->packages.items[i]))
            return true;
    }
    return false;
}

static bool authorize(struct allowlist *allowlist, const char *url, struct grant *grant,
                      struct error *refusal)
{
    const struct private_registry *closed = NULL;
    for (size_t i = 0; i < allowlist->config->private_count; i++) {
        const struct private_registry *registry = &allowlist->config->privates[i];
        if (!url_path_is_under(url, registry->prefix))
            continue;
        closed = registry;
        if (!is_listed_package(registry, url))
            continue;
        grant->authorization = registry->authorization;
        grant->denial = registry->denial;
        if (grant->authorization != NULL)
            return true;
    }
    if (is_public(allowlist, url) || is_in_pypi_api(url, allowlist->pypi_api))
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

/* The operator's own prefixes may lead to any kind of server. */
static bool is_in_registry(const struct gateway_config *config, const char *url)
{
    for (size_t i = 0; i < config->allowed.len; i++) {
        if (url_path_is_under(url, config->allowed.items[i]))
            return false;
    }
    return true;
}

static bool is_plain_query(const char *query)
{
    for (; *query != '\0'; query++) {
        if (*query <= ' ' || *query > '~' || *query == '#')
            return false;
    }
    return true;
}

static bool read_path(const char *target, struct buf *path, struct error *refusal)
{
    size_t len = strcspn(target, "?");
    if (!url_path_decode(span_bytes(target, len), path) || !is_plain_query(target + len))
        return error_set(refusal, ERR_INVALID, "the path could lead out of the registry");
    return true;
}

bool allowlist_judge(struct allowlist *allowlist, const char *origin, const char *target,
                     struct grant *out, struct error *refusal)
{
    AUTO_BUF path = BUF_INIT(EGRESS_HEAD_MAX);
    if (!read_path(target, &path, refusal))
        return false;

    AUTO_FREE char *asked = xasprintf("%s%s", origin, target);
    AUTO_FREE char *url = at_upstream(allowlist, asked);
    struct grant grant = {0};
    if (!authorize(allowlist, url, &grant, refusal))
        return false;
    const char *pypi = allowlist->upstreams[ECO_PYPI];
    bool file = url_path_is_package_file(buf_span(&path), is_in_registry(allowlist->config, url));
    grant.package_file = file && strchr(target, '?') == NULL;
    grant.pypi_page = !file && pypi != NULL && url_path_is_under(url, pypi);
    grant.renamed = strcmp(url, asked) != 0;
    grant.url = TAKE(url);
    *out = grant;
    return true;
}

static bool is_storage_for(const struct allowlist *allowlist, const char *asked, const char *url)
{
    for (const struct known_registry *known = known_registries; known->usual != NULL; known++) {
        const char *upstream = allowlist->upstreams[known->ecosystem];
        if (known->storage == NULL || upstream == NULL || !url_path_is_under(asked, upstream))
            continue;
        for (const char *const *prefix = known->storage; *prefix != NULL; prefix++) {
            if (url_path_is_under(url, *prefix))
                return true;
        }
    }
    return false;
}

bool allowlist_judge_redirect(struct allowlist *allowlist, const struct grant *asked,
                              const char *origin, const char *target, struct grant *out,
                              struct error *refusal)
{
    AUTO_FREE char *url = xasprintf("%s%s", origin, target);
    if (!is_storage_for(allowlist, asked->url, url))
        return allowlist_judge(allowlist, origin, target, out, refusal);
    AUTO_BUF path = BUF_INIT(EGRESS_HEAD_MAX);
    if (!read_path(target, &path, refusal))
        return false;
    *out = (struct grant){.url = TAKE(url)};
    return true;
}

/* Every prefix that a guest may ask for. */
static void list_prefixes(struct allowlist *allowlist, struct strlist *out)
{
    for (size_t i = 0; i < allowlist->alias_count; i++)
        strlist_add(out, allowlist->aliases[i].usual);
    for (size_t i = 0; i < allowlist->config->private_count; i++) {
        if (allowlist->config->privates[i].authorization != NULL)
            strlist_add(out, allowlist->config->privates[i].prefix);
    }
    LOCKED(&allowlist->lock);
    for (size_t i = 0; i < allowlist->public.len; i++)
        strlist_add(out, allowlist->public.items[i]);
}

bool allowlist_has_host(struct allowlist *allowlist, const char *host)
{
    AUTO_STRLIST prefixes = {0};
    list_prefixes(allowlist, &prefixes);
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

void allowlist_add_proxy_env(struct allowlist *allowlist, struct strlist *env,
                             struct buf *java_options)
{
    static const char *const names[] = {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"};
    static const char *const schemes[] = {"http", "https"};
    AUTO_STRLIST prefixes = {0};
    list_prefixes(allowlist, &prefixes);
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
    /* Java reads none of those, and goes straight to loopback unless its list is emptied. */
    for (size_t i = 0; needed && i < ARRAY_LEN(schemes); i++)
        buf_addf(java_options, " -D%s.proxyHost=" EGRESS_ADDRESS " -D%s.proxyPort=%d", schemes[i],
                 schemes[i], EGRESS_PROXY_PORT);
    if (for_loopback)
        buf_add_str(java_options, " -Dhttp.nonProxyHosts=");
    if (needed && !for_loopback)
        strlist_add_all(env, "no_proxy=localhost,127.0.0.1,::1", "NO_PROXY=localhost,127.0.0.1,::1",
                        NULL);
}
