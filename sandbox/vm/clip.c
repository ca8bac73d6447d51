#include "sandbox/vm/clip.h"

#include "base/text.h"

#define MARK_ROOM 64

struct clip clip_init(size_t limit)
{
    limit = MIN_OF(limit, SIZE_MAX / 4);
    return (struct clip){.limit = limit, .head = BUF_INIT(limit), .tail = BUF_INIT(2 * limit)};
}

void clip_release(struct clip *clip)
{
    buf_release(&clip->head);
    buf_release(&clip->tail);
}

void clip_add(struct clip *clip, struct span bytes)
{
    clip->total += bytes.len;
    buf_add(&clip->head, span_head(bytes, clip->limit - clip->head.len));

    /* The tail has room for twice what it keeps, so that it is seldom moved. */
    struct span last = span_tail(bytes, clip->limit);
    if (clip->tail.len + last.len > clip->tail.limit)
        buf_consume(&clip->tail, clip->tail.len - clip->limit);
    buf_add(&clip->tail, last);
}

struct buf clip_finish(struct clip *clip)
{
    struct buf out = clip->head;
    clip->head = BUF_INIT(0);
    if (clip->total <= clip->limit || clip->limit < MARK_ROOM)
        return out;
    size_t half = (clip->limit - MARK_ROOM) / 2;
    struct span tail = text_tail(buf_span(&clip->tail), half);
    buf_truncate(&out, text_head(buf_span(&out), half).len);
    buf_addf(&out, "\n[... %ju bytes cut ...]\n", (uintmax_t)(clip->total - out.len - tail.len));
    buf_add(&out, tail);
    return out;
}
