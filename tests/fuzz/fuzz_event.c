/* The input is an event's name on one line, and then its payload. */
#include <stdlib.h>

#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "webhooks/event.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span payload = span_bytes(data, size), line = {0};
    span_take_line(&payload, &line);
    AUTO_FREE char *name = span_dup(line);
    AUTO_EVENT event = {0};
    struct error err = {0};
    if (event_parse(name, payload, &event, &err) && event.repository &&
        !text_is_name(span_of(event.repository), "-_./"))
        abort();
    return 0;
}
