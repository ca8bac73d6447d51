#include "app/review/gateway/git_route.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/gateway/git_local.h"
#include "base/thread.h"

#define GUEST_REPOSITORY "/repo.git"
#define VERSION_2 "version=2"

/* The two requests of a fetch. Nothing that the guest wrote goes upstream but
 * the body of the second. */
struct git_request {
    const char *method;
    const char *suffix;
    const char *answer_type;
};

static const struct git_request advertise = {"GET", "/info/refs?service=git-upload-pack",
                                             "application/x-git-upload-pack-advertisement"};
static const struct git_request upload = {"POST", "/git-upload-pack",
                                          "application/x-git-upload-pack-result"};

struct git_route {
    struct upstream *upstream;
    struct git_local *local; /* or else a remote one: */
    char *origin;

    pthread_mutex_t lock;
    char *url; /* moves when the repository was renamed */
    char *authorization;
    char *failure;
    bool closed;
};

struct fetch {
    struct exchange *x;
    const struct git_request *step;
    struct buf body;
};

static bool set_remote(struct git_route *route, const char *text, struct error *err)
{
    AUTO_URL url = {0};
    if (!url_parse(text, &url, err))
        return error_wrap(err, "the repository's URL");
    if (url.userinfo != NULL || url.query != NULL)
        return error_set(err, ERR_INVALID, "the repository's URL has a password or a query");
    if (!url.https && !url_is_loopback(&url))
        return error_set(err, ERR_INVALID,
                         "the repository's URL must use https:// unless it is on loopback");
    struct span path = span_of(url.path);
    while (span_ends(path, "/"))
        path.len--;
    route->url = xasprintf("%s%.*s", url.origin, SPAN_ARG(path));
    route->origin = TAKE(url.origin);
    return true;
}

bool git_route_new(const struct gateway_options *options, const char *folder,
                   struct upstream *upstream, struct git_route **out, struct error *err)
{
    AUTO(git_route) route = xcalloc(1, sizeof *route);
    pthread_mutex_init(&route->lock, NULL);
    route->upstream = upstream;
    route->closed = options->git_url == NULL && options->git_path == NULL;
    AUTO_FREE char *views = xasprintf("%s/git", folder);
    if (options->git_url != NULL && !set_remote(route, options->git_url, err))
        return false;
    if (options->git_url == NULL && options->git_path != NULL &&
        !git_local_new(options->git_path, views, &route->local, err))
        return false;
    *out = TAKE(route);
    return true;
}

void git_route_free(struct git_route *route)
{
    if (route == NULL)
        return;
    git_local_free(route->local);
    free(route->origin);
    free(route->url);
    secret_free(route->authorization);
    free(route->failure);
    pthread_mutex_destroy(&route->lock);
    free(route);
}

void git_route_set_credentials(struct git_route *route, const char *user, const char *password)
{
    AUTO_SECRET credentials = xasprintf("%s:%s", user, password);
    LOCKED(&route->lock);
    secret_free(route->authorization);
    route->authorization = route->closed ? NULL : upstream_basic_auth(credentials);
}

void git_route_close(struct git_route *route)
{
    LOCKED(&route->lock);
    route->closed = true;
    secret_free(TAKE(route->authorization));
}

static bool is_open(struct git_route *route)
{
    LOCKED(&route->lock);
    return !route->closed;
}

static char *copy_of(struct git_route *route, char *const *field)
{
    LOCKED(&route->lock);
    return *field == NULL ? NULL : xstrdup(*field);
}

static void replace(struct git_route *route, char **field, struct span value)
{
    LOCKED(&route->lock);
    free(*field);
    *field = span_dup(value);
}

char *git_route_failure(struct git_route *route)
{
    return copy_of(route, &route->failure);
}

static bool on_headers(void *context, const struct http_response *response, struct error *err)
{
    struct fetch *f = context;
    if (!span_starts(span_of(http_header(response, "Content-Type")), f->step->answer_type))
        return error_set(err, ERR_PROTOCOL, "the repository's URL does not lead to a git server");
    return exchange_begin(f->x, f->step->answer_type, NULL, err);
}

static bool on_body(void *context, struct span bytes, struct error *err)
{
    struct fetch *f = context;
    return exchange_send(f->x, bytes, err);
}

