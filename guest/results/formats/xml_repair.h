/* xml_repair.h: runners copy a test's output into their reports, and with it
 * characters that XML forbids. */
#pragma once

#include "base/span.h"

/* Takes the next piece of the document: bytes that are sound, or what stands in for
 * some that are not. Colour codes are dropped. False at the end. */
bool xml_repair_next(struct span *rest, struct span *piece);
