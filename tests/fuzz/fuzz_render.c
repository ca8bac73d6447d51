#include <stdio.h>

#include "tests/fuzz/fuzz.h"
#include "tests/unit/inert.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRLIST bodies = {0};
    inert_render_all(span_bytes(data, size), &bodies);
    for (size_t i = 0; i < bodies.len; i++) {
        const char *flaw = inert_flaw(bodies.items[i]);
        if (flaw != NULL) {
            fprintf(stderr, "%s in:\n%s\n", flaw, bodies.items[i]);
            abort();
        }
    }
    return 0;
}
