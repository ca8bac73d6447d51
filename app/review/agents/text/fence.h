/* fence.h: text from strangers, marked as data for a model.
 *
 * The tags hold a digest of the text between them, so that text cannot close
 * its own fence. Unlike a random tag, a digest is the same for every agent, and
 * keeps the prompt cacheable. A fence lowers the odds that a model is steered;
 * nothing relies on it. */
#pragma once

#include "base/buf.h"

/* The most that the tags, and the marks of a cut, add. */
#define FENCE_OVERHEAD 256

/* Adds `text`, made printable and cut to `limit` bytes, which is 128 or more.
 * `source` is one short word of ours. */
void fence_add(struct buf *out, const char *source, struct span text, size_t limit);
