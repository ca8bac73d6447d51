/* toml.h: TOML, through toml++. Debian 12 has no parser in C. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The document as JSON, for the caller to free. Or NULL, and then `problem` says why. */
char *toml_to_json(const char *text, char *problem, size_t size);

#ifdef __cplusplus
}
#endif
