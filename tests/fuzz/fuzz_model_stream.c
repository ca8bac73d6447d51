/* A model server's response. The first byte picks the API, and the second where
 * the bytes are split. */
#include <stdlib.h>

#include "llm/stream.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct provider *const providers[] = {&provider_anthropic, &provider_responses,
                                                       &provider_chat};
    if (size < 2)
        return 0;
    AUTO(stream) stream = stream_new(providers[data[0] % 3], data[0] % 6 >= 3);
    struct span rest = span_bytes(data + 2, size - 2);
    for (struct span piece;
         rest.len > 0 && span_take(&rest, MIN_OF(rest.len, data[1] + 1U), &piece);) {
        if (!stream_feed(stream, piece))
            break;
    }
    AUTO_JSON history = json_array();
    AUTO_REPLY reply = reply_init();
    stream_finish(stream, history, NULL, &reply);

    /* What goes back to the server must be JSON, and no count may pay into a budget. */
    AUTO_BUF sent = BUF_INIT(64 * MIB);
    json_add_to_buf(&sent, reply.items);
    if (sent.overflowed || reply.usage.input_tokens < 0 || reply.usage.output_tokens < 0)
        abort();
    return 0;
}
