#include "llm/stream.h"

#include <stdlib.h>

#include "llm/sse.h"

#define EVENT_MAX_BYTES (4 * MIB)

/* Chat Completions wraps each token in some 300 bytes. */
#define STREAM_MAX_BYTES (64 * MIB)

struct stream {
    const struct provider *provider;
    bool is_document;
    struct buf document;
    struct sse sse;
    struct draft draft;
    size_t bytes;
    bool began;
    json_t *server_error;
    struct error flaw; /* in what the server sent */
};

/* An error is under `error`, or is the event itself. */
static json_t *error_in(json_t *value)
{
    json_t *error = json_at(value, "error");
    if (json_is_object(error) || json_is_string(error))
        return error;
    return json_is_at(value, "type", "error") ? value : NULL;
}

static bool is_over(const struct stream *stream)
{
    return stream->draft.ended || stream->server_error != NULL || stream->flaw.kind != ERR_NONE;
}

static bool on_event(void *context, struct span data, struct error *err)
{
    struct stream *stream = context;
    const char *last = stream->provider->last_event;
    data = span_trim(data);
    if (last != NULL && span_is(data, last) && !is_over(stream))
        stream->draft.ended = true;
    /* What is not an object can only be an event that we do not know. */
    if (is_over(stream) || !span_starts(data, "{"))
        return true;

    AUTO_JSON event = NULL;
    if (!json_parse(data, &event, err))
        return false;
    stream->server_error = json_incref(error_in(event));
    if (stream->server_error != NULL)
        return true;
    stream->began = true;
    return stream->provider->read_event(&stream->draft, event, err);
}

struct stream *stream_new(const struct provider *provider, bool is_document)
{
    struct stream *stream = xcalloc(1, sizeof *stream);
    stream->provider = provider;
    stream->is_document = is_document;
    stream->document = BUF_INIT(EVENT_MAX_BYTES);
    stream->sse = sse_init(EVENT_MAX_BYTES, on_event, stream);
    stream->draft = draft_init();
    return stream;
}

void stream_free(struct stream *stream)
{
    if (stream == NULL)
        return;
    buf_release(&stream->document);
    sse_release(&stream->sse);
    draft_release(&stream->draft);
    json_decref(stream->server_error);
    free(stream);
}

bool stream_feed(struct stream *stream, struct span bytes)
{
    stream->bytes += bytes.len;
    if (stream->bytes > STREAM_MAX_BYTES)
        return error_set(&stream->flaw, ERR_TOO_BIG, "it is larger than %zu bytes",
                         STREAM_MAX_BYTES);
    if (!stream->is_document)
        return sse_feed(&stream->sse, bytes, &stream->flaw) && !is_over(stream);
    buf_add(&stream->document, bytes);
    return buf_check(&stream->document, "it", &stream->flaw);
}

bool stream_began(const struct stream *stream)
{
    return stream->began;
}

bool stream_has_output(const struct stream *stream)
{
    return stream->draft.has_output;
}

static void read_document(struct stream *stream)
{
    AUTO_JSON document = NULL;
    if (!json_parse(buf_span(&stream->document), &document, &stream->flaw))
        return;
    json_object_update(stream->draft.response, document);
    stream->draft.ended = true;
    stream->began = error_in(document) == NULL;
    stream->draft.has_output = stream->began;
}

void stream_finish(struct stream *stream, const json_t *history, const char *cause,
                   struct reply *reply)
{
    if (stream->is_document && cause == NULL && !is_over(stream))
        read_document(stream);
    draft_settle(&stream->draft);
    json_t *response = stream->draft.response;
    reply->usage = stream->provider->read_usage(response);

    const json_t *error = stream->server_error != NULL ? stream->server_error : error_in(response);
    if (error != NULL)
        reply_read_error(reply, 0, error);
    else if (stream->draft.ended)
        stream->provider->read_response(response, history, reply);
    else if (stream->flaw.kind != ERR_NONE)
        reply_fail(reply, stream->flaw.kind == ERR_TOO_BIG ? OUTCOME_FAILED : OUTCOME_TRANSIENT,
                   "the model's reply cannot be read: %s", stream->flaw.message);
    else
        reply_fail(reply, OUTCOME_TRANSIENT, "the model's reply broke off%s%s",
                   cause != NULL ? ": " : "", cause != NULL ? cause : "");
}
