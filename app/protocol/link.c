#include "app/protocol/link.h"

static bool lost(struct error *err)
{
    err->kind = ERR_UNAVAILABLE;
    return error_wrap(err, "another process of the service does not answer");
}

/* frame_write(), but in one write: each would wake the other process. */
static bool send_frame(int fd, uint32_t type, struct span body, struct error *err)
{
    AUTO_BUF frame = BUF_INIT(UINT32_MAX);
    buf_add_be32(&frame, type);
    buf_add_be32(&frame, (uint32_t)body.len);
    buf_add(&frame, body);
    return buf_check(&frame, "a frame", err) &&
           io_write_all(fd, buf_span(&frame), DEADLINE_NEVER, err);
}

bool link_send(int fd, uint32_t type, struct span body, struct error *err)
{
    return send_frame(fd, type, body, err) || lost(err);
}

bool link_ask(int fd, uint32_t type, struct span body, struct buf *answer, struct error *err)
{
    return link_send(fd, type, body, err) && link_await(fd, answer, err);
}

bool link_await(int fd, struct buf *answer, struct error *err)
{
    AUTO_BUF body = BUF_INIT(MAX_OF(sizeof err->message, answer == NULL ? 0 : answer->limit));
    uint32_t kind = ERR_NONE;
    if (!frame_read(fd, DEADLINE_NEVER, &kind, &body, err))
        return lost(err);
    if (kind != ERR_NONE)
        return error_set(err, (enum error_kind)kind, "%s", buf_str(&body));
    if (answer == NULL)
        return true;
    buf_truncate(answer, 0);
    buf_add(answer, buf_span(&body));
    return buf_check(answer, "the answer", err);
}

bool link_answer(int fd, struct span answer, const struct error *failure, struct error *err)
{
    if (failure == NULL)
        return send_frame(fd, ERR_NONE, answer, err);
    enum error_kind kind = failure->kind == ERR_NONE ? ERR_SYSTEM : failure->kind;
    return send_frame(fd, kind, span_of(failure->message), err);
}
