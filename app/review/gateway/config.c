#include "app/review/gateway/config.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/gateway/upstream.h"
#include "app/review/gateway/url_path.h"
#include "app/settings/registries.h"
#include "base/text.h"

static const char *const upstream_settings[ECO_COUNT] = {
    [ECO_NPM] = "GATEWAY_NPM_URL",
    [ECO_PYPI] = "GATEWAY_PYPI_URL",
    [ECO_GO] = "GATEWAY_GO_URL",
    [ECO_CRATES] = "GATEWAY_CRATES_URL",
    [ECO_MAVEN] = "GATEWAY_MAVEN_URL",
    [ECO_CONDA] = "GATEWAY_CONDA_URL",
    [ECO_GRADLE] = "GATEWAY_GRADLE_URL",
    [ECO_GRADLE_WRAPPER] = "GATEWAY_GRADLE_WRAPPER_URL",
    [ECO_GOOGLE_MAVEN] = "GATEWAY_GOOGLE_MAVEN_URL",
    [ECO_RUBYGEMS] = "GATEWAY_RUBYGEMS_URL",
    [ECO_PACKAGIST] = "GATEWAY_PACKAGIST_URL",
    [ECO_COMPOSER] = "GATEWAY_COMPOSER_URL",
    [ECO_NUGET] = "GATEWAY_NUGET_URL",
};

bool gateway_config_prefix(const char *text, char **out, struct error *err)
{
    AUTO_URL url = {0};
    AUTO_BUF decoded = BUF_INIT(EGRESS_HEAD_MAX);
    if (!url_parse(text, &url, err))
        return false;
    if (url.userinfo != NULL || url.query != NULL)
        return error_set(err, ERR_INVALID, "a URL here must have no password and no query");
    if (strchr(text, '*') != NULL)
        return error_set(err, ERR_INVALID, "a URL here is a prefix, and takes no *");
    struct span path = span_of(url.path);
    if (!url_path_decode(path, &decoded))
        return error_set(err, ERR_INVALID, "a URL here must have a plain path");
    *out = xasprintf("%s%.*s", url.origin, (int)path.len - span_ends(path, "/"), path.data);
    return true;
}

static bool read_upstream(const struct settings *settings, const char *name,
                          struct upstream_setting *out, struct error *err)
{
    struct span value = span_trim(span_of(settings_get(settings, name)));
    out->off = span_is_nocase(value, "off");
    if (value.len == 0 || out->off)
        return true;
    span_skip(&value, "sparse+"); /* as Cargo writes an index's URL */
    AUTO_FREE char *url = span_dup(value);
    return gateway_config_prefix(url, &out->prefix, err) || error_wrap(err, "GLOVEBOX_%s", name);
}

static bool read_upstreams(const struct settings *settings, struct gateway_config *config,
                           struct error *err)
{
    for (size_t i = 0; i < ECO_COUNT; i++) {
        if (!read_upstream(settings, upstream_settings[i], &config->upstreams[i], err))
            return false;
    }
    return read_upstream(settings, "GATEWAY_GITHUB_URL", &config->github, err);
}

static bool read_allowed(const struct settings *settings, struct gateway_config *config,
                         struct error *err)
{
    AUTO_STRLIST urls = {0};
    settings_list(settings, "GATEWAY_ALLOW", &urls);
    for (size_t i = 0; i < urls.len; i++) {
        AUTO_FREE char *prefix = NULL;
        if (!gateway_config_prefix(urls.items[i], &prefix, err))
            return error_wrap(err, ALLOW_SETTING ", entry %zu", i + 1);
        strlist_add(&config->allowed, prefix);
    }
    return true;
}

static bool read_private_url(const struct settings *settings, struct private_registry *registry,
                             struct error *err)
{
    AUTO_FREE char *name = xasprintf("%s_URL", registry->setting);
    AUTO_FREE char *url = NULL;
    return settings_url(settings, name, NULL, &url, err) &&
           (gateway_config_prefix(url, &registry->prefix, err) ||
            error_wrap(err, "GLOVEBOX_%s", name));
}

static bool read_authorization(const struct settings *settings, struct private_registry *registry,
                               struct error *err)
{
    AUTO_FREE char *token_name = xasprintf("%s_TOKEN", registry->setting);
    AUTO_FREE char *pair_name = xasprintf("%s_CREDENTIALS", registry->setting);
    const char *token = settings_get(settings, token_name);
    const char *pair = settings_get(settings, pair_name);
    if ((token == NULL) == (pair == NULL))
        return error_set(err, ERR_INVALID, "set one of GLOVEBOX_%s and GLOVEBOX_%s", token_name,
                         pair_name);
    if (text_has_control(span_of(token)))
        return error_set(err, ERR_INVALID, "GLOVEBOX_%s must be one line", token_name);
    if (pair != NULL && strchr(pair, ':') == NULL)
        return error_set(err, ERR_INVALID, "GLOVEBOX_%s must be user:password", pair_name);
    registry->authorization =
        token != NULL ? xasprintf("Authorization: Bearer %s", token) : upstream_basic_auth(pair);
    return true;
}

