/* One request on /dev/fuse. The kernel frames it, but a VMM chooses much of what it says. */
#include "sandbox/disk/fuse.h"
#include "tests/fuzz/overlay.h"
#include "tests/fuzz/peer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char message[FUSE_MESSAGE_MAX];
    struct error err = {0};
    AUTO(disk) disk = fuzz_overlay();
    AUTO_FD kernel = -1;
    AUTO_FD fd = fuzz_peer(data, size, &kernel);
    if (!fuse_answer(fd, disk, message, &err) && err.kind != ERR_PROTOCOL)
        abort();
    fuzz_check_overlay(disk);
    return 0;
}
