#include "app/github/api/hosts.h"

#include <string.h>

#define PUBLIC_API_URL "https://api.github.com"

static char *usual_api_url(const char *web_url)
{
    struct span host = span_of(web_url);
    if (span_skip(&host, "https://") &&
        (span_is(host, "github.com") || span_ends(host, ".ghe.com")))
        return xasprintf("https://api.%.*s", SPAN_ARG(host));
    return xasprintf("%s/api/v3", web_url);
}

bool github_hosts(const struct settings *settings, char **web_url, char **api_url,
                  struct error *err)
{
    AUTO_FREE char *web = NULL;
    AUTO_FREE char *api = NULL;
    if (!settings_url(settings, "GITHUB_URL", NULL, &web, err))
        return false;
    AUTO_FREE char *usual = usual_api_url(web);
    if (!settings_url(settings, "GITHUB_API_URL", usual, &api, err))
        return false;

    /* Git would otherwise show one server's tokens to another. */
    if (!settings_is_set(settings, "GITHUB_URL") && strcmp(api, PUBLIC_API_URL) != 0)
        return error_set(err, ERR_INVALID,
                         "GLOVEBOX_GITHUB_URL must be set when GLOVEBOX_GITHUB_API_URL is");
    *web_url = TAKE(web);
    *api_url = TAKE(api);
    return true;
}
