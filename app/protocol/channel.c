#include "app/protocol/channel.h"

#include "base/frame.h"

#define FRAME_JSON 1

bool channel_send(int fd, const json_t *message, struct deadline by, struct error *err)
{
    AUTO_BUF body = BUF_INIT(CHANNEL_MAX_BYTES);
    json_add_to_buf(&body, message);
    return buf_check(&body, "the message", err) &&
           frame_write(fd, FRAME_JSON, buf_span(&body), by, err);
}

bool channel_receive(int fd, struct deadline by, json_t **message, struct error *err)
{
    AUTO_BUF body = BUF_INIT(CHANNEL_MAX_BYTES);
    uint32_t type = 0;
    if (!frame_read(fd, by, &type, &body, err))
        return false;
    if (type != FRAME_JSON)
        return error_set(err, ERR_PROTOCOL, "a frame of the unknown type %u", type);
    return json_parse(buf_span(&body), message, err);
}
