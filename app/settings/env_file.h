/* env_file.h: NAME=value lines, as a shell, systemd or Docker would take them. */
#pragma once

#include "base/json.h"

#define ENV_FILE_MAX_BYTES (256 * KIB)

/* Puts each entry into the object `into`, with its name in upper case. Values
 * are literal: nothing is expanded. Errors give the line, never a value. */
MUST_USE bool env_file_parse(struct span text, json_t *into, struct error *err);
