#include "app/github/api/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/github/api/answer.h"
#include "base/log.h"
#include "base/text.h"
#include "base/url.h"

/* GitHub ends a request after 10 s, so none of ours is still running after this. */
#define TIMEOUT_MS (30 * SECOND_MS)
#define BRIEF_TIMEOUT_MS (5 * SECOND_MS)
#define MAX_ATTEMPTS 4
#define FIRST_PAUSE_MS INT64_C(250)
/* A replica is seldom far behind. Each pause is three times the one before. */
#define FIRST_LAG_PAUSE_MS INT64_C(50)
#define LONGEST_LAG_PAUSE_MS (2 * SECOND_MS)
#define LAG_RETRIES 3
#define STOP_POLL_MS 100

/* A longer rate limit is the caller's to wait out, without holding a thread. */
#define PATIENCE_MS (5 * SECOND_MS)

#define MAX_REDIRECTS 3
#define MAX_PAGES 1000
#define REQUEST_MAX_BYTES (16 * MIB)

/* A page of 100 comments, each of the greatest length, must fit. */
#define ANSWER_MAX_BYTES (48 * MIB)

/* One call in progress. */
struct github_exchange {
    struct github_client *client;
    const struct github_call *call;
    const char *page_url; /* takes the place of the call's path */
    struct http_response answer;
    json_t *result;
    int lag_retries;
};

void github_client_release(struct github_client *client)
{
    free(client->url);
    http_client_free(client->connection);
    *client = (struct github_client){0};
}

bool github_wait(struct github_client *client, struct deadline until, struct error *err)
{
    const struct github_guard *guard = &client->guard;
    while (!deadline_passed(until)) {
        if (guard->is_stopping != NULL && guard->is_stopping(guard->context))
            return error_set(err, ERR_UNAVAILABLE, "stopped while waiting for GitHub");
        deadline_sleep(deadline_earlier(until, deadline_in(STOP_POLL_MS)));
    }
    return true;
}

int64_t github_limit_left_ms(const struct github_client *client)
{
    struct deadline shared = {client->shared_limit_ms == NULL ? 0 : *client->shared_limit_ms};
    return MAX_OF(deadline_left_ms(client->not_before), deadline_left_ms(shared));
}

static void note_limit(struct github_client *client, int64_t wait_ms)
{
    client->not_before = deadline_in(wait_ms);
    if (client->shared_limit_ms != NULL && *client->shared_limit_ms < client->not_before.at_ms)
        *client->shared_limit_ms = client->not_before.at_ms;
}

bool github_require_sha(const char *sha, struct error *err)
{
    if (!text_is_git_id(span_of(sha)))
        return error_set(err, ERR_PROTOCOL, "a commit id is missing or malformed");
    return true;
}

static const char *method_of(const struct github_call *call)
{
    return call->method == NULL ? "GET" : call->method;
}

/* The credential goes wherever a redirect or a link leads, so it must not lead away. */
static bool resolve_within_api(const struct github_client *client, const char *reference,
                               char **out, struct error *err)
{
    AUTO_URL api = {0};
    AUTO_URL target = {0};
    if (!url_parse(client->url, &api, err) || !url_resolve(client->url, reference, &target, err) ||
        strcmp(api.origin, target.origin) != 0)
        return error_set(err, ERR_PROTOCOL, "GitHub's answer points outside its API");
    *out = url_to_string(&target);
    return true;
}

static bool transmit(struct github_exchange *x, const struct http_request *request,
                     struct error *err)
{
    struct github_client *client = x->client;
    /* When a reused connection dies, libcurl sends the request again without
     * telling us. So a write that must not be doubled gets a new connection. */
    if (client->connection == NULL || x->call->has_landed != NULL) {
        http_client_free(client->connection);
        client->connection = http_client_new(&client->http);
    }
    if (http_send(client->connection, request, &x->answer, err))
        return true;
    if (err->kind == ERR_TIMEOUT)
        err->kind = ERR_UNAVAILABLE;
    return false;
}

