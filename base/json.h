/* json.h: jansson, with its traps closed.
 * A path is object keys joined by dots: "pull_request.head.sha". Every getter
 * accepts NULL, and treats a missing value and one of another type alike. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/strlist.h"

#define AUTO_JSON __attribute__((cleanup(json_cleanup))) json_t *
static inline void json_cleanup(json_t **p)
{
    json_decref(*p);
}

/* Parses an object or array. Strings may hold NUL; duplicate keys are refused.
 * The caller caps the size: a document can take 80 times its length. */
MUST_USE bool json_parse(struct span text, json_t **out, struct error *err);

/* A file such as package.json, as npm reads it: a byte order mark is skipped, and of two
 * equal keys the last wins. NULL if it is not JSON. */
json_t *json_parse_manifest(struct span text);

/* Appends compact JSON. */
void json_add_to_buf(struct buf *out, const json_t *value);

/* A string from any bytes, repaired to valid UTF-8. Use it, with "o" in
 * json_pack(), for all text from outside: json_string() fails on bad bytes. */
NONNULL_RESULT json_t *json_text(struct span bytes);
NONNULL_RESULT json_t *json_from_strlist(const struct strlist *list);

/* json_put steals the reference. json_put_str leaves out a NULL string. */
void json_put(json_t *object, const char *key, json_t *value);
void json_put_str(json_t *object, const char *key, const char *s);
void json_put_int(json_t *object, const char *key, int64_t value);
void json_put_bool(json_t *object, const char *key, bool value);

/* Appends to the array under `key`, made if need be. Steals the reference. */
void json_push(json_t *object, const char *key, json_t *value);

/* A borrowed reference, or NULL. */
json_t *json_at(const json_t *root, const char *path);

/* For names, ids and paths: NULL unless it is a string with no NUL byte. */
const char *json_str_at(const json_t *root, const char *path);

/* For free text: empty unless it is a string. */
struct span json_span_at(const json_t *root, const char *path);

int64_t json_int_at(const json_t *root, const char *path, int64_t fallback);
bool json_true_at(const json_t *root, const char *path);

/* A time such as 2026-01-31T12:00:00Z or 2026-01-31T04:00:00.000-08:00, in Unix
 * milliseconds but to the second, or 0. One that names no zone is in UTC. */
int64_t json_time_at(const json_t *root, const char *path);

/* True if the value is exactly this string. */
bool json_is_at(const json_t *root, const char *path, const char *text);
