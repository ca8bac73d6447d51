#include "app/review/config/config.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    AUTO(config) config = config_new();
    if (config_apply(config, "config", span_bytes(data, size), &err))
        config_ignores(config, "vendor/a/b.c");
    return 0;
}
