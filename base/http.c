#include "base/http.h"

#include <curl/curl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/http_aws.h"
#include "base/text.h"
#include "base/url.h"

#define CONNECT_TIMEOUT_MS (30 * SECOND_MS)
#define HEADERS_MAX_BYTES (256 * KIB)
#define RETRY_AFTER_MAX_S (UINT64_C(365) * 24 * 3600)

struct http_client {
    CURL *curl;
    char *proxy;
    char *no_proxy;
    char *ca_file;
    const struct http_aws *aws;
};

struct http_exchange {
    CURL *curl;
    const struct http_request *request;
    struct http_response *response;
    struct error *err;
    bool failed; /* a callback ended it, and has set err */
    bool headers_done;
    size_t header_bytes;
    struct deadline idle_by;
    curl_off_t uploaded;
};

bool http_check_proxy(const char *proxy, struct error *err)
{
    if (proxy == NULL)
        return true;
    /* For any other scheme libcurl's complaint quotes the URL, password and all. */
    static const char *const schemes[] = {"http",    "https",  "socks4",
                                          "socks4a", "socks5", "socks5h"};
    const char *end = strstr(proxy, ":/");
    bool known = end == NULL;
    for (size_t i = 0; !known && i < ARRAY_LEN(schemes); i++)
        known = span_is_nocase(span_bytes(proxy, (size_t)(end - proxy)), schemes[i]);
    if (!known)
        return error_set(err, ERR_INVALID,
                         "a proxy's scheme must be http, https, socks4(a) or socks5(h)");

    CURLU *url = curl_url();
    CURLUcode code =
        curl_url_set(url, CURLUPART_URL, proxy, CURLU_NON_SUPPORT_SCHEME | CURLU_GUESS_SCHEME);
    curl_url_cleanup(url);
    return code == CURLUE_OK ||
           error_set(err, ERR_INVALID, "not a proxy's URL (%s)", curl_url_strerror(code));
}

bool http_check_ca_file(const char *ca_file, struct error *err)
{
    if (ca_file == NULL)
        return true;
    if (access(ca_file, R_OK) < 0)
        return error_errno(err, "cannot read %s", ca_file);
    X509_STORE *store = X509_STORE_new();
    bool loaded = store != NULL && X509_STORE_load_file(store, ca_file) == 1;
    X509_STORE_free(store);
    ERR_clear_error();
    return loaded || error_set(err, ERR_INVALID, "%s holds no certificate in PEM form", ca_file);
}

static void start_curl(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        abort();
}

static char *copy_unless_null(const char *s)
{
    return s == NULL ? NULL : xstrdup(s);
}

struct http_client *http_client_new(const struct http_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);

    struct http_client *client = xcalloc(1, sizeof *client);
    client->curl = curl_easy_init();
    if (client->curl == NULL)
        abort();
    if (options != NULL) {
        client->proxy = copy_unless_null(options->proxy);
        client->no_proxy = copy_unless_null(options->no_proxy);
        client->ca_file = copy_unless_null(options->ca_file);
    }
    return client;
}

void http_client_free(struct http_client *client)
{
    if (client == NULL)
        return;
    curl_easy_cleanup(client->curl);
    secret_free(client->proxy);
    free(client->no_proxy);
    free(client->ca_file);
    free(client);
}

void http_sign_for_aws(struct http_client *client, const struct http_aws *aws)
{
    client->aws = aws;
}

static void note_activity(struct http_exchange *x)
{
    int64_t idle_ms = x->request->idle_timeout_ms;
    x->idle_by = idle_ms > 0 ? deadline_in(idle_ms) : DEADLINE_NEVER;
}

static bool finish_headers(struct http_exchange *x)
{
    if (x->headers_done)
        return true;
    x->headers_done = true;
    long status = 0;
    curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &status);
    x->response->status = (int)status;
    long version = 0;
    curl_easy_getinfo(x->curl, CURLINFO_HTTP_VERSION, &version);
    x->response->framed = version >= CURL_HTTP_VERSION_2_0;
    const struct http_request *r = x->request;
    return r->on_headers == NULL || r->on_headers(r->context, x->response, x->err);
}

static size_t on_header(char *data, size_t size, size_t count, void *context)
{
    struct http_exchange *x = context;
    struct span line = span_trim(span_bytes(data, size * count));
    note_activity(x);
    x->header_bytes += size * count;
    if (x->header_bytes > HEADERS_MAX_BYTES) {
        error_set(x->err, ERR_TOO_BIG, "the response has too many headers");
        x->failed = true;
        return 0;
    }
    /* An interim response, or a proxy's, comes first with headers of its own. */
    if (span_starts(line, "HTTP/"))
        strlist_release(&x->response->headers);
    else if (line.len > 0)
        strlist_add_span(&x->response->headers, line);
    return size * count;
}

static bool take_body(struct http_exchange *x, struct span bytes)
{
    if (x->request->on_body != NULL)
        return x->request->on_body(x->request->context, bytes, x->err);
    buf_add(&x->response->body, bytes);
    return buf_check(&x->response->body, "the response", x->err);
}

static size_t on_data(char *data, size_t size, size_t count, void *context)
{
    struct http_exchange *x = context;
    x->failed = !finish_headers(x) || !take_body(x, span_bytes(data, size * count));
    note_activity(x);
    return x->failed ? CURL_WRITEFUNC_ERROR : size * count;
}

