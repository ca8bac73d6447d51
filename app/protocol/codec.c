#include "app/protocol/codec.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define KEY_SHOWN_BYTES 80

#define AT(type, object, offset) ((type *)(void *)((char *)(object) + (offset)))
#define CONST_AT(type, object, offset) \
    (*(type const *)(const void *)((const char *)(object) + (offset)))

static json_t *encode_array(const struct field *field, const void *object)
{
    const char *items = CONST_AT(void *, object, field->offset);
    json_t *array = json_array();
    for (size_t i = 0; i < CONST_AT(size_t, object, field->count); i++)
        json_array_append_new(array, codec_encode(field->shape, items + i * field->shape->size));
    return array;
}

static json_t *encode_ints(const int64_t *items, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(items[i]));
    return array;
}

/* NULL for a NULL pointer. */
static json_t *encode_value(const struct field *field, const void *object)
{
    size_t at = field->offset;
    switch (field->type) {
    case FIELD_BOOL:
        return json_boolean(CONST_AT(bool, object, at));
    case FIELD_INT:
        return json_integer(CONST_AT(int64_t, object, at));
    case FIELD_REAL:
        return json_real(CONST_AT(double, object, at));
    case FIELD_TEXT:
        if (CONST_AT(char *, object, at) == NULL && field->presence != REQUIRED)
            return NULL;
        return json_text(span_of(CONST_AT(char *, object, at)));
    case FIELD_ENUM:
        return json_string(field->names[CONST_AT(unsigned, object, at)]);
    case FIELD_TEXTS:
        return json_from_strlist(&CONST_AT(struct strlist, object, at));
    case FIELD_INTS:
        return encode_ints(CONST_AT(int64_t *, object, at), CONST_AT(size_t, object, field->count));
    case FIELD_JSON:
        return json_deep_copy(CONST_AT(json_t *, object, at));
    case FIELD_STRUCT:
        return codec_encode(field->shape, &CONST_AT(char, object, at));
    case FIELD_POINTER:
        if (CONST_AT(void *, object, at) == NULL)
            return NULL;
        return codec_encode(field->shape, CONST_AT(void *, object, at));
    case FIELD_ARRAY:
        return encode_array(field, object);
    }
    abort();
}

static bool is_zero(const struct field *field, const void *object, const json_t *encoded)
{
    switch (field->type) {
    case FIELD_BOOL:
        return json_is_false(encoded);
    case FIELD_INT:
    case FIELD_REAL:
        return json_number_value(encoded) == 0;
    case FIELD_ENUM:
        return CONST_AT(unsigned, object, field->offset) == 0;
    case FIELD_TEXTS:
    case FIELD_INTS:
    case FIELD_ARRAY:
        return json_array_size(encoded) == 0;
    case FIELD_STRUCT:
        return json_object_size(encoded) == 0;
    default:
        return encoded == NULL;
    }
}

json_t *codec_encode(const struct shape *shape, const void *object)
{
    json_t *out = shape->extends != NULL ? codec_encode(shape->extends, object) : json_object();
    for (const struct field *field = shape->fields; field->key != NULL; field++) {
        if (field->presence == FLAGGED && !CONST_AT(bool, object, field->flag))
            continue;
        AUTO_JSON value = encode_value(field, object);
        if (field->presence != OPTIONAL || !is_zero(field, object, value))
            json_put(out, field->key, value != NULL ? TAKE(value) : json_null());
    }
    return out;
}

static bool expect(bool holds, const char *what, struct error *err)
{
    return holds || error_set(err, ERR_PROTOCOL, "expected %s", what);
}

static bool is_text(const json_t *value)
{
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool decode_enum(const struct field *field, const json_t *value, unsigned *out,
                        struct error *err)
{
    for (unsigned i = 0; is_text(value) && field->names[i] != NULL; i++) {
        if (strcmp(json_string_value(value), field->names[i]) == 0) {
            *out = i;
            return true;
        }
    }
    return expect(false, "one of its names", err);
}

static bool decode_texts(const json_t *value, struct strlist *out, struct error *err)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!expect(is_text(json_array_get(value, i)), "a list of text", err))
            return false;
        strlist_add(out, json_string_value(json_array_get(value, i)));
    }
    return expect(json_is_array(value), "a list of text", err);
}

static bool decode_ints(const json_t *value, int64_t **items, size_t *count, struct error *err)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!expect(json_is_integer(json_array_get(value, i)), "a list of whole numbers", err))
            return false;
        *ARRAY_PUSH(*items, *count) = json_integer_value(json_array_get(value, i));
    }
    return expect(json_is_array(value), "a list of whole numbers", err);
}

static bool decode_array(const struct field *field, const json_t *value, void *object,
                         struct error *err)
{
    void **items = AT(void *, object, field->offset);
    size_t *count = AT(size_t, object, field->count);
    size_t size = field->shape->size;
    for (size_t i = 0; i < json_array_size(value); i++) {
        /* Grown as ARRAY_PUSH does, so that it can be used on the result. */
        *items = array_grow(*items, (*count)++, size);
        char *item = AT(char, *items, (*count - 1) * size);
        if (!codec_decode(field->shape, json_array_get(value, i), item, err))
            return error_wrap(err, "item %zu", i + 1);
    }
    return expect(json_is_array(value), "a list", err);
}

