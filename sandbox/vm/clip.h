/* clip.h: keeps the head and the tail of a stream of any length. */
#pragma once

#include "base/buf.h"

struct clip {
    size_t limit;
    uint64_t total;
    struct buf head;
    struct buf tail;
};

#define AUTO_CLIP __attribute__((cleanup(clip_release))) struct clip

struct clip clip_init(size_t limit);
void clip_release(struct clip *clip);
void clip_add(struct clip *clip, struct span bytes);

/* Hands over at most `limit` bytes. A line says how much was cut, if it has room. */
struct buf clip_finish(struct clip *clip);
