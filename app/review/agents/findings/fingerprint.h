/* fingerprint.h: a name for the line that a finding is on. */
#pragma once

#include "app/protocol/finding.h"
#include "app/review/repo/diff.h"

/* A file's name at base, which no later push can change. */
const char *fingerprint_path(const struct diff *diff, const char *path);

/* Names a line by what it says, so that the name outlasts a move, new
 * indentation and whatever a model calls the fault next time. */
void fingerprint_line(const char *path, struct span file, uint32_t line,
                      char out[static FINGERPRINT_SIZE]);

/* Names the code within ten lines of that one, whatever its spacing. */
void fingerprint_code(struct span file, uint32_t line, char out[static FINGERPRINT_SIZE]);

/* The line of that name, or 0 if it is gone. */
uint32_t fingerprint_find(const char *path, struct span file, const char *fingerprint);
