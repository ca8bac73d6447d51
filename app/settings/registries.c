#include "app/settings/registries.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define PREFIX "GATEWAY_PRIVATE_"

static const char *const secret_endings[] = {"_TOKEN", "_TOKEN_FILE", "_CREDENTIALS",
                                             "_CREDENTIALS_FILE"};

char *registry_setting(const char *name)
{
    char *setting = xasprintf(PREFIX "%s", name);
    for (char *c = setting; *c != '\0'; c++)
        *c = (char)toupper((unsigned char)*c);
    return setting;
}

static bool names_repository(const char *pattern, const char *repository)
{
    if (strcmp(pattern, "*") == 0)
        return true;
    /* Without a final star, the NUL bytes are compared too. */
    size_t len = span_ends(span_of(pattern), "*") ? strlen(pattern) - 1 : strlen(pattern) + 1;
    return repository != NULL && strncasecmp(pattern, repository, len) == 0;
}

char *registry_denial(const struct settings *settings, const char *setting, const char *repository,
                      bool trusted)
{
    AUTO_FREE char *name = xasprintf("%s_REPOSITORIES", setting);
    AUTO_STRLIST patterns = {0};
    settings_list(settings, name, &patterns);
    bool named = false;
    for (size_t i = 0; i < patterns.len; i++)
        named = named || names_repository(patterns.items[i], repository);
    if (!named)
        return xasprintf("this repository is not in GLOVEBOX_%s", name);
    return trusted ? NULL : xstrdup("code from a fork needs a maintainer's approval to use it");
}

static bool is_credential(const char *key)
{
    for (size_t i = 0; i < ARRAY_LEN(secret_endings); i++) {
        if (span_starts(span_of(key), PREFIX) && span_ends(span_of(key), secret_endings[i]))
            return true;
    }
    return false;
}

void registries_withhold(json_t *share, const struct settings *settings, const char *repository,
                         bool trusted)
{
    AUTO_STRLIST names = {0};
    AUTO_STRLIST allowed = {0};
    settings_list(settings, "GATEWAY_PRIVATE", &names);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *setting = registry_setting(names.items[i]);
        AUTO_FREE char *denial = registry_denial(settings, setting, repository, trusted);
        for (size_t j = 0; denial == NULL && j < ARRAY_LEN(secret_endings); j++)
            strlist_addf(&allowed, "%s%s", setting, secret_endings[j]);
    }
    AUTO_JSON given = json_copy(share);
    const char *key;
    json_t *value;
    json_object_foreach (given, key, value) {
        if (is_credential(key) && !strlist_has(&allowed, key))
            json_object_del(share, key);
    }
}
