/* The error object of a model's server. */
#include <stdlib.h>

#include "llm/reply.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    AUTO_JSON error = NULL;
    if (!json_parse(span_bytes(data, size), &error, &err))
        error = json_text(span_bytes(data, size));
    AUTO_REPLY reply = reply_init();
    reply_read_error(&reply, 0, error);
    if (reply.wait_ms < -1 || reply.wait_ms > 24 * HOUR_MS)
        abort();
    return 0;
}
