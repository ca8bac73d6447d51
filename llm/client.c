#include "llm/client.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/crypto.h"
#include "base/log.h"
#include "base/thread.h"
#include "llm/attempt.h"

#define TRUSTED_WAITS 4
#define FIRST_BACKOFF_MS 500
#define LONGEST_BACKOFF_MS (8 * SECOND_MS)

/* What a server has refused for one model. */
struct llm_model {
    const char *name;
    struct error barred;
    bool refuses_marks;
};

struct llm {
    struct llm_options options;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct strlist led;    /* cache keys that some task has set out with */
    struct strlist opened; /* those that nobody need wait for any more */
    struct llm_model usual, fallback;
};

struct client {
    struct llm *llm;
    struct llm_model *model;
    bool marked;
    const struct llm_task *task;
    struct http_client *http;
    char cache_key[SHA256_HEX_SIZE];
    bool leads;
};

struct llm *llm_new(const struct llm_options *options)
{
    struct llm *llm = xcalloc(1, sizeof *llm);
    llm->options = *options;
    llm->usual.name = options->model;
    llm->fallback.name = options->fallback_model;
    pthread_mutex_init(&llm->lock, NULL);
    pthread_cond_init(&llm->changed, NULL);
    return llm;
}

void llm_free(struct llm *llm)
{
    if (llm == NULL)
        return;
    strlist_release(&llm->led);
    strlist_release(&llm->opened);
    pthread_cond_destroy(&llm->changed);
    pthread_mutex_destroy(&llm->lock);
    free(llm);
}

struct http_client *client_connection(const struct llm_options *options)
{
    struct http_client *http = http_client_new(&options->http);
    if (options->aws.secret != NULL)
        http_sign_for_aws(http, &options->aws);
    return http;
}

struct client *client_new(struct llm *llm, const struct llm_task *task)
{
    struct client *client = xcalloc(1, sizeof *client);
    client->llm = llm;
    client->task = task;
    client->model = &llm->usual;
    if (llm->options.relay == NULL)
        client->http = client_connection(&llm->options);

    AUTO_BUF prefix = BUF_INIT(ATTEMPT_BODY_MAX_BYTES);
    json_add_to_buf(&prefix, task->tools);
    buf_add(&prefix, task->system);
    buf_add(&prefix, task->shared);
    crypto_sha256_hex(buf_span(&prefix), client->cache_key);
    return client;
}

void client_free(struct client *client)
{
    if (client == NULL)
        return;
    http_client_free(client->http);
    free(client);
}

const struct provider *client_provider_for(const struct llm_options *options)
{
    static const struct provider *const providers[] = {
        [LLM_ANTHROPIC] = &provider_anthropic,
        [LLM_OPENAI] = &provider_responses,
        [LLM_OPENAI_COMPATIBLE] = &provider_chat,
    };
    return providers[options->provider];
}

const struct provider *client_provider(const struct client *client)
{
    return client_provider_for(&client->llm->options);
}

const struct llm_options *client_options(const struct client *client)
{
    return &client->llm->options;
}

static bool should_mark(const struct client *client)
{
    enum llm_marks marks = client_options(client)->marks;
    LOCKED(&client->llm->lock);
    if (client->model->refuses_marks || marks == LLM_MARKS_OFF)
        return false;
    return marks == LLM_MARKS_ON || client_provider(client)->needs_marks(client->model->name);
}

void client_open(struct client *client, json_t *history, struct span own)
{
    client->marked = should_mark(client);
    client_provider(client)->open(history, client->task, own, client->marked);
}

bool client_drop_marks(struct client *client)
{
    LOCKED(&client->llm->lock);
    if (client->marked)
        client->model->refuses_marks = true;
    return client->marked;
}

bool client_fall_back(struct client *client)
{
    struct llm_model *fallback = &client->llm->fallback;
    if (fallback->name == NULL || client->model == fallback)
        return false;
    client->model = fallback;
    return true;
}

/* A prefix is in the server's cache only once a reply to it has begun. Tasks
 * that set out together would each pay to put it there. */
static void lead_or_wait(struct client *client, struct deadline by)
{
    struct llm *llm = client->llm;
    LOCKED(&llm->lock);
    if (!strlist_has(&llm->led, client->cache_key)) {
        strlist_add(&llm->led, client->cache_key);
        client->leads = true;
        return;
    }
    while (!strlist_has(&llm->opened, client->cache_key) &&
           deadline_cond_wait(&llm->changed, &llm->lock, by))
        continue;
}

