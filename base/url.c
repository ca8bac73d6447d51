#include "base/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/span.h"

void url_release(struct url *url)
{
    free(url->host);
    free(url->origin);
    free(url->path);
    free(url->query);
    secret_free(url->userinfo);
    *url = (struct url){0};
}

/* NULL if the URL has no such part. */
static char *part_of(CURLU *handle, CURLUPart part, unsigned flags)
{
    char *value = NULL;
    if (curl_url_get(handle, part, &value, flags) != CURLUE_OK)
        return NULL;
    char *copy = xstrdup(value);
    curl_free(value);
    return copy;
}

static bool split(CURLU *handle, struct url *out, struct error *err)
{
    AUTO_FREE char *scheme = part_of(handle, CURLUPART_SCHEME, 0);
    AUTO_FREE char *port = part_of(handle, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    AUTO_FREE char *host = part_of(handle, CURLUPART_HOST, 0);
    AUTO_FREE char *path = part_of(handle, CURLUPART_PATH, 0);
    bool https = span_is(span_of(scheme), "https");
    uint64_t number = 0;
    if ((!https && !span_is(span_of(scheme), "http")) || host == NULL || path == NULL ||
        !span_to_number(span_of(port), UINT16_MAX, &number))
        return error_set(err, ERR_INVALID, "not an http:// or https:// URL");
    for (char *c = host; *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);

    *out = (struct url){.https = https, .port = (unsigned)number};
    bool usual_port = number == (https ? 443 : 80);
    out->origin = usual_port ? xasprintf("%s://%s", https ? "https" : "http", host)
                             : xasprintf("%s://%s:%u", https ? "https" : "http", host, out->port);
    out->host = TAKE(host);
    out->path = TAKE(path);
    out->query = part_of(handle, CURLUPART_QUERY, 0);

    AUTO_SECRET user = part_of(handle, CURLUPART_USER, CURLU_URLDECODE);
    AUTO_SECRET password = part_of(handle, CURLUPART_PASSWORD, CURLU_URLDECODE);
    if (user != NULL)
        out->userinfo = xasprintf("%s:%s", user, password == NULL ? "" : password);
    return true;
}

bool url_resolve(const char *base, const char *reference, struct url *out, struct error *err)
{
    CURLU *handle = curl_url();
    if (handle == NULL)
        abort();
    CURLUcode code = curl_url_set(handle, CURLUPART_URL, base, 0);
    if (code == CURLUE_OK && reference != NULL)
        code = curl_url_set(handle, CURLUPART_URL, reference, 0);
    bool ok = code == CURLUE_OK ? split(handle, out, err)
                                : error_set(err, ERR_INVALID, "not an http:// or https:// URL (%s)",
                                            curl_url_strerror(code));
    curl_url_cleanup(handle);
    return ok;
}

bool url_parse(const char *text, struct url *out, struct error *err)
{
    return url_resolve(text, NULL, out, err);
}

char *url_to_string(const struct url *url)
{
    if (url->query == NULL)
        return xasprintf("%s%s", url->origin, url->path);
    return xasprintf("%s%s?%s", url->origin, url->path, url->query);
}

bool url_is_loopback(const struct url *url)
{
    struct in_addr address;
    if (inet_pton(AF_INET, url->host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcmp(url->host, "localhost") == 0 || strcmp(url->host, "[::1]") == 0;
}