static bool send_to(struct github_exchange *x, const char *url, const char *credential,
                    struct error *err)
{
    AUTO_BUF body = BUF_INIT(REQUEST_MAX_BYTES);
    if (x->call->body != NULL)
        json_add_to_buf(&body, x->call->body);
    AUTO_SECRET bearer =
        credential == NULL ? NULL : xasprintf("Authorization: Bearer %s", credential);
    const char *const headers[] = {"Accept: application/vnd.github+json",
                                   "X-GitHub-Api-Version: 2022-11-28",
                                   "Content-Type: application/json", bearer, NULL};
    struct http_request request = {
        .method = method_of(x->call),
        .url = url,
        .headers = headers,
        .body = buf_span(&body),
        .by = deadline_in(x->call->brief ? BRIEF_TIMEOUT_MS : TIMEOUT_MS),
        .body_limit = ANSWER_MAX_BYTES,
        .decompress = true,
    };
    return buf_check(&body, "the request", err) && transmit(x, &request, err);
}

static const char *redirect_of(const struct http_response *answer)
{
    int status = answer->status;
    bool moved = status == 301 || status == 302 || status == 307 || status == 308;
    return moved ? http_header(answer, "Location") : NULL;
}

/* A renamed repository redirects. The method and body stay as they are. */
static bool send_following(struct github_exchange *x, const char *credential, struct error *err)
{
    AUTO_FREE char *url = x->page_url != NULL ? xstrdup(x->page_url)
                                              : xasprintf("%s%s", x->client->url, x->call->path);
    for (int hops = 0; hops <= MAX_REDIRECTS; hops++) {
        if (!send_to(x, url, credential, err))
            return false;
        const char *location = redirect_of(&x->answer);
        if (location == NULL)
            return true;
        free(TAKE(url));
        if (!resolve_within_api(x->client, location, &url, err))
            return false;
    }
    return error_set(err, ERR_PROTOCOL, "GitHub redirects in a circle");
}

static bool attempt(struct github_exchange *x, const char *credential, struct error *err)
{
    struct github_client *client = x->client;
    if (!send_following(x, credential, err))
        return false;
    client->clock_ahead_ms = answer_clock_ahead_ms(&x->answer);
    int64_t wait_ms = answer_wait_ms(&x->answer);
    if (wait_ms >= 0)
        note_limit(client, wait_ms);
    const char *sunset = http_header(&x->answer, "Sunset");
    if (sunset != NULL)
        snprintf(client->sunset, sizeof client->sunset, "%s", sunset);
    return answer_read(&x->answer, &x->result, err);
}

static bool can_wait_out_limit(const struct github_exchange *x)
{
    return github_limit_left_ms(x->client) <= (x->call->brief ? 0 : PATIENCE_MS);
}

/* All that comes before an attempt. A failure here is not retried: each step
 * has either had its own retries, or is the caller's refusal. */
static bool prepare(struct github_exchange *x, bool stale, char **credential, struct error *err)
{
    struct github_client *client = x->client;
    if (!can_wait_out_limit(x))
        return error_set(err, ERR_UNAVAILABLE, "GitHub's rate limit lasts another %d s",
                         (int)(github_limit_left_ms(client) / SECOND_MS));
    if (!github_wait(client, deadline_in(github_limit_left_ms(client)), err))
        return false;
    if (client->authorize == NULL)
        *credential = client->token == NULL ? NULL : xstrdup(client->token);
    else if (!client->authorize(client, x->call, stale, credential, err))
        return false;
    const struct github_guard *guard = &client->guard;
    return x->call->method == NULL || guard->may_write == NULL ||
           guard->may_write(guard->context, err);
}

static bool pause_after(struct github_exchange *x, int attempts, struct error *err)
{
    if (err->kind != ERR_UNAVAILABLE || x->call->brief || attempts >= MAX_ATTEMPTS ||
        !can_wait_out_limit(x))
        return false;
    log_debug("%s; trying again", err->message);
    /* A write that is still on its way in needs time to show. */
    int64_t pause_ms = x->call->has_landed != NULL ? SECOND_MS : FIRST_PAUSE_MS << (attempts - 1);
    return github_wait(x->client, deadline_in(pause_ms), err);
}

