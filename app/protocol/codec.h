/* codec.h: structs to JSON and back, from one table of fields for each struct.
 *
 * Decoding is strict: a field that is missing, of another type or unknown is an
 * error that names it. A struct owns all that its fields point to. */
#pragma once

#include "base/json.h"

enum field_type {
    FIELD_BOOL,    /* bool */
    FIELD_INT,     /* int64_t */
    FIELD_REAL,    /* double */
    FIELD_TEXT,    /* char *. Encoding repairs it to UTF-8, and decoding refuses a NUL */
    FIELD_ENUM,    /* an enum, written as one of `names` */
    FIELD_TEXTS,   /* struct strlist */
    FIELD_INTS,    /* a pointer to `count` of int64_t */
    FIELD_JSON,    /* json_t *: an object with any keys */
    FIELD_STRUCT,  /* a struct of `shape` */
    FIELD_POINTER, /* a pointer to one */
    FIELD_ARRAY,   /* a pointer to `count` of them */
};

enum field_presence {
    REQUIRED,
    OPTIONAL, /* left out while it is zero, NULL or empty */
    NULLABLE, /* text that is written as null while it is NULL */
    FLAGGED,  /* there exactly if the bool at `flag` is set */
};

struct field {
    const char *key;
    size_t offset;
    enum field_type type;
    enum field_presence presence;
    const char *const *names; /* up to a NULL */
    const struct shape *shape;
    size_t count; /* the offset of an array's size_t */
    size_t flag;
};

struct shape {
    size_t size;
    const struct field *fields;  /* up to one with no key */
    const struct shape *extends; /* more fields, of a struct at offset 0; may be NULL */
};

/* The start of a row. The key is the member's name. */
#define FIELD(tag, member, of_type, when)                                            \
    .key = #member, .offset = offsetof(struct tag, member), .type = FIELD_##of_type, \
    .presence = (when)

NONNULL_RESULT json_t *codec_encode(const struct shape *shape, const void *object);

/* *object starts as all zero, but for lists, which are appended to. Release it whatever the result.
 */
MUST_USE bool codec_decode(const struct shape *shape, const json_t *value, void *object,
                           struct error *err);

/* Frees what the struct owns, and zeroes it. */
void codec_release(const struct shape *shape, void *object);

/* A deep copy, into a struct that is all zero. */
void codec_copy(const struct shape *shape, const void *from, void *to);

bool codec_equal(const struct shape *shape, const void *a, const void *b);

/* Text from anywhere, as a FIELD_TEXT takes it: valid UTF-8 with no NUL. */
NONNULL_RESULT char *codec_text(struct span bytes);

/* xstrdup() that keeps a NULL. */
char *codec_optional(const char *text);
