/* The input is what a QEMU that has been taken over asks of its disk. */
#include <unistd.h>

#include "sandbox/disk/nbd.h"
#include "sandbox/jail/scratch.h"
#include "tests/fuzz/peer.h"

/* All that is read then fits in the socket, and its last block is not a whole one. */
#define SIZE (16 * KIB + 512)

static void drain(int fd)
{
    static char bytes[2 * SIZE];
    while (read(fd, bytes, sizeof bytes) > 0)
        continue;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char chunk[NBD_CHUNK];
    struct error err = {0};
    int file = -1;
    AUTO(disk) base = NULL;
    AUTO(disk) disk = NULL;
    if (!scratch_in_memory("fuzz", &file, &err) || ftruncate(file, SIZE) < 0 ||
        !disk_from_file(file, &base, &err) || !disk_freeze(base, &err) ||
        !disk_fork(base, "/tmp", true, &disk, &err))
        abort();
    AUTO_FD qemu = -1;
    AUTO_FD fd = fuzz_peer(data, size, &qemu);
    while (nbd_answer(fd, disk, chunk, &err))
        drain(qemu);
    if (err.kind != ERR_CLOSED && err.kind != ERR_PROTOCOL)
        abort();
    if (lseek(disk_file(disk), 0, SEEK_END) > (off_t)SIZE || !disk_read(disk, 0, chunk, SIZE, &err))
        abort();
    return 0;
}