static int on_tick(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                   curl_off_t up)
{
    (void)down_total;
    (void)down;
    (void)up_total;
    struct http_exchange *x = context;
    if (up != x->uploaded)
        note_activity(x);
    x->uploaded = up;
    if (x->request->is_cancelled != NULL && x->request->is_cancelled(x->request->context)) {
        error_set(x->err, ERR_CLOSED, "the request was cancelled");
        x->failed = true;
    }
    return x->failed || deadline_passed(x->idle_by);
}

static CURLcode trust_more(CURL *curl, void *tls, void *ca_file)
{
    (void)curl;
    return SSL_CTX_load_verify_file(tls, ca_file) == 1 ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
}

static void set_transport(const struct http_client *client, const struct url *url)
{
    CURL *curl = client->curl;
    bool proxied = client->proxy != NULL && !url_is_loopback(url);
    curl_easy_setopt(curl, CURLOPT_PROXY, proxied ? client->proxy : "");
    curl_easy_setopt(curl, CURLOPT_NOPROXY, client->no_proxy == NULL ? "" : client->no_proxy);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "glovebox");
    if (client->ca_file != NULL) {
        curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, trust_more);
        curl_easy_setopt(curl, CURLOPT_SSL_CTX_DATA, client->ca_file);
    }
}

static void set_signature(CURL *curl, const struct http_aws *aws)
{
    AUTO_FREE char *scope = xasprintf("aws:amz:%s:%s", aws->region, aws->service);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, scope);
    curl_easy_setopt(curl, CURLOPT_USERNAME, aws->key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, aws->secret);
}

static void set_request(struct http_exchange *x)
{
    const struct http_request *r = x->request;
    CURL *curl = x->curl;
    curl_easy_setopt(curl, CURLOPT_URL, r->url);
    if (strcmp(r->method, "HEAD") == 0) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (strcmp(r->method, "GET") != 0) {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, r->method);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)r->body.len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, r->body.len > 0 ? r->body.data : "");
    }
    if (r->decompress)
        curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    /* To libcurl, 0 means no limit. */
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)MAX_OF(deadline_left_ms(r->by), 1));
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, x);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, x);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, x);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

static bool check_request(const struct http_request *request, struct error *err)
{
    if (!text_is_name(span_of(request->method), ""))
        return error_set(err, ERR_INVALID, "not an HTTP method");
    for (const char *const *h = request->headers; h != NULL && *h != NULL; h++) {
        if (text_has_control(span_of(*h)))
            return error_set(err, ERR_INVALID, "a request header holds a control character");
    }
    return true;
}

static struct curl_slist *header_list(const struct http_request *request, bool is_signed)
{
    /* An empty Expect saves a round trip before each large body. But libcurl 7.88 would
     * sign it without sending it, so a signed request names a default header instead. */
    struct curl_slist *list = curl_slist_append(NULL, is_signed ? "Accept: */*" : "Expect:");
    for (const char *const *h = request->headers; list != NULL && h != NULL && *h != NULL; h++)
        list = curl_slist_append(list, *h);
    if (list == NULL)
        abort();
    return list;
}

static enum error_kind kind_of(CURLcode code)
{
    switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_ABORTED_BY_CALLBACK:
        return ERR_TIMEOUT;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return ERR_REFUSED;
    default:
        return ERR_UNAVAILABLE;
    }
}

bool http_send(struct http_client *client, const struct http_request *request,
               struct http_response *response, struct error *err)
{
    http_response_release(response);
    response->body = BUF_INIT(request->body_limit);
    AUTO_URL url = {0};
    if (!url_parse(request->url, &url, err) || !check_request(request, err))
        return false;

    struct http_exchange x = {
        .curl = client->curl, .request = request, .response = response, .err = err};
    note_activity(&x);
    set_transport(client, &url);
    set_request(&x);
    if (client->aws != NULL)
        set_signature(client->curl, client->aws);
    struct curl_slist *headers = header_list(request, client->aws != NULL);
    char detail[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_ERRORBUFFER, detail);

    CURLcode code = curl_easy_perform(client->curl);
    if (code == CURLE_OK)
        x.failed = !finish_headers(&x);
    curl_easy_reset(client->curl);
    curl_slist_free_all(headers);

    if (x.failed || code == CURLE_OK)
        return !x.failed;
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(err, ERR_TIMEOUT, "%s stopped answering", url.host);
    return error_set(err, kind_of(code), "%s: %s", url.host,
                     detail[0] != '\0' ? detail : curl_easy_strerror(code));
}

void http_response_release(struct http_response *response)
{
    strlist_release(&response->headers);
    buf_release(&response->body);
    response->status = 0;
}

const char *http_header(const struct http_response *response, const char *name)
{
    for (size_t i = 0; i < response->headers.len; i++) {
        struct span rest = span_of(response->headers.items[i]);
        struct span key;
        if (span_take_field(&rest, ':', &key) && span_is_nocase(key, name))
            return span_trim(rest).data;
    }
    return NULL;
}

int64_t http_retry_after_ms(const struct http_response *response)
{
    const char *value = http_header(response, "Retry-After");
    if (value == NULL)
        return -1;
    struct span rest = span_of(value);
    uint64_t seconds = 0;
    if (span_take_decimal(&rest, &seconds) && (rest.len == 0 || span_starts(rest, ".")))
        return (int64_t)(MIN_OF(seconds, RETRY_AFTER_MAX_S) + (rest.len > 0)) * SECOND_MS;
    time_t when = curl_getdate(value, NULL);
    if (when < 0)
        return -1;
    int64_t now_ms = clock_unix_ms();
    when = MIN_OF(when, now_ms / SECOND_MS + (int64_t)RETRY_AFTER_MAX_S);
    return MAX_OF(when * SECOND_MS - now_ms, 0);
}
