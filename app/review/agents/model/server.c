#include "app/review/agents/model/server.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"

static bool read_model(const struct settings *s, struct llm_options *llm, struct error *err)
{
    llm->fallback_model = settings_get(s, "LLM_FALLBACK_MODEL");
    llm->marks = (enum llm_marks)settings_choice(s, "LLM_CACHE_MARKS");
    llm->effort = settings_choice_name(s, "LLM_EFFORT");
    struct span effort = span_of(llm->effort);
    if (llm->provider == LLM_ANTHROPIC && (span_is(effort, "none") || span_is(effort, "minimal")))
        return error_set(
            err, ERR_INVALID,
            "GLOVEBOX_LLM_EFFORT must be low, medium, high, xhigh or max for anthropic, not \"%s\"",
            llm->effort);
    return settings_require(s, "LLM_MODEL", &llm->model, err);
}

static bool frames_the_request(struct span name)
{
    return span_is_nocase(name, "Content-Length") || span_is_nocase(name, "Transfer-Encoding");
}

/* Errors quote nothing, since a header may hold a gateway's key. */
static bool add_header(struct strlist *headers, struct span line, struct error *err)
{
    struct span name = {0};
    span_take_field(&line, ':', &name);
    name = span_trim(name);
    struct span value = span_trim(line);
    if (!text_is_name(name, "-_") || value.len == 0 || text_has_control(value))
        return error_set(err, ERR_INVALID, "header %zu is not of the form \"Name: value\"",
                         headers->len + 1);
    if (frames_the_request(name))
        return error_set(err, ERR_INVALID, "%.*s cannot be set", SPAN_ARG(name));
    if (headers->len == LLM_HEADERS_MAX)
        return error_set(err, ERR_INVALID, "there are more than %d headers", LLM_HEADERS_MAX);
    strlist_addf(headers, "%.*s: %.*s", SPAN_ARG(name), SPAN_ARG(value));
    return true;
}

static bool read_headers(const struct settings *s, struct strlist *headers, struct error *err)
{
    struct span rest = span_of(settings_get(s, "LLM_HEADERS"));
    char separator = span_has_byte(rest, '\n') ? '\n' : ';';
    for (struct span line; span_take_field(&rest, separator, &line);) {
        if (span_trim(line).len > 0 && !add_header(headers, line, err))
            return error_wrap(err, "GLOVEBOX_LLM_HEADERS");
    }
    return true;
}

static bool read_key(const struct settings *s, struct llm_options *llm, struct error *err)
{
    const char *key_header = settings_choice_name(s, "LLM_KEY_HEADER");
    llm->key_header = span_is(span_of(key_header), "authorization") ? NULL : key_header;
    llm->api_key = settings_get(s, "LLM_API_KEY");
    if (text_has_control(span_of(llm->api_key)))
        return error_set(err, ERR_INVALID, "GLOVEBOX_LLM_API_KEY holds a control character");
    return llm->provider == LLM_OPENAI_COMPATIBLE ||
           settings_require(s, "LLM_API_KEY", &llm->api_key, err);
}

static bool parse_aws_credentials(const char *text, struct model_server *server,
                                  struct http_aws *aws, struct error *err)
{
    struct error unquotable = {0};
    if (json_parse(span_of(text), &server->aws_credentials, &unquotable)) {
        aws->key_id = json_str_at(server->aws_credentials, "AccessKeyId");
        aws->secret = json_str_at(server->aws_credentials, "SecretAccessKey");
    }
    if (!text_is_name(span_of(aws->key_id), "") || aws->secret == NULL)
        return error_set(err, ERR_INVALID, "expected JSON with AccessKeyId and SecretAccessKey");
    log_hide(aws->secret);

    const char *token = json_str_at(server->aws_credentials, "SessionToken");
    if (span_of(token).len == 0)
        return true;
    log_hide(token);
    AUTO_SECRET header = xasprintf("x-amz-security-token: %s", token);
    return add_header(&server->headers, span_of(header), err);
}

static bool read_aws(const struct settings *s, struct model_server *server, struct http_aws *aws,
                     struct error *err)
{
    if (settings_is_set(s, "LLM_API_KEY"))
        return error_set(err, ERR_INVALID,
                         "both GLOVEBOX_LLM_API_KEY and GLOVEBOX_LLM_AWS_CREDENTIALS are set");
    const char *url = NULL;
    if (!settings_require(s, "LLM_URL", &url, err) ||
        !settings_require(s, "LLM_AWS_REGION", &aws->region, err))
        return error_wrap(err, "GLOVEBOX_LLM_AWS_CREDENTIALS");
    if (!text_is_name(span_of(aws->region), "-"))
        return error_set(err, ERR_INVALID,
                         "GLOVEBOX_LLM_AWS_REGION must be a name such as us-east-1");
    aws->service = span_contains(span_of(url), "bedrock-mantle") ? "bedrock-mantle" : "bedrock";
    if (!parse_aws_credentials(settings_get(s, "LLM_AWS_CREDENTIALS"), server, aws, err))
        return error_wrap(err, "GLOVEBOX_LLM_AWS_CREDENTIALS");
    return true;
}

bool server_read(const struct settings *s, struct model_server *server, struct llm_options *llm,
                 struct error *err)
{
    static const char *const urls[] = {
        [LLM_ANTHROPIC] = "https://api.anthropic.com",
        [LLM_OPENAI] = "https://api.openai.com/v1",
        [LLM_OPENAI_COMPATIBLE] = NULL,
    };
    if (!settings_url(s, "LLM_URL", urls[llm->provider], &server->url, err))
        return false;
    llm->url = server->url;
    return read_model(s, llm, err);
}

bool server_read_secrets(const struct settings *s, struct model_server *server,
                         struct llm_options *llm, struct error *err)
{
    if (!read_headers(s, &server->headers, err))
        return false;
    bool signs = settings_is_set(s, "LLM_AWS_CREDENTIALS");
    bool ok = signs ? read_aws(s, server, &llm->aws, err) : read_key(s, llm, err);
    llm->headers = strlist_vector(&server->headers);
    llm->http = settings_http(s);
    return ok;
}

void server_release(struct model_server *server)
{
    free(server->url);
    strlist_release(&server->headers);
    json_decref(server->aws_credentials);
}
