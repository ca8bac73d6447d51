#include "app/review/gateway/download.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

#define FILE_TYPE "application/octet-stream"
#define TYPE_MAX_BYTES 100

struct download {
    const struct downloader *downloader;
    const struct grant *grant; /* for what the guest asked, before any redirect */
    struct exchange *x;
    struct cache_entry *entry;
};

static struct cache_key key_of(const struct grant *grant)
{
    return (struct cache_key){grant->url, grant->authorization};
}

static bool is_hex(struct span text, size_t len)
{
    AUTO_FREE char *digits = span_dup(text);
    return text.len == len && strspn(digits, "0123456789abcdefABCDEF") == len;
}

/* Maven's repositories give a file's checksum with it. Only its digits are passed on. */
static void set_sha1(struct exchange *x, struct span text)
{
    if (is_hex(text, SHA1_HEX_SIZE - 1))
        snprintf(x->sha1, sizeof x->sha1, "%.*s", SPAN_ARG(text));
}

/* RubyGems gives an index's MD5 as its ETag, which is marked as weak if it was compressed. */
static void set_etag(struct exchange *x, struct span text)
{
    span_skip(&text, "W/");
    if (!span_skip(&text, "\"") || !span_ends(text, "\""))
        return;
    text.len--;
    if (is_hex(text, MD5_ETAG_SIZE - sizeof "\"\""))
        snprintf(x->etag, sizeof x->etag, "\"%.*s\"", SPAN_ARG(text));
}

/* It is an entry of its own, under a name that no guest can ask for. The caller frees that. */
static char *sha1_url(const struct grant *grant)
{
    return xasprintf("%s#sha1", grant->url);
}

static void keep_sha1(const struct download *t)
{
    if (t->entry == NULL || t->x->sha1[0] == '\0')
        return;
    AUTO_FREE char *url = sha1_url(t->grant);
    struct cache_entry *entry =
        cache_entry_new(t->downloader->cache, (struct cache_key){url, t->grant->authorization});
    cache_entry_add(entry, span_of(t->x->sha1));
    cache_entry_commit(entry);
    cache_entry_free(entry);
}

static void recall_sha1(const struct cache *cache, const struct grant *grant, struct exchange *x)
{
    AUTO_FREE char *url = sha1_url(grant);
    uint64_t size = 0;
    AUTO_FD fd = cache_open(cache, (struct cache_key){url, grant->authorization}, &size);
    char text[SHA1_HEX_SIZE];
    ssize_t got = fd < 0 ? 0 : read(fd, text, sizeof text);
    set_sha1(x, span_bytes(text, got < 0 ? 0 : (size_t)got));
}

static bool send_cached(struct exchange *x, int fd, uint64_t size, struct error *err)
{
    AUTO_FREE char *length = xasprintf("%" PRIu64, size);
    x->is_fixed = true;
    if (!exchange_begin(x, FILE_TYPE, length, err))
        return false;
    if (!exchange_is(x, "HEAD") && !exchange_send_from(x, fd, DEADLINE_NEVER, err))
        return false;
    return exchange_end(x, err);
}

/* The media type without its parameters, which could hold anything. */
static char *media_type(const struct http_response *response)
{
    struct span rest = span_of(http_header(response, "Content-Type"));
    struct span type = {0};
    span_take_field(&rest, ';', &type);
    type = span_trim(type);
    bool plain = type.len <= TYPE_MAX_BYTES && text_is_name(type, "/.+-");
    return plain ? span_dup(type) : xstrdup(FILE_TYPE);
}

/* NULL unless it is the length of the bytes that the guest will get. */
static const char *length_of(const struct download *t, const struct http_response *response)
{
    const char *length = http_header(response, "Content-Length");
    uint64_t number = 0;
    if (http_header(response, "Transfer-Encoding") != NULL ||
        (!t->grant->package_file && http_header(response, "Content-Encoding") != NULL))
        return NULL;
    return span_to_number(span_of(length), INT64_MAX, &number) ? length : NULL;
}

/* A body with no frames, length or chunks can be cut short without a sign. A web
 * page in a package's place is a proxy's notice or a sign-in form. */
static bool may_keep(const struct download *t, const struct http_response *response)
{
    AUTO_FREE char *type = media_type(response);
    return t->grant->package_file && exchange_is(t->x, "GET") &&
           !span_is_nocase(span_of(type), "text/html") &&
           !span_contains(span_of(http_header(response, "Cache-Control")), "no-store") &&
           (response->framed || length_of(t, response) != NULL ||
            span_is_nocase(span_of(http_header(response, "Transfer-Encoding")), "chunked"));
}

static bool on_headers(void *context, const struct http_response *response, struct error *err)
{
    struct download *t = context;
    if (may_keep(t, response))
        t->entry = cache_entry_new(t->downloader->cache, key_of(t->grant));
    t->x->is_fixed = t->grant->package_file;
    set_sha1(t->x, span_of(http_header(response, "X-Checksum-Sha1")));
    set_etag(t->x, span_of(http_header(response, "ETag")));
    AUTO_FREE char *type = t->grant->package_file ? xstrdup(FILE_TYPE) : media_type(response);
    return exchange_begin(t->x, type, length_of(t, response), err);
}

