#include "app/protocol/request.h"

#include <stdlib.h>

static const char *const kind_names[] = {"review", "ask", "run", "plan", "try", "warm", NULL};

static const struct field submodule_fields[] = {
    {FIELD(request_submodule, url, TEXT, REQUIRED)},
    {FIELD(request_submodule, token, TEXT, REQUIRED)},
    {0},
};
static const struct shape submodule_shape = {sizeof(struct request_submodule), submodule_fields,
                                             NULL};

static const struct field source_fields[] = {
    {FIELD(request_source, url, TEXT, OPTIONAL)},
    {FIELD(request_source, path, TEXT, OPTIONAL)},
    {FIELD(request_source, api_url, TEXT, OPTIONAL)},
    {FIELD(request_source, user, TEXT, OPTIONAL)},
    {FIELD(request_source, token, TEXT, OPTIONAL)},
    {FIELD(request_source, submodules, ARRAY, OPTIONAL), .shape = &submodule_shape,
     .count = offsetof(struct request_source, submodule_count)},
    {0},
};
static const struct shape source_shape = {sizeof(struct request_source), source_fields, NULL};

static const struct field pull_fields[] = {
    {FIELD(request_pull, number, INT, REQUIRED)},
    {FIELD(request_pull, title, TEXT, REQUIRED)},
    {FIELD(request_pull, body, TEXT, REQUIRED)},
    {FIELD(request_pull, author, TEXT, REQUIRED)},
    {FIELD(request_pull, labels, TEXTS, REQUIRED)},
    {FIELD(request_pull, head_ref, TEXT, REQUIRED)},
    {FIELD(request_pull, base_ref, TEXT, REQUIRED)},
    {FIELD(request_pull, draft, BOOL, REQUIRED)},
    {FIELD(request_pull, fork, BOOL, REQUIRED)},
    {0},
};
static const struct shape pull_shape = {sizeof(struct request_pull), pull_fields, NULL};

static const struct field remark_fields[] = {
    {FIELD(request_remark, heading, TEXT, REQUIRED)},
    {FIELD(request_remark, text, TEXT, REQUIRED)},
    {0},
};
static const struct shape remark_shape = {sizeof(struct request_remark), remark_fields, NULL};

static const struct field review_request_fields[] = {
    {FIELD(review_request, kind, ENUM, REQUIRED), .names = kind_names},
    {FIELD(review_request, text, TEXT, OPTIONAL)},
    {FIELD(review_request, run_id, TEXT, OPTIONAL)},
    {FIELD(review_request, delivery, TEXT, OPTIONAL)},
    {FIELD(review_request, repository, TEXT, OPTIONAL)},
    {FIELD(review_request, source, STRUCT, REQUIRED), .shape = &source_shape},
    {FIELD(review_request, cache_key, TEXT, OPTIONAL)},
    {FIELD(review_request, head, TEXT, REQUIRED)},
    {FIELD(review_request, base_tip, TEXT, REQUIRED)},
    {FIELD(review_request, merge_base, TEXT, OPTIONAL)},
    {FIELD(review_request, default_tip, TEXT, OPTIONAL)},
    {FIELD(review_request, owner_config, TEXT, OPTIONAL)},
    {FIELD(review_request, config_name, TEXT, OPTIONAL)},
    {FIELD(review_request, config_text, TEXT, OPTIONAL)},
    {FIELD(review_request, pull, POINTER, OPTIONAL), .shape = &pull_shape},
    {FIELD(review_request, commanded, BOOL, REQUIRED)},
    {FIELD(review_request, evidence_only, TEXT, OPTIONAL)},
    {FIELD(review_request, cold, BOOL, OPTIONAL)},
    {FIELD(review_request, may_wait_for_layers, BOOL, OPTIONAL)},
    {FIELD(review_request, waited_ms, INT, OPTIONAL)},
    {FIELD(review_request, for_stranger, BOOL, OPTIONAL)},
    {FIELD(review_request, after_push, BOOL, OPTIONAL)},
    {FIELD(review_request, may_retry, BOOL, OPTIONAL)},
    {FIELD(review_request, agent, TEXT, OPTIONAL)},
    {FIELD(review_request, token_budget, INT, FLAGGED),
     .flag = offsetof(struct review_request, has_token_budget)},
    {FIELD(review_request, title, TEXT, OPTIONAL)},
    {FIELD(review_request, description, TEXT, OPTIONAL)},
    {FIELD(review_request, issues, ARRAY, OPTIONAL), .shape = &remark_shape,
     .count = offsetof(struct review_request, issue_count)},
    {FIELD(review_request, comments, ARRAY, OPTIONAL), .shape = &remark_shape,
     .count = offsetof(struct review_request, comment_count)},
    {FIELD(review_request, dismissals, TEXTS, OPTIONAL)},
    {FIELD(review_request, earlier, POINTER, OPTIONAL), .shape = &history_shape},
    {0},
};
const struct shape review_request_shape = {sizeof(struct review_request), review_request_fields,
                                           NULL};

void review_request_free(struct review_request *request)
{
    if (request != NULL)
        codec_release(&review_request_shape, request);
    free(request);
}

struct review_request *review_request_for_layers(const struct review_request *request)
{
    struct review_request *warm = xcalloc(1, sizeof *warm);
    *warm = (struct review_request){
        .kind = REQUEST_WARM,
        .run_id = codec_optional(request->run_id),
        .delivery = codec_optional(request->delivery),
        .repository = codec_optional(request->repository),
        .source.url = codec_optional(request->source.url),
        .source.path = codec_optional(request->source.path),
        .source.api_url = codec_optional(request->source.api_url),
        .source.user = codec_optional(request->source.user),
        .cache_key = codec_optional(request->cache_key),
        .head = xstrdup(request->base_tip),
        .base_tip = xstrdup(request->base_tip),
        .merge_base = xstrdup(request->base_tip),
        .owner_config = codec_optional(request->owner_config),
        .config_name = codec_optional(request->config_name),
        .config_text = codec_optional(request->config_text),
        .for_stranger = !review_request_is_trusted(request),
    };
    return warm;
}

bool review_request_is_trusted(const struct review_request *request)
{
    if (request->for_stranger)
        return false;
    return request->pull == NULL || !request->pull->fork || request->commanded;
}
