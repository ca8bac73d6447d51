/* mutation.h: one small mistake in a line of code. Pure. */
#pragma once

#include "app/review/probes/language.h"
#include "base/span.h"

/* The line with a boundary moved, a comparison turned round or a condition dropped, for the
 * caller to free. NULL if it has none, or if it or `next` only logs or asserts. */
char *mutation_of(enum language language, struct span line, struct span next);