static bool is_refusal(const struct github_exchange *x, const struct error *err)
{
    if (x->answer.status == 404)
        return x->call->presence != GITHUB_OFTEN_ABSENT;
    return err->kind == ERR_REFUSED && (x->answer.status == 401 || x->answer.status == 403);
}

/* Whether the answer may be from a replica that has yet to hear of the token, or of the thing. */
static bool may_be_lag(const struct github_exchange *x, const struct error *err)
{
    const struct github_trial *trial = &x->client->trials[x->call->scope];
    bool has_retries = x->lag_retries < LAG_RETRIES;
    if (is_refusal(x, err) && !deadline_passed(trial->young_until))
        return has_retries || !trial->passed;
    return has_retries && err->kind == ERR_NOT_FOUND && x->call->presence == GITHUB_KNOWN_THERE;
}

static bool pause_for_lag(struct github_exchange *x, struct error *err)
{
    int64_t pause_ms = FIRST_LAG_PAUSE_MS;
    for (int i = 0; i < x->lag_retries; i++)
        pause_ms = MIN_OF(3 * pause_ms, LONGEST_LAG_PAUSE_MS);
    x->lag_retries++;
    return github_wait(x->client, deadline_in(pause_ms), err);
}

/* Succeeds if another attempt is in order, or if the write turns out to have landed. */
static bool recover(struct github_exchange *x, int attempts, bool *landed, struct error *err)
{
    const struct github_call *call = x->call;
    if (is_refusal(x, err) && x->client->on_refusal != NULL)
        x->client->on_refusal(x->client, call);
    if (!pause_after(x, attempts, err))
        return false;
    return call->has_landed == NULL || call->has_landed(call->context, landed, err);
}

static bool persist(struct github_exchange *x, struct error *err)
{
    bool stale = false, renewed = false, landed = false;
    for (int attempts = 0; !landed;) {
        AUTO_SECRET credential = NULL;
        if (!prepare(x, stale, &credential, err))
            return false;
        if (attempt(x, credential, err)) {
            x->client->trials[x->call->scope].passed = true;
            return true;
        }

        stale = false;
        if (may_be_lag(x, err)) {
            if (!pause_for_lag(x, err))
                return false;
        } else if (x->answer.status == 401 && !renewed && x->client->authorize != NULL) {
            stale = renewed = true;
        } else if (!recover(x, ++attempts, &landed, err)) {
            return false;
        }
    }
    return true;
}

/* `next_page` may be NULL. */
static bool perform(struct github_exchange x, json_t **out, char **next_page, struct error *err)
{
    bool ok = persist(&x, err);
    AUTO_HTTP_RESPONSE answer = x.answer;
    AUTO_JSON result = x.result;
    AUTO_FREE char *link = ok && next_page != NULL ? answer_next_page(&answer) : NULL;
    if (!ok || (link != NULL && !resolve_within_api(x.client, link, next_page, err)))
        return false;
    if (out != NULL)
        *out = TAKE(result);
    return true;
}

bool github_call(struct github_client *client, const struct github_call *call, json_t **out,
                 struct error *err)
{
    return perform((struct github_exchange){.client = client, .call = call}, out, NULL, err);
}

bool github_list(struct github_client *client, const struct github_call *call, const char *key,
                 github_visit_fn *visit, void *context, struct error *err)
{
    AUTO_FREE char *next = NULL;
    for (int pages = 0; pages < MAX_PAGES; pages++) {
        AUTO_FREE char *url = TAKE(next);
        AUTO_JSON page = NULL;
        struct github_exchange x = {.client = client, .call = call, .page_url = url};
        if (!perform(x, &page, &next, err))
            return false;
        const json_t *items = key == NULL ? page : json_at(page, key);
        if (!json_is_array(items))
            return error_set(err, ERR_PROTOCOL, "GitHub's answer is not a list");
        for (size_t i = 0; i < json_array_size(items); i++) {
            if (!visit(context, json_array_get(items, i)))
                return true;
        }
        if (next == NULL)
            return true;
    }
    return error_set(err, ERR_TOO_BIG, "GitHub's list has more than %d pages", MAX_PAGES);
}
