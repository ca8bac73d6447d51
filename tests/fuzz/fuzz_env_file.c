#include "app/settings/env_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    AUTO_JSON entries = json_object();
    if (!env_file_parse(span_bytes(data, size), entries, &err) && err.kind != ERR_INVALID)
        __builtin_trap();
    return 0;
}
