/* frame.h: typed, length-prefixed messages on a byte stream.
 * A frame is a 32-bit type and a 32-bit length, both big-endian, then the body.
 * After a failure the stream is out of step: close it. */
#pragma once

#include "base/io.h"

/* Replaces the contents of `body`, whose ceiling caps the frame. */
MUST_USE bool frame_read(int fd, struct deadline by, uint32_t *type, struct buf *body,
                         struct error *err);

/* Writers that share a descriptor need a lock of their own. */
MUST_USE bool frame_write(int fd, uint32_t type, struct span body, struct deadline by,
                          struct error *err);
