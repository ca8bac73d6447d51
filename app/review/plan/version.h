/* version.h: version ranges, as npm, Python and the version managers write them. */
#pragma once

#include "base/span.h"

/* The first dotted number in a tool's answer to --version. May be empty. */
struct span version_find(struct span text);

/* True only if the range is understood and the version lies outside it. So
 * "lts/iron" and "stable" exclude nothing. */
bool version_is_outside(struct span version, struct span range);
