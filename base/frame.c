#include "base/frame.h"

#include <endian.h>

bool frame_read(int fd, struct deadline by, uint32_t *type, struct buf *body, struct error *err)
{
    uint32_t header[2];
    if (!io_read_exact(fd, header, sizeof header, by, err))
        return false;

    /* The peer picks the length, so the ceiling is checked before allocating. */
    size_t len = be32toh(header[1]);
    buf_truncate(body, 0);
    char *to = buf_extend(body, len);
    if (to == NULL)
        return error_set(err, ERR_TOO_BIG, "a frame of %zu bytes is past the limit of %zu", len,
                         body->limit);
    if (!io_read_exact(fd, to, len, by, err))
        return false;
    *type = be32toh(header[0]);
    return true;
}

bool frame_write(int fd, uint32_t type, struct span body, struct deadline by, struct error *err)
{
    if (body.len > UINT32_MAX)
        return error_set(err, ERR_TOO_BIG, "a frame of %zu bytes is too large", body.len);
    uint32_t header[2] = {htobe32(type), htobe32((uint32_t)body.len)};
    return io_write_all(fd, span_bytes(header, sizeof header), by, err) &&
           io_write_all(fd, body, by, err);
}
