/* settings.h: the operator's GLOVEBOX_ settings, which table.c lists. Names are given
 * here without that prefix. An empty value counts as unset. Read-only once loaded, so
 * any thread may read. Errors are one line that names the setting in full. */
#pragma once

#include "app/settings/table.h"
#include "base/http.h"
#include "base/json.h"

#define SETTINGS_PREFIX "GLOVEBOX_"

/* In place of a set of enum setting_user. */
#define SETTINGS_ALL 0U

struct settings;

/* Reads `env_file`, which may be NULL, then the environment, which wins. For each
 * NAME_FILE of a secret, the file's contents become NAME. Only the settings for
 * `users` are kept, and the files of other secrets are not even opened. */
MUST_USE bool settings_load(const char *env_file, unsigned users, struct settings **out,
                            struct error *err);

void settings_free(struct settings *s);
DEFINE_CLEANUP(settings)

/* Warns of each name that is no setting. */
void settings_warn_misspelt(const struct settings *s);

/* An object of the settings for `users`, or of those whose names start with one of
 * the NULL-terminated `prefixes`; and the way back. */
NONNULL_RESULT json_t *settings_share(const struct settings *s, unsigned users);
NONNULL_RESULT json_t *settings_export(const struct settings *s, const char *const *prefixes);
NONNULL_RESULT struct settings *settings_import(const json_t *exported);

bool settings_is_set(const struct settings *s, const char *name);

/* The value, or else the table's default, or NULL. It lives as long as the settings. */
const char *settings_get(const struct settings *s, const char *name);

MUST_USE bool settings_require(const struct settings *s, const char *name, const char **out,
                               struct error *err);

/* Checks the type and range of each setting whose name starts with `prefix`. */
MUST_USE bool settings_check(const struct settings *s, const char *prefix, struct error *err);

/* These read a value that settings_check() has passed. `computed` is the default of a
 * setting that has none in the table. A size is a number of bytes. */
bool settings_switch(const struct settings *s, const char *name);
int64_t settings_number(const struct settings *s, const char *name);
int64_t settings_number_or(const struct settings *s, const char *name, int64_t computed);
double settings_price_or(const struct settings *s, const char *name, double computed);

/* A size as people write it, such as 8G or 512 MiB; and back, for the caller to free. */
bool settings_parse_size(struct span text, uint64_t *bytes);
NONNULL_RESULT char *settings_format_size(uint64_t bytes);

/* The index among the row's choices, or -1; and the choice as the row spells it, or NULL. */
int settings_choice(const struct settings *s, const char *name);
const char *settings_choice_name(const struct settings *s, const char *name);

/* Appends the items of a list split at commas and white space. */
void settings_list(const struct settings *s, const char *name, struct strlist *out);

/* A base URL without its final slash, for the caller to free. `computed` may be NULL. */
MUST_USE bool settings_url(const struct settings *s, const char *name, const char *computed,
                           char **out, struct error *err);

/* What a value must be, as in "a size from 256M to 1T". The caller frees it. */
NONNULL_RESULT char *setting_form(const struct setting *row);

/* DATA_DIR and IMAGE_DIR are always set, to absolute paths. This creates the
 * data folder if need be. */
MUST_USE bool settings_data_dir(const struct settings *s, const char **out, struct error *err);

/* PROXY, NO_PROXY and CA_FILE. The result points into the settings. */
struct http_options settings_http(const struct settings *s);

/* log_init(), at LOG_LEVEL. */
MUST_USE bool settings_start_logging(const struct settings *s, const char *role, struct error *err);
