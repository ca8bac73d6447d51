/* name.h: a test's name, as the results file may hold it. */
#pragma once

#include "base/buf.h"

/* A ceiling for names that are put together from parts. */
#define NAME_MAX_RAW MIB

/* One printable line of 1 to `limit` bytes, for the caller to free. A longer name is
 * cut, and ends in a hash of the whole. */
NONNULL_RESULT char *name_fit(struct span raw, size_t limit);

/* True if every byte is printable ASCII, which needs no repair. */
bool name_is_plain(struct span text);