static bool decode_value(const struct field *field, const json_t *value, void *object,
                         struct error *err)
{
    size_t at = field->offset;
    switch (field->type) {
    case FIELD_BOOL:
        *AT(bool, object, at) = json_is_true(value);
        return expect(json_is_boolean(value), "true or false", err);
    case FIELD_INT:
        *AT(int64_t, object, at) = json_integer_value(value);
        return expect(json_is_integer(value), "a whole number", err);
    case FIELD_REAL:
        *AT(double, object, at) = json_number_value(value);
        return expect(json_is_number(value), "a number", err);
    case FIELD_TEXT:
        *AT(char *, object, at) = codec_optional(json_string_value(value));
        return expect(is_text(value) || (json_is_null(value) && field->presence == NULLABLE),
                      "text", err);
    case FIELD_ENUM:
        return decode_enum(field, value, AT(unsigned, object, at), err);
    case FIELD_TEXTS:
        return decode_texts(value, AT(struct strlist, object, at), err);
    case FIELD_INTS:
        return decode_ints(value, AT(int64_t *, object, at), AT(size_t, object, field->count), err);
    case FIELD_JSON:
        *AT(json_t *, object, at) = json_deep_copy(value);
        return expect(json_is_object(value), "an object", err);
    case FIELD_STRUCT:
        return codec_decode(field->shape, value, AT(char, object, at), err);
    case FIELD_POINTER:
        *AT(void *, object, at) = xcalloc(1, field->shape->size);
        return codec_decode(field->shape, value, *AT(void *, object, at), err);
    case FIELD_ARRAY:
        return decode_array(field, value, object, err);
    }
    abort();
}

static bool decode_field(const struct field *field, const json_t *parent, void *object,
                         struct error *err)
{
    const json_t *value = json_object_get(parent, field->key);
    bool may_be_absent = field->presence == OPTIONAL;
    if (field->presence == FLAGGED)
        may_be_absent = !*AT(bool, object, field->flag);
    if (value == NULL)
        return may_be_absent || error_set(err, ERR_PROTOCOL, "`%s` is missing", field->key);
    if (!decode_value(field, value, object, err))
        return error_wrap(err, "`%s`", field->key);
    return true;
}

static bool has_key(const struct shape *shape, const char *key)
{
    for (; shape != NULL; shape = shape->extends) {
        for (const struct field *field = shape->fields; field->key != NULL; field++) {
            if (strcmp(field->key, key) == 0)
                return true;
        }
    }
    return false;
}

static bool check_keys(const struct shape *shape, const json_t *value, struct error *err)
{
    /* jansson can only walk an object that it may change. */
    json_t *walked = (json_t *)(uintptr_t)value;
    for (void *at = json_object_iter(walked); at != NULL; at = json_object_iter_next(walked, at)) {
        const char *key = json_object_iter_key(at);
        if (!has_key(shape, key))
            return error_set(err, ERR_PROTOCOL, "`%.*s` is not a field",
                             SPAN_ARG(text_head(span_of(key), KEY_SHOWN_BYTES)));
    }
    return true;
}

/* Fields that share a flag come together, so any one of them makes the others due. */
static void raise_flags(const struct field *fields, const json_t *value, void *object)
{
    for (const struct field *field = fields; field->key != NULL; field++) {
        if (field->presence == FLAGGED && json_object_get(value, field->key) != NULL)
            *AT(bool, object, field->flag) = true;
    }
}

bool codec_decode(const struct shape *shape, const json_t *value, void *object, struct error *err)
{
    if (!expect(json_is_object(value), "an object", err) || !check_keys(shape, value, err))
        return false;
    for (; shape != NULL; shape = shape->extends) {
        raise_flags(shape->fields, value, object);
        for (const struct field *field = shape->fields; field->key != NULL; field++) {
            if (!decode_field(field, value, object, err))
                return false;
        }
    }
    return true;
}

static void release_items(const struct shape *shape, void *items, size_t count)
{
    for (size_t i = 0; items != NULL && i < count; i++)
        codec_release(shape, AT(char, items, i * shape->size));
    free(items);
}

static void release_field(const struct field *field, void *object)
{
    size_t at = field->offset;
    switch (field->type) {
    case FIELD_TEXT:
        free(*AT(char *, object, at));
        break;
    case FIELD_TEXTS:
        strlist_release(AT(struct strlist, object, at));
        break;
    case FIELD_INTS:
        free(*AT(int64_t *, object, at));
        break;
    case FIELD_JSON:
        json_decref(*AT(json_t *, object, at));
        break;
    case FIELD_STRUCT:
        codec_release(field->shape, AT(char, object, at));
        break;
    case FIELD_POINTER:
        release_items(field->shape, *AT(void *, object, at), 1);
        break;
    case FIELD_ARRAY:
        release_items(field->shape, *AT(void *, object, at), *AT(size_t, object, field->count));
        break;
    default:
        break;
    }
}

void codec_release(const struct shape *shape, void *object)
{
    size_t size = shape->size;
    for (; shape != NULL; shape = shape->extends) {
        for (const struct field *field = shape->fields; field->key != NULL; field++)
            release_field(field, object);
    }
    memset(object, 0, size);
}

void codec_copy(const struct shape *shape, const void *from, void *to)
{
    AUTO_JSON encoded = codec_encode(shape, from);
    struct error err = {0};
    if (!codec_decode(shape, encoded, to, &err))
        abort();
}

bool codec_equal(const struct shape *shape, const void *a, const void *b)
{
    AUTO_JSON first = codec_encode(shape, a);
    AUTO_JSON second = codec_encode(shape, b);
    return json_equal(first, second);
}

char *codec_text(struct span bytes)
{
    AUTO_BUF text = BUF_INIT(3 * bytes.len);
    text_add_utf8(&text, bytes);
    return buf_take(&text);
}

char *codec_optional(const char *text)
{
    return text == NULL ? NULL : xstrdup(text);
}
