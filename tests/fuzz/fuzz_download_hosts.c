#include "app/review/gateway/download_hosts.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF document = BUF_INIT(size);
    buf_add(&document, span_bytes(data, size));
    const enum ecosystem ecosystems[] = {ECO_PYPI, ECO_CRATES};
    for (size_t i = 0; i < ARRAY_LEN(ecosystems); i++) {
        AUTO_FREE char *prefix =
            download_hosts_parse(ecosystems[i], "https://index.invalid/a/simple/pip/", &document);
        if (prefix != NULL && !span_starts(span_of(prefix), "http"))
            __builtin_trap();
    }
    return 0;
}
