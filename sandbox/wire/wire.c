#include "sandbox/wire/wire.h"

bool wire_send(int fd, enum wire_type type, struct span body, struct deadline by, struct error *err)
{
    AUTO_BUF frame = BUF_INIT(WIRE_REQUEST_MAX + 2 * sizeof(uint32_t));
    buf_add_be32(&frame, type);
    buf_add_be32(&frame, (uint32_t)body.len);
    buf_add(&frame, body);
    return buf_check(&frame, "the frame", err) && io_write_all(fd, buf_span(&frame), by, err);
}
