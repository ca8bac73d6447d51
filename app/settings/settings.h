/* settings.h: the operator's GLOVEBOX_ settings. Names are given here without
 * that prefix. An empty value counts as unset. Read-only once loaded, so any
 * thread may read. Errors are one line that names the setting in full. */
#pragma once

#include "base/http.h"
#include "base/json.h"
#include "base/log.h"

struct settings;

/* Reads `env_file`, which may be NULL, then the environment, which wins. For
 * each NAME_FILE of a secret, the file's contents become NAME. Unless
 * `wanted` is NULL, only names that start with one of its prefixes are kept. */
MUST_USE bool settings_load(const char *env_file, const char *const *wanted, struct settings **out,
                            struct error *err);
void settings_free(struct settings *s);
DEFINE_CLEANUP(settings)

/* Warns of each name that is no setting but is close to one. */
void settings_warn_misspelt(const struct settings *s);

/* To hand settings to another process: an object of those whose names start
 * with one of the NULL-terminated `prefixes`, and the way back. */
NONNULL_RESULT json_t *settings_export(const struct settings *s, const char *const *prefixes);
NONNULL_RESULT struct settings *settings_import(const json_t *exported);

/* The value, or `fallback`. It lives as long as the settings. */
const char *settings_get(const struct settings *s, const char *name, const char *fallback);

MUST_USE bool settings_require(const struct settings *s, const char *name, const char **out,
                               struct error *err);

/* These leave *out as it is when the setting is unset: put the default there. */
MUST_USE bool settings_flag(const struct settings *s, const char *name, bool *out,
                            struct error *err);
MUST_USE bool settings_number(const struct settings *s, const char *name, int64_t min, int64_t max,
                              int64_t *out, struct error *err);

/* Bytes, with an optional K, M, G or T. */
MUST_USE bool settings_size(const struct settings *s, const char *name, uint64_t min, uint64_t max,
                            uint64_t *out, struct error *err);

/* The index in the NULL-terminated `choices`, in any case. */
MUST_USE bool settings_choice(const struct settings *s, const char *name,
                              const char *const *choices, int *out, struct error *err);

/* Appends the items of a list split at commas and white space. */
void settings_list(const struct settings *s, const char *name, struct strlist *out);

/* A base URL without its final slash, for the caller to free. Secrets are sent
 * there, so http:// is accepted for loopback only. */
MUST_USE bool settings_url(const struct settings *s, const char *name, const char *fallback,
                           char **out, struct error *err);

/* DATA_DIR and IMAGE_DIR are always set, to absolute paths. This creates the
 * data folder if need be. */
MUST_USE bool settings_data_dir(const struct settings *s, const char **out, struct error *err);

/* PROXY, NO_PROXY and CA_FILE. The result points into the settings. */
struct http_options settings_http(const struct settings *s);

MUST_USE bool settings_log_level(const struct settings *s, enum log_level *out, struct error *err);
MUST_USE bool settings_start_logging(const struct settings *s, const char *role, struct error *err);
