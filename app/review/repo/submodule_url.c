#include "app/review/repo/submodule_url.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/url.h"

static char *resolve_relative(const char *parent, struct span url)
{
    struct error err = {0};
    AUTO_URL joined = {0};
    AUTO_FREE char *folder = xasprintf("%s/", parent);
    AUTO_FREE char *reference = span_dup(url);
    return url_resolve(folder, reference, &joined, &err) ? url_to_string(&joined) : NULL;
}

/* SSH and git's own protocol have ports of their own, which say nothing of the web server's. */
static char *as_https(struct span authority, struct span path)
{
    struct span user;
    if (span_has_byte(authority, '@'))
        span_take_field(&authority, '@', &user);
    span_skip(&path, "/");
    return xasprintf("https://%.*s/%.*s", SPAN_ARG(span_before(authority, ":")), SPAN_ARG(path));
}

static char *in_http_form(const char *parent, struct span url)
{
    struct span authority;
    if (span_starts(url, "./") || span_starts(url, "../"))
        return parent == NULL ? NULL : resolve_relative(parent, url);
    if (span_starts(url, "https://") || span_starts(url, "http://"))
        return span_dup(url);
    if (span_skip(&url, "ssh://") || span_skip(&url, "git+ssh://") || span_skip(&url, "git://"))
        return span_take_field(&url, '/', &authority) ? as_https(authority, url) : NULL;
    if (span_contains(url, "://") || span_contains(url, "::") || !span_has_byte(url, ':'))
        return NULL;
    span_take_field(&url, ':', &authority);
    return span_has_byte(authority, '/') ? NULL : as_https(authority, url);
}

char *submodule_url_resolve(const char *parent, struct span text)
{
    struct error err = {0};
    AUTO_URL url = {0};
    AUTO_FREE char *http = text_has_control(text) ? NULL : in_http_form(parent, span_trim(text));
    if (http == NULL || !url_parse(http, &url, &err) || url.query != NULL)
        return NULL;
    struct span path = span_of(url.path);
    while (span_ends(path, "/"))
        path.len--;
    return path.len == 0 ? NULL : xasprintf("%s%.*s", url.origin, SPAN_ARG(path));
}

static size_t length_without_ending(const char *url)
{
    return strlen(url) - (span_ends(span_of(url), ".git") ? strlen(".git") : 0);
}

bool submodule_url_equal(const char *a, const char *b)
{
    size_t len = length_without_ending(a);
    return len == length_without_ending(b) && strncasecmp(a, b, len) == 0;
}
