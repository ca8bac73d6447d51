#include "guest/results/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void spool_open(struct spool *spool)
{
    char path[] = "/tmp/glovebox-spool.XXXXXX";
    *spool = (struct spool){.fd = mkostemp(path, O_CLOEXEC)};
    if (spool->fd >= 0)
        unlink(path);
    else
        spool->fd = memfd_create("spool", MFD_CLOEXEC);
    const char *map = mmap(NULL, SPOOL_MAX, PROT_READ, MAP_SHARED, spool->fd, 0);
    spool->map = map == MAP_FAILED ? NULL : map;
}

void spool_add(struct spool *spool, struct span bytes)
{
    while (bytes.len > 0 && !spool->has_lost) {
        size_t room = spool->map == NULL ? 0 : SPOOL_MAX - spool->len;
        ssize_t written = write(spool->fd, bytes.data, MIN_OF(bytes.len, room));
        if (written <= 0) {
            spool->has_lost = true;
            return;
        }
        spool->len += (size_t)written;
        bytes = span_tail(bytes, bytes.len - (size_t)written);
    }
}

struct span spool_span(const struct spool *spool)
{
    return span_bytes(spool->map, spool->len);
}
