/* A guest's request on one line, then what the upstreams answer, each up to a form feed.
 * Whatever they say, the token goes only to the repository's server, and nothing to the host. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/review/gateway/download_hosts.h"
#include "app/review/gateway/git_route.h"
#include "app/review/gateway/public_route.h"
#include "tests/fuzz/answer.h"
#include "tests/fuzz/peer.h"

#define FORGE "https://forge.invalid"
#define TOKEN_HEADER "Authorization: Basic dXNlcjp0b2tlbg=="

static struct span answers;

FAKE(http_send);
FAKE(exchange_wait);

static void check_request(const struct http_request *request)
{
    struct error err = {0};
    AUTO_URL url = {0};
    if (!url_parse(request->url, &url, &err) || !url.https || url_is_loopback(&url))
        abort();
    for (const char *const *line = request->headers; line != NULL && *line != NULL; line++) {
        if (strpbrk(*line, "\r\n") != NULL)
            abort();
    }
}

/* An LFS server may name any header for its own links. */
static void check_token(const struct http_request *request)
{
    bool is_lfs_link = span_is(span_of(request->method), "GET") &&
                       !span_ends(span_of(request->url), "service=git-upload-pack");
    for (const char *const *line = request->headers; line != NULL && *line != NULL; line++) {
        if (strcmp(*line, TOKEN_HEADER) == 0 && !is_lfs_link &&
            !span_starts(span_of(request->url), FORGE "/"))
            abort();
    }
}

bool fake_http_send(struct http_client *client, const struct http_request *request,
                    struct http_response *response, struct error *err)
{
    (void)client;
    check_request(request);
    check_token(request);
    struct span next;
    if (!span_take_field(&answers, '\f', &next) || !fuzz_answer(next, response))
        return error_set(err, ERR_UNAVAILABLE, "no answer");
    return request->on_headers(request->context, response, err) &&
           request->on_body(request->context, buf_span(&response->body), err);
}

bool fake_exchange_wait(const struct exchange *x, struct deadline until)
{
    (void)x;
    return deadline_passed(until);
}

static void serve_git(struct upstream *upstream, struct cache *cache, struct exchange *x)
{
    const struct gateway_options options = {.git_url = FORGE "/o/r.git"};
    struct error err = {0};
    AUTO(git_route) route = NULL;
    if (!git_route_new(&options, "", upstream, cache, &route, &err))
        abort();
    git_route_set_credentials(route, "user", "token");
    git_route_add_lfs_object(route, &(struct lfs_object){"abcd", 4});
    free(git_route_add_remote(route, git_remote_new(FORGE "/o/sub", FORGE, upstream)));
    if (!git_route_serve(route, x, &err) && err.kind != ERR_REFUSED)
        abort();
}

static void serve_public(struct upstream *upstream, struct cache *cache, struct exchange *x)
{
    char prefix[] = FORGE "/o/open";
    const struct gateway_config config = {.registries = true,
                                          .allowed = {(char *[]){prefix, NULL}, 1}};
    struct public_route *route = public_route_new(&config, upstream, cache);
    struct error err = {0};
    AUTO_PUBLIC_REQUEST request = {0};
    if (public_route_recognise(route, x, &request) && !public_route_serve(route, &request, &err) &&
        err.kind == ERR_NONE)
        abort();
    public_route_free(route);
}

static void read_as_index(struct span text)
{
    AUTO_BUF document = BUF_INIT(text.len);
    buf_add(&document, text);
    const enum ecosystem ecosystems[] = {ECO_PYPI, ECO_CRATES};
    for (size_t i = 0; i < ARRAY_LEN(ecosystems); i++) {
        AUTO_FREE char *prefix =
            download_hosts_parse(ecosystems[i], "https://index.invalid/a/simple/pip/", &document);
        if (prefix != NULL && !span_starts(span_of(prefix), "http"))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t upload[] = {0, 0, 0, EGRESS_UPLOAD, 0, 0, 0, 4, '0', '0', '0', '0'};
    struct error err = {0};
    struct span frame;
    answers = span_bytes(data, size);
    read_as_index(answers);
    AUTO_EXCHANGE x = {.fd = -1};
    if (size > 16 * KIB || !span_take_line(&answers, &frame) || !exchange_parse(&x, frame, &err))
        return 0;

    AUTO_FD peer = -1;
    AUTO_FD ours = x.fd = fuzz_peer(upload, sizeof upload, &peer);
    struct upstream *upstream = upstream_new((struct http_options){0});
    struct cache off = {0};
    (strcmp(x.host, EGRESS_GIT_HOST) == 0 ? serve_git : serve_public)(upstream, &off, &x);
    upstream_free(upstream);
    return 0;
}
