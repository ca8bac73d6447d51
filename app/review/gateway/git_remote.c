#include "app/review/gateway/git_remote.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/gateway/url_path.h"
#include "base/thread.h"

/* GitHub may refuse an App's token for some seconds after it has issued it. */
#define APP_TOKEN_PREFIX "ghs_"
#define TOKEN_YOUNG_MS (10 * SECOND_MS)
#define FIRST_PAUSE_MS INT64_C(100)
#define LACKS_COMMIT "ERR upload-pack: not our ref"

struct git_remote {
    struct upstream *upstream;
    char *within;

    pthread_mutex_t lock;
    char *url; /* moves when the repository was renamed */
    char *authorization;
    bool is_unused;              /* an App's token that has not been sent yet */
    struct deadline young_until; /* from its first use, which a busy host may be slow to reach */
};

struct git_remote *git_remote_new(const char *url, const char *within, struct upstream *upstream)
{
    struct git_remote *remote = xcalloc(1, sizeof *remote);
    remote->upstream = upstream;
    remote->within = xstrdup(within);
    remote->url = xstrdup(url);
    pthread_mutex_init(&remote->lock, NULL);
    return remote;
}

void git_remote_free(struct git_remote *remote)
{
    if (remote == NULL)
        return;
    free(remote->within);
    free(remote->url);
    secret_free(remote->authorization);
    pthread_mutex_destroy(&remote->lock);
    free(remote);
}

void git_remote_set_credentials(struct git_remote *remote, const char *user, const char *password)
{
    AUTO_SECRET credentials = password == NULL ? NULL : xasprintf("%s:%s", user, password);
    LOCKED(&remote->lock);
    secret_free(remote->authorization);
    remote->authorization = credentials == NULL ? NULL : upstream_basic_auth(credentials);
    remote->is_unused = span_starts(span_of(password), APP_TOKEN_PREFIX);
    remote->young_until = deadline_in(0);
}

char *git_remote_url(struct git_remote *remote)
{
    LOCKED(&remote->lock);
    return xstrdup(remote->url);
}

char *git_remote_authorization(struct git_remote *remote)
{
    LOCKED(&remote->lock);
    return remote->authorization == NULL ? NULL : xstrdup(remote->authorization);
}

static bool on_headers(void *context, const struct http_response *response, struct error *err)
{
    struct git_fetch *fetch = context;
    if (!span_starts(span_of(http_header(response, "Content-Type")), fetch->answer_type))
        return error_set(err, ERR_PROTOCOL, "the repository's URL does not lead to a git server");
    return exchange_begin(fetch->x, fetch->answer_type, NULL, err);
}

static bool on_body(void *context, struct span bytes, struct error *err)
{
    struct git_fetch *fetch = context;
    /* Those words would start the answer, after the four digits of a packet's length. */
    bool lacks_commit = span_contains(span_head(bytes, 4 + strlen(LACKS_COMMIT)), LACKS_COMMIT);
    if (fetch->expects_commits && lacks_commit)
        return error_set(err, ERR_UNAVAILABLE, "the server does not have one of the commits");
    fetch->expects_commits = false;
    return exchange_send(fetch->x, bytes, err);
}

static bool send_upstream(struct git_remote *remote, struct git_fetch *fetch, const char *url,
                          struct http_response *response, struct error *err)
{
    AUTO_SECRET authorization = git_remote_authorization(remote);
    /* Some servers speak the smart protocol only to an agent that is called git. */
    const char *headers[5] = {"User-Agent: git/2 (glovebox)"};
    size_t count = 1;
    if (git_fetch_is_version_2(fetch))
        headers[count++] = "Git-Protocol: version=2";
    if (fetch->has_body)
        headers[count++] = "Content-Type: application/x-git-upload-pack-request";
    headers[count] = authorization;
    struct http_request request = {.method = fetch->x->method,
                                   .url = url,
                                   .headers = headers,
                                   .body = buf_span(&fetch->body),
                                   .decompress = true,
                                   .on_headers = on_headers,
                                   .on_body = on_body,
                                   .context = fetch};
    return upstream_send(remote->upstream, fetch->x, &request, response, err);
}

static bool may_be_lag(struct git_remote *remote, int status)
{
    LOCKED(&remote->lock);
    if (remote->is_unused)
        remote->young_until = deadline_in(TOKEN_YOUNG_MS);
    remote->is_unused = false;
    bool is_refusal = status == 401 || status == 403 || status == 404;
    return is_refusal && !deadline_passed(remote->young_until);
}

static bool send_patiently(struct git_remote *remote, struct git_fetch *fetch, const char *url,
                           struct http_response *response, struct error *err)
{
    for (int64_t pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN_OF(2 * pause_ms, SECOND_MS)) {
        if (!send_upstream(remote, fetch, url, response, err))
            return false;
        if (!may_be_lag(remote, response->status) ||
            !exchange_wait(fetch->x, deadline_in(pause_ms)))
            return true;
    }
}

/* Any credentials are for this prefix, and for upload-pack. */
static bool follow_rename(struct git_remote *remote, const char *suffix, const char *from,
                          const struct http_response *response, struct error *err)
{
    AUTO_URL to = {0};
    AUTO_BUF path = BUF_INIT(EGRESS_HEAD_MAX);
    if (!upstream_location(from, response, &to, err))
        return false;
    AUTO_FREE char *text = url_to_string(&to);
    if (!url_path_is_under(text, remote->within) || !span_ends(span_of(text), suffix) ||
        !url_path_decode(span_of(to.path), &path))
        return error_set(err, ERR_REFUSED, "%s redirects to another server, or to no repository",
                         remote->within);
    LOCKED(&remote->lock);
    free(remote->url);
    remote->url = xstrndup(text, strlen(text) - strlen(suffix));
    return true;
}

static bool explain_status(const struct git_remote *remote, int status, struct error *err)
{
    if (status == 401 || status == 403)
        return error_set(err, ERR_NOT_FOUND, "%s answered %d: access to the repository was denied",
                         remote->within, status);
    if (status == 404)
        return error_set(err, ERR_NOT_FOUND,
                         "%s answered 404: there is no such repository, or it is private",
                         remote->within);
    return error_set(err, ERR_UNAVAILABLE, "%s answered %d", remote->within, status);
}

bool git_remote_serve(struct git_remote *remote, struct git_fetch *fetch, struct error *err)
{
    if (!git_fetch_read_body(fetch, err))
        return false;
    for (int hops = 0; hops <= UPSTREAM_MAX_REDIRECTS; hops++) {
        AUTO_FREE char *base = git_remote_url(remote);
        AUTO_FREE char *url = xasprintf("%s%s", base, fetch->suffix);
        AUTO_HTTP_RESPONSE response = {0};
        if (!send_patiently(remote, fetch, url, &response, err))
            return false;
        if (response.status == 200)
            return exchange_end(fetch->x, err);
        if (!upstream_redirects(&response))
            return explain_status(remote, response.status, err);
        if (!follow_rename(remote, fetch->suffix, url, &response, err))
            return false;
    }
    return error_set(err, ERR_PROTOCOL, "%s redirects too often", remote->within);
}
