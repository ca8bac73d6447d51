/* sections.h: the parts of a guide for contributors that bear on a review. */
#pragma once

#include "base/buf.h"

/* Adds Markdown without its sections on setting up, releasing, conduct and the like. */
void sections_add_for_review(struct buf *out, struct span markdown, bool with_code);
