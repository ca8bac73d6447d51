/* fingerprint.h: telling whether two findings are the same one. */
#pragma once

#include "base/span.h"

#define FINGERPRINT_SIZE 17

/* Names a line by what it says, so that the name outlasts a move, new
 * indentation and whatever a model calls the fault next time. */
void fingerprint_line(const char *path, struct span file, uint32_t line,
                      char out[static FINGERPRINT_SIZE]);

/* Derives the name for one more finding on the same line. */
void fingerprint_next(char fingerprint[static FINGERPRINT_SIZE]);

/* True if two titles have most of their words in common. */
bool fingerprint_titles_alike(struct span a, struct span b);
