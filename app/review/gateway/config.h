/* config.h: the GATEWAY_ settings, as they apply to one review.
 * A prefix, here and elsewhere, is an origin and a path with no final slash. */
#pragma once

#include "app/settings/settings.h"

#define ALLOW_SETTING "GLOVEBOX_GATEWAY_ALLOW"

enum ecosystem {
    ECO_NPM,
    ECO_PYPI,
    ECO_GO,
    ECO_CRATES,
    ECO_MAVEN,
    ECO_CONDA,
    ECO_GRADLE,
    ECO_GRADLE_WRAPPER,
    ECO_GOOGLE_MAVEN,
    ECO_RUBYGEMS,
    ECO_PACKAGIST,
    ECO_COMPOSER,
    ECO_NUGET,
    ECO_COUNT,
};

struct private_registry {
    char *setting; /* how its settings' names begin */
    char *prefix;
    struct strlist packages; /* how decoded paths below the prefix may begin */

    /* A header; or NULL if this review may not use it, and then `denial` says why. */
    char *authorization;
    char *denial;
};

struct upstream_setting {
    bool off;
    char *prefix; /* of a mirror, or NULL for the usual server */
};

struct gateway_config {
    bool registries; /* false turns off all that `setup` can reach */
    struct upstream_setting upstreams[ECO_COUNT];
    struct upstream_setting github;
    struct strlist allowed; /* more prefixes */
    struct private_registry *privates;
    size_t private_count;
    uint64_t cache_bytes;
};

/* `repository` and `trusted` are as in gateway_options. */
MUST_USE bool gateway_config_read(const struct settings *settings, const char *repository,
                                  bool trusted, struct gateway_config **out, struct error *err);
void gateway_config_free(struct gateway_config *config);
DEFINE_CLEANUP(gateway_config)

/* Also checks the credentials that only some reviews are given. */
MUST_USE bool gateway_config_check(const struct settings *settings, struct error *err);

/* A URL as a prefix, for the caller to free. Errors do not quote it. */
MUST_USE bool gateway_config_prefix(const char *url, char **out, struct error *err);
