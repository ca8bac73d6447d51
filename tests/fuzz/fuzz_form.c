#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "webhooks/form.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = span_bytes(data, size);
    struct error err = {0};
    AUTO_BUF value = BUF_INIT(size);
    if (!form_field(input, "payload", &value, &err) && err.kind != ERR_INVALID)
        abort();

    /* Any bytes survive being encoded and decoded. */
    AUTO_BUF form = BUF_INIT(3 * size + 16);
    buf_add_str(&form, "payload=");
    text_add_url_escaped(&form, input, "");
    buf_truncate(&value, 0);
    if (!form_field(buf_span(&form), "payload", &value, &err) || value.len != size ||
        memcmp(buf_str(&value), data, size) != 0)
        abort();
    return 0;
}
