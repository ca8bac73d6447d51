/* toml.h: looks up a table or a one-line string in a TOML manifest.
 * This is no parser. A miss only makes detection fall back on its default. */
#pragma once

#include "base/span.h"

/* The lines between "[name]" and the next header. */
bool toml_table(struct span text, const char *name, struct span *body);

/* True if the table has the key. *value, unless NULL, is the text in its
 * quotes, or empty if it is no string. */
bool toml_key(struct span text, const char *table, const char *key, struct span *value);