static bool require_list(const struct settings *settings, const char *name, struct strlist *out,
                         struct error *err)
{
    settings_list(settings, name, out);
    return out->len > 0 || error_set(err, ERR_INVALID, "GLOVEBOX_%s is not set", name);
}

static bool read_packages(const struct settings *settings, struct private_registry *registry,
                          struct error *err)
{
    AUTO_FREE char *name = xasprintf("%s_PACKAGES", registry->setting);
    AUTO_STRLIST given = {0};
    if (!require_list(settings, name, &given, err))
        return false;
    for (size_t i = 0; i < given.len; i++) {
        struct span start = span_of(given.items[i]);
        span_skip(&start, "/");
        start.len -= span_ends(start, "*");
        if (span_has_byte(start, '*'))
            return error_set(err, ERR_INVALID, "GLOVEBOX_%s: a * can only end an entry", name);
        strlist_add_span(&registry->packages, start);
    }
    return true;
}

static bool is_repository_pattern(const char *pattern)
{
    struct span name = span_of(pattern);
    struct span owner;
    return span_is(name, "*") ||
           (span_take_field(&name, '/', &owner) && text_is_name(owner, "-_.") &&
            (span_is(name, "*") || text_is_name(name, "-_.")));
}

/* A review that may not use the credentials has not been given them. */
static bool decide_access(const struct settings *settings, const char *repository, bool trusted,
                          struct private_registry *registry, struct error *err)
{
    AUTO_FREE char *name = xasprintf("%s_REPOSITORIES", registry->setting);
    AUTO_STRLIST patterns = {0};
    if (!require_list(settings, name, &patterns, err))
        return false;
    for (size_t i = 0; i < patterns.len; i++) {
        if (!is_repository_pattern(patterns.items[i]))
            return error_set(err, ERR_INVALID, "GLOVEBOX_%s takes owner/name, owner/* or *", name);
    }
    registry->denial = registry_denial(settings, registry->setting, repository, trusted);
    return registry->denial != NULL || read_authorization(settings, registry, err);
}

static bool read_privates(const struct settings *settings, const char *repository, bool trusted,
                          struct gateway_config *config, struct error *err)
{
    AUTO_STRLIST names = {0};
    settings_list(settings, "GATEWAY_PRIVATE", &names);
    for (size_t i = 0; i < names.len; i++) {
        if (!text_is_name(span_of(names.items[i]), "_"))
            return error_set(err, ERR_INVALID,
                             "GLOVEBOX_GATEWAY_PRIVATE takes names of letters, digits and _");
        struct private_registry *registry = ARRAY_PUSH(config->privates, config->private_count);
        registry->setting = registry_setting(names.items[i]);
        if (!read_private_url(settings, registry, err) || !read_packages(settings, registry, err) ||
            !decide_access(settings, repository, trusted, registry, err))
            return false;
    }
    return true;
}

bool gateway_config_read(const struct settings *settings, const char *repository, bool trusted,
                         struct gateway_config **out, struct error *err)
{
    if (!settings_check(settings, "GATEWAY_", err))
        return false;
    AUTO(gateway_config) config = xcalloc(1, sizeof *config);
    config->registries = settings_switch(settings, "GATEWAY_REGISTRIES");
    config->cache_bytes = (uint64_t)settings_number(settings, "GATEWAY_CACHE_SIZE");
    if (!read_upstreams(settings, config, err) || !read_allowed(settings, config, err) ||
        !read_privates(settings, repository, trusted, config, err))
        return false;
    *out = TAKE(config);
    return true;
}

bool gateway_config_check(const struct settings *settings, struct error *err)
{
    AUTO(gateway_config) config = NULL;
    if (!gateway_config_read(settings, NULL, false, &config, err))
        return false;
    for (size_t i = 0; i < config->private_count; i++) {
        if (!read_authorization(settings, &config->privates[i], err))
            return false;
    }
    return true;
}

void gateway_config_free(struct gateway_config *config)
{
    if (config == NULL)
        return;
    for (size_t i = 0; i < ECO_COUNT; i++)
        free(config->upstreams[i].prefix);
    free(config->github.prefix);
    for (size_t i = 0; i < config->private_count; i++) {
        struct private_registry *registry = &config->privates[i];
        free(registry->setting);
        free(registry->prefix);
        strlist_release(&registry->packages);
        secret_free(registry->authorization);
        free(registry->denial);
    }
    free(config->privates);
    strlist_release(&config->allowed);
    free(config);
}
