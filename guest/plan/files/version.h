/* version.h: version ranges, as npm, Python and the version managers write them. */
#pragma once

#include "base/span.h"

/* The first dotted number in a tool's answer to --version. May be empty. */
struct span version_find(struct span text);

/* True only if the range is understood and the version lies outside it. So
 * "lts/iron" and "stable" exclude nothing. */
bool version_is_outside(struct span version, struct span range);

/* True if any newer version would do as well, as for ">=18". */
bool version_is_floor(struct span range);

/* The range as conda writes it, for the caller to free. NULL if it is not understood. */
char *version_for_conda(struct span range);

/* A number that orders plain versions, such as "3.12" and "20.x". 0 for anything else. */
uint64_t version_rank(struct span text);