static bool on_body(void *context, struct span bytes, struct error *err)
{
    struct download *t = context;
    cache_entry_add(t->entry, bytes);
    return exchange_send(t->x, bytes, err);
}

/* Nothing of the guest's but the URL may shape bytes that others will be served. */
static bool send_upstream(struct download *t, const struct grant *hop,
                          struct http_response *response, struct error *err)
{
    bool negotiates = !t->grant->package_file && t->x->accept[0] != '\0';
    AUTO_FREE char *accept = xasprintf("Accept: %s", negotiates ? t->x->accept : "*/*");
    const char *headers[] = {accept, hop->authorization, NULL};
    struct http_request request = {.method = t->x->method,
                                   .url = hop->url,
                                   .headers = headers,
                                   .decompress = !t->grant->package_file,
                                   .on_headers = on_headers,
                                   .on_body = on_body,
                                   .context = t};
    return upstream_send(t->downloader->upstream, t->x, &request, response, err);
}

/* A redirect is judged like a request. It cannot pick up credentials, or the
 * result would be cached for those who have none. */
static bool follow(const struct download *t, const struct http_response *response,
                   struct grant *hop, struct error *refusal)
{
    AUTO_URL to = {0};
    if (!upstream_location(hop->url, response, &to, refusal))
        return false;
    AUTO_FREE char *url = url_to_string(&to);
    grant_release(hop);
    if (!allowlist_judge_redirect(t->downloader->allowlist, t->grant, to.origin,
                                  url + strlen(to.origin), hop, refusal)) {
        free(t->x->host);
        t->x->host = exchange_host_name(span_of(to.host));
        /* The rest of a private registry's link may be as good as its credentials. */
        if (t->grant->authorization != NULL)
            return error_set(refusal, ERR_REFUSED,
                             "a private registry redirects to %.200s; the operator can add a "
                             "prefix there to " ALLOW_SETTING,
                             to.origin);
        return error_wrap(refusal, "after a redirect");
    }
    if (hop->authorization != NULL && hop->authorization != t->grant->authorization)
        return error_set(refusal, ERR_INVALID, "a redirect leads into a private registry");
    return true;
}

/* Package managers act on an error's status, but a 401 would make them ask for a password. */
static int status_for_guest(int status)
{
    if (status == 401 || status == 407)
        return 403;
    return status >= 400 && status <= 599 ? status : 502;
}

static void finish(struct download *t, int status)
{
    struct error err = {0};
    /* A registry that also has public packages may answer 404 for a private one. */
    if (t->grant->denial != NULL && (status == 401 || status == 403 || status == 404)) {
        t->x->advice = xasprintf("the registry answered %d for a private package, and %s", status,
                                 t->grant->denial);
        exchange_fail(t->x, status_for_guest(status), "%s", t->x->advice);
        return;
    }
    if (status != 200) {
        exchange_fail(t->x, status_for_guest(status), "the registry answered %d", status);
        return;
    }
    keep_sha1(t);
    cache_entry_commit(t->entry);
    if (!exchange_end(t->x, &err))
        log_debug("gateway: a download was cut off: %s", err.message);
}

static bool fetch(struct download *t, struct error *refusal)
{
    AUTO_GRANT hop = {.url = xstrdup(t->grant->url), .authorization = t->grant->authorization};
    for (int hops = 0; hops <= UPSTREAM_MAX_REDIRECTS; hops++) {
        struct error err = {0};
        AUTO_HTTP_RESPONSE response = {0};
        if (!send_upstream(t, &hop, &response, &err)) {
            exchange_fail(t->x, 502, "%s", err.message);
            return true;
        }
        if (!upstream_redirects(&response)) {
            finish(t, response.status);
            return true;
        }
        if (!follow(t, &response, &hop, refusal))
            return false;
        if (t->grant->pypi_page && t->grant->authorization == NULL) {
            exchange_redirect(t->x, hop.url);
            return true;
        }
    }
    exchange_fail(t->x, 502, "the registry redirects too often");
    return true;
}

bool download(const struct downloader *downloader, const struct grant *grant, struct exchange *x,
              struct error *refusal)
{
    if (grant->pypi_page && grant->renamed) {
        exchange_redirect(x, grant->url);
        return true;
    }
    struct error err = {0};
    uint64_t size = 0;
    AUTO_FD cached = grant->package_file ? cache_open(downloader->cache, key_of(grant), &size) : -1;
    if (cached >= 0) {
        recall_sha1(downloader->cache, grant, x);
        if (!send_cached(x, cached, size, &err))
            log_debug("gateway: a download was cut off: %s", err.message);
        return true;
    }
    struct download t = {.downloader = downloader, .grant = grant, .x = x};
    bool granted = fetch(&t, refusal);
    cache_entry_free(t.entry);
    return granted;
}
