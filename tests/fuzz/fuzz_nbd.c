/* The input is what a QEMU that has been taken over asks of its disk. */
#include "sandbox/disk/nbd.h"
#include "tests/fuzz/overlay.h"
#include "tests/fuzz/peer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char chunk[NBD_CHUNK];
    struct error err = {0};
    AUTO(disk) disk = fuzz_overlay();
    AUTO_FD qemu = -1;
    AUTO_FD fd = fuzz_peer(data, size, &qemu);
    while (nbd_answer(fd, disk, chunk, &err)) {
        while (read(qemu, chunk, sizeof chunk) > 0)
            continue;
    }
    if (err.kind != ERR_CLOSED && err.kind != ERR_PROTOCOL)
        abort();
    fuzz_check_overlay(disk);
    return 0;
}