static bool send_upstream(struct git_route *route, struct fetch *f, const char *url,
                          struct http_response *response, struct error *err)
{
    AUTO_SECRET authorization = copy_of(route, &route->authorization);
    /* Some servers speak the smart protocol only to an agent that is called git. */
    const char *headers[5] = {"User-Agent: git/2 (glovebox)"};
    size_t count = 1;
    if (strcmp(f->x->git_protocol, VERSION_2) == 0)
        headers[count++] = "Git-Protocol: " VERSION_2;
    if (f->step == &upload)
        headers[count++] = "Content-Type: application/x-git-upload-pack-request";
    headers[count] = authorization;
    struct http_request request = {.method = f->step->method,
                                   .url = url,
                                   .headers = headers,
                                   .body = buf_span(&f->body),
                                   .decompress = true,
                                   .on_headers = on_headers,
                                   .on_body = on_body,
                                   .context = f};
    return upstream_send(route->upstream, f->x, &request, response, err);
}

/* The credentials are for this origin, and for upload-pack. */
static bool follow_rename(struct git_route *route, const struct git_request *step, const char *from,
                          const struct http_response *response, struct error *err)
{
    AUTO_URL to = {0};
    if (!upstream_location(from, response, &to, err))
        return false;
    AUTO_FREE char *text = url_to_string(&to);
    if (strcmp(to.origin, route->origin) != 0 || !span_ends(span_of(text), step->suffix))
        return error_set(err, ERR_REFUSED, "%s redirects to another server, or to no repository",
                         route->origin);
    replace(route, &route->url, span_bytes(text, strlen(text) - strlen(step->suffix)));
    return true;
}

static const char *meaning_of(int status)
{
    if (status == 401 || status == 403)
        return ": access to the repository was denied";
    return status == 404 ? ": there is no such repository, or it is private" : "";
}

static bool fetch_remote(struct git_route *route, struct fetch *f, struct error *err)
{
    for (int hops = 0; hops <= UPSTREAM_MAX_REDIRECTS; hops++) {
        AUTO_FREE char *base = copy_of(route, &route->url);
        AUTO_FREE char *url = xasprintf("%s%s", base, f->step->suffix);
        AUTO_HTTP_RESPONSE response = {0};
        if (!send_upstream(route, f, url, &response, err))
            return false;
        if (response.status == 200)
            return true;
        if (!upstream_redirects(&response))
            return error_set(err, ERR_UNAVAILABLE, "%s answered %d%s", route->origin,
                             response.status, meaning_of(response.status));
        if (!follow_rename(route, f->step, url, &response, err))
            return false;
    }
    return error_set(err, ERR_PROTOCOL, "%s redirects too often", route->origin);
}

static bool fetch_local(struct git_route *route, struct fetch *f, struct error *err)
{
    if (strcmp(f->x->git_protocol, VERSION_2) != 0)
        return error_set(err, ERR_PROTOCOL, "the image's git does not use protocol version 2");
    return exchange_begin(f->x, f->step->answer_type, NULL, err) &&
           git_local_serve(route->local, f->step == &upload ? &f->body : NULL, f->x, err);
}

static bool read_upload(struct fetch *f, struct error *err)
{
    uint32_t type = 0;
    return frame_read(f->x->fd, deadline_in(GUEST_PATIENCE_MS), &type, &f->body, err) &&
           (type == EGRESS_UPLOAD || error_set(err, ERR_PROTOCOL, "the request has no body"));
}

static bool run_step(struct git_route *route, struct fetch *f, struct error *err)
{
    if (f->step == &upload && !read_upload(f, err))
        return false;
    bool fetched = route->local != NULL ? fetch_local(route, f, err) : fetch_remote(route, f, err);
    return fetched && exchange_end(f->x, err);
}

static bool asks_for(const struct exchange *x, const struct git_request *step)
{
    struct span target = span_of(x->target);
    return exchange_is(x, step->method) && strcmp(x->host, EGRESS_GIT_HOST) == 0 &&
           span_skip(&target, GUEST_REPOSITORY) && span_is(target, step->suffix);
}

bool git_route_serve(struct git_route *route, struct exchange *x, struct error *refusal)
{
    if (!is_open(route))
        return error_set(refusal, ERR_REFUSED, "the git route is closed");
    if (!asks_for(x, &advertise) && !asks_for(x, &upload))
        return error_set(refusal, ERR_REFUSED, "only the repository under review can be fetched");

    struct error err = {0};
    struct fetch f = {.x = x,
                      .step = asks_for(x, &upload) ? &upload : &advertise,
                      .body = BUF_INIT(EGRESS_UPLOAD_MAX)};
    if (!run_step(route, &f, &err) && err.kind != ERR_CLOSED) {
        replace(route, &route->failure, span_of(err.message));
        exchange_fail(x, 502, "%s", err.message);
    }
    buf_release(&f.body);
    return true;
}
