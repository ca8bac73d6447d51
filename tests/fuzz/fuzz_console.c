/* The last that a guest wrote on its console. */
#include <stdlib.h>

#include "sandbox/jail/console.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    console_explain(span_bytes(data, size), 1, &err);
    if (span_has_byte(span_of(err.message), '\033') || span_has_byte(span_of(err.message), '\n'))
        abort();
    return 0;
}
