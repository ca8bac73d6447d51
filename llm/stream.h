/* stream.h: the body of a successful response, turned into a reply. */
#pragma once

#include "llm/provider.h"

struct stream;

/* Some servers ignore the request to stream, and send one JSON document. */
NONNULL_RESULT struct stream *stream_new(const struct provider *provider, bool is_document);
void stream_free(struct stream *stream);
DEFINE_CLEANUP(stream)

/* False once no more bytes are wanted, whether all went well or not. */
bool stream_feed(struct stream *stream, struct span bytes);

/* True once the model has begun to reply. */
bool stream_began(const struct stream *stream);

/* True once it has thought or written anything. */
bool stream_has_output(const struct stream *stream);

/* Call it once, when the body has ended. `cause`, unless NULL, is why it did. */
void stream_finish(struct stream *stream, const json_t *history, const char *cause,
                   struct reply *reply);
