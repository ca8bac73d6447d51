/* The list of deliveries that a web process sends its broker. */
#include <stdlib.h>

#include "app/protocol/broker.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    AUTO_FREE struct broker_delivery *deliveries = NULL;
    size_t count = 0, bytes = 0;
    if (!broker_list_parse(span_bytes(data, size), &deliveries, &count, &bytes, &err))
        return 0;

    /* The broker cuts its buffer up by these sizes, so they must add up to it. */
    if (bytes > BROKER_MAX_BODY_BYTES)
        abort();
    for (size_t i = 0; i < count; i++) {
        if (deliveries[i].size > bytes || text_has_control(span_of(deliveries[i].id)))
            abort();
        bytes -= deliveries[i].size;
    }
    if (bytes != 0)
        abort();
    return 0;
}
