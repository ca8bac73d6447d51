/* fingerprint.h: telling whether two findings are the same one. */
#pragma once

#include "app/review/repo/diff.h"

#define FINGERPRINT_SIZE 17

/* A file's name at base, which no later push can change. */
const char *fingerprint_path(const struct diff *diff, const char *path);

/* Names a line by what it says, so that the name outlasts a move, new
 * indentation and whatever a model calls the fault next time. */
void fingerprint_line(const char *path, struct span file, uint32_t line,
                      char out[static FINGERPRINT_SIZE]);

/* The line of that name, or 0 if it is gone. */
uint32_t fingerprint_find(const char *path, struct span file, const char *fingerprint);

/* Derives the name for one more finding on the same line. */
void fingerprint_next(char fingerprint[static FINGERPRINT_SIZE]);

/* True if two titles have most of their words in common. */
bool fingerprint_titles_alike(struct span a, struct span b);
