/* The input is what a QEMU that has been taken over says on its control socket. */
#include "base/span.h"
#include "sandbox/vmm/qmp.h"
#include "tests/fuzz/peer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    AUTO_FD qemu = -1;
    AUTO_FD fd = fuzz_peer(data, size, &qemu);
    if (!qmp_migrate(fd, "{}", DEADLINE_NEVER, &err) && span_has_byte(span_of(err.message), '\033'))
        abort();
    return 0;
}
