/* A guest's request, up to the decision. Whatever is granted must still lie
 * under an allowed prefix once libcurl has read the URL its own way. */
#include <string.h>
#include <strings.h>

#include "app/review/gateway/allowlist.h"
#include "app/review/gateway/exchange.h"
#include "app/review/gateway/github_url.h"
#include "app/review/gateway/url_path.h"
#include "app/review/repo/submodule_url.h"
#include "base/url.h"
#include "tests/fuzz/fuzz.h"

static char mirror[] = "https://mirror.invalid/npm";
static char usual[] = "https://npm.invalid";
static char private[] = "https://mirror.invalid/private";
static char secret[] = "Authorization: Bearer secret";
static char scope[] = "@acme/";

static void check(const struct grant *grant)
{
    struct error err = {0};
    AUTO_URL url = {0};
    if (!url_parse(grant->url, &url, &err) || url.userinfo != NULL)
        __builtin_trap();
    AUTO_FREE char *fetched = url_to_string(&url);
    if (!url_path_is_under(fetched, grant->authorization != NULL ? private : mirror))
        __builtin_trap();
}

static void check_github(const struct exchange *x)
{
    struct error err = {0};
    AUTO_GITHUB_URL github = {0};
    AUTO_URL url = {0};
    if (!github_url_parse(x->origin, span_of(x->target), &github) || github.path == NULL)
        return;
    AUTO_FREE char *text = xasprintf("https://github.com%s", github.path);
    if (url_parse(text, &url, &err) && strncasecmp(url.path, strchr(github.repository, '/'),
                                                   strlen(strchr(github.repository, '/'))) != 0)
        __builtin_trap();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct private_registry registry = {.setting = scope,
                                        .prefix = private,
                                        .packages = {(char *[]){scope, NULL}, 1},
                                        .authorization = secret};
    struct gateway_config config = {
        .upstreams[ECO_NPM].prefix = mirror, .privates = &registry, .private_count = 1};
    struct manager_answers answers = {.usual[MANAGER_NPM] = usual};
    AUTO(allowlist) allowlist = allowlist_new(&config, &answers);

    struct error err = {0};
    AUTO_EXCHANGE x = {.fd = -1};
    AUTO_GRANT grant = {0};
    AUTO_FREE char *submodule = submodule_url_resolve(usual, span_bytes(data, size));
    if (submodule != NULL && !span_starts(span_of(submodule), "http"))
        __builtin_trap();
    if (!exchange_parse(&x, span_bytes(data, size), &err))
        return 0;
    check_github(&x);
    if (allowlist_judge(allowlist, x.origin, x.target, &grant, &err))
        check(&grant);
    return 0;
}