static void let_others_follow(void *context)
{
    struct client *client = context;
    if (!client->leads)
        return;
    client->leads = false;
    LOCKED(&client->llm->lock);
    strlist_add(&client->llm->opened, client->cache_key);
    pthread_cond_broadcast(&client->llm->changed);
}

static bool is_barred(const struct client *client, struct reply *reply)
{
    LOCKED(&client->llm->lock);
    if (client->model->barred.kind == ERR_NONE)
        return false;
    reply_fail(reply, OUTCOME_BARRED, "%s", client->model->barred.message);
    return true;
}

static void bar(struct client *client, const struct error *why)
{
    LOCKED(&client->llm->lock);
    client->model->barred = *why;
}

static int64_t backoff_ms(int64_t failures)
{
    int64_t full = MIN_OF(FIRST_BACKOFF_MS << MIN_OF(failures, 8), LONGEST_BACKOFF_MS);
    uint16_t jitter = 0;
    crypto_random(&jitter, sizeof jitter);
    return full - jitter % (full / 4);
}

/* The wait that a rate limit names takes no account of our other conversations. So when it
 * has proved too short several times, it grows. */
static int64_t wait_after(const struct reply *reply, int64_t earlier)
{
    if (reply->wait_ms < 0)
        return backoff_ms(earlier);
    if (reply->outcome == OUTCOME_LIMITED && earlier >= TRUSTED_WAITS)
        return reply->wait_ms + backoff_ms(earlier - TRUSTED_WAITS);
    return reply->wait_ms;
}

/* Leaves the last attempt's reply, and the usage of all of them in `spent`. */
static void send_with_retries(struct client *client, const struct llm_attempt *attempt,
                              struct reply *reply, struct llm_usage *spent)
{
    const struct llm_options *options = attempt->options;
    int64_t patience_ms = options->retry_wait_ms;
    int64_t failures = 0, limits = 0;
    while (!is_barred(client, reply)) {
        attempt_send(attempt, reply);
        llm_usage_add(spent, &reply->usage);
        if (reply->outcome == OUTCOME_BARRED)
            bar(client, &reply->why);
        if (!reply_may_pass(reply))
            return;

        /* Limits are by the minute, so only time ends those retries. */
        bool limited = reply->outcome == OUTCOME_LIMITED;
        if (!limited && failures == options->retries)
            return;
        int64_t wait_ms = wait_after(reply, limited ? limits++ : failures++);
        if (wait_ms > patience_ms || wait_ms >= deadline_left_ms(attempt->by)) {
            error_record_context(&reply->why, "no time to wait %" PRId64 " s and try again",
                                 (wait_ms + SECOND_MS - 1) / SECOND_MS);
            return;
        }
        log_info("%s; trying again in %" PRId64 " ms", reply->why.message, wait_ms);
        patience_ms -= wait_ms;
        deadline_sleep(deadline_in(wait_ms));
        reply_release(reply);
        *reply = reply_init();
    }
}

void client_send(struct client *client, json_t *history, int64_t output_tokens, struct reply *reply)
{
    const struct llm_task *task = client->task;
    struct prompt prompt = {
        .options = client_options(client),
        .task = task,
        .model = client->model->name,
        .marked = client->marked,
        .cache_key = client->cache_key,
        .history = history,
        .output_tokens = output_tokens,
    };
    AUTO_JSON request = client_provider(client)->request(&prompt);
    AUTO_BUF body = BUF_INIT(ATTEMPT_BODY_MAX_BYTES);
    json_add_to_buf(&body, request);
    if (body.overflowed) {
        reply_fail(reply, OUTCOME_OVERFLOW, "the conversation is too large to send");
        return;
    }

    struct llm_attempt attempt = {
        .options = prompt.options,
        .provider = client_provider(client),
        .model = prompt.model,
        .http = client->http,
        .history = history,
        .body = buf_span(&body),
        .on_begin = let_others_follow,
        .context = client,
    };
    if (!task->admit(task->context, attempt_guess_tokens(body.len), &attempt.by, &reply->why)) {
        reply->outcome = OUTCOME_FAILED;
        return;
    }
    struct llm_usage spent = {0};
    lead_or_wait(client, attempt.by);
    send_with_retries(client, &attempt, reply, &spent);
    let_others_follow(client);
    spent.used_fallback = client->model == &client->llm->fallback && spent.input_tokens > 0;
    if (task->account != NULL)
        task->account(task->context, &spent);
}
