/* llm.h: conversations in which a model uses tools.
 * Nothing that the model or its server sends is trusted: it is capped, has a
 * deadline, and reaches a tool only after it has been checked. */
#pragma once

#include "base/http_aws.h"
#include "base/json.h"

enum llm_provider { LLM_ANTHROPIC, LLM_OPENAI, LLM_OPENAI_COMPATIBLE };

/* Whether requests mark what the server should cache. */
enum llm_marks { LLM_MARKS_AUTO, LLM_MARKS_ON, LLM_MARKS_OFF };

#define LLM_OUTPUT_TOKENS_MAX 128000
#define LLM_HEADERS_MAX 32

/* The strings must outlive the llm. */
struct llm_options {
    enum llm_provider provider;
    const char *url; /* the base that the vendor's SDK takes */
    const char *model;
    const char *fallback_model; /* takes over after a refusal or an outage; may be NULL */
    const char *const *headers; /* more, as "Name: value", up to a NULL; may be NULL */
    struct http_aws aws;        /* signs each request, if it has a secret */
    enum llm_marks marks;
    const char *api_key;    /* may be NULL */
    const char *key_header; /* NULL for "Authorization: Bearer" */
    const char *effort;     /* NULL for the model's own default */
    const char *cap_field;  /* what Chat Completions calls the output cap */
    int64_t output_tokens;  /* the cap on one reply; raised when one is cut off */
    int64_t retries;        /* of one request; a rate limit does not count */
    int64_t retry_wait_ms;  /* the most that those retries may wait in all */
    int64_t idle_timeout_ms;
    struct http_options http;

    /* If it is not NULL, requests go over this link to relay.h, which has the secrets above. */
    const int *relay;
};

struct llm_usage {
    int64_t input_tokens; /* with the two below */
    int64_t cached_tokens;
    int64_t cache_write_tokens;
    int64_t output_tokens;
    bool used_fallback; /* some of these are the fallback model's */
};

void llm_usage_add(struct llm_usage *total, const struct llm_usage *more);

struct llm_result {
    struct buf text; /* for the model */
    bool failed;
    bool final; /* ends the conversation */
};

struct llm_task {
    /* Servers cache a prompt by its prefix. So of the tasks that agree in these
     * three, one goes first, and the others wait until its reply begins. */
    const json_t *tools; /* an array of `name`, `description` and `parameters` */
    struct span system;
    struct span shared;

    struct span own; /* follows `shared` in the first message */

    /* The tool that delivers results, or NULL. Weaker models write its arguments
     * as text instead of calling it; such an answer counts as the call. */
    const char *answer_tool;

    /* The tool whose `final` result alone may end the conversation, or NULL. */
    const char *final_tool;

    size_t result_limit; /* the ceiling of a result's text */

    /* Before each turn. It sets the turn's deadline, or fails the task. */
    bool (*admit)(void *context, int64_t expected_tokens, struct deadline *by, struct error *err);

    /* After each admitted turn, whatever became of it. May be NULL. */
    void (*account)(void *context, const struct llm_usage *usage);

    /* Runs one of `tools`. The arguments fit its schema, and hold no null. */
    void (*call)(void *context, const char *tool, const json_t *arguments,
                 struct llm_result *result);
    void *context;
};

/* Any thread may use it. Once the server refuses the key, the model's name or
 * the bill, every later task fails in the same way without a request. */
struct llm;

NONNULL_RESULT struct llm *llm_new(const struct llm_options *options);
void llm_free(struct llm *llm);
DEFINE_CLEANUP(llm)

/* Converses until a result is final or, without a `final_tool`, until the model
 * answers without calling a tool. Appends as much as fits of that answer to `words`,
 * which may be NULL. With a `final_tool`, `words` gets whatever the model wrote in
 * place of a call, even if the task fails. ERR_TOO_BIG means that the task does not
 * fit the model's context. Neither errors nor words hold the key. */
MUST_USE bool llm_run(struct llm *llm, const struct llm_task *task, struct buf *words,
                      struct error *err);
