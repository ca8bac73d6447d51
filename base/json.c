#include "base/json.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/deadline.h"
#include "base/text.h"

bool json_parse(struct span text, json_t **out, struct error *err)
{
    json_error_t why;
    json_t *value = json_loadb(text.len ? text.data : "", text.len,
                               JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &why);
    if (value == NULL)
        return error_set(err, ERR_INVALID, "not valid JSON at line %d, column %d: %s", why.line,
                         why.column, why.text);
    *out = value;
    return true;
}

static int add_piece(const char *piece, size_t len, void *context)
{
    struct buf *out = context;
    buf_add(out, span_bytes(piece, len));
    return out->overflowed ? -1 : 0;
}

void json_add_to_buf(struct buf *out, const json_t *value)
{
    if (json_dump_callback(value, add_piece, out, JSON_COMPACT | JSON_ENCODE_ANY) < 0)
        out->overflowed = true;
}

json_t *json_text(struct span bytes)
{
    AUTO_BUF repaired = BUF_INIT(bytes.len * 3);
    text_add_utf8(&repaired, bytes);
    json_t *value = json_stringn_nocheck(buf_str(&repaired), repaired.len);
    if (value == NULL)
        abort();
    return value;
}

json_t *json_from_strlist(const struct strlist *list)
{
    json_t *array = json_array();
    if (array == NULL)
        abort();
    for (size_t i = 0; i < list->len; i++)
        json_array_append_new(array, json_text(span_of(list->items[i])));
    return array;
}

void json_put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value == NULL ? json_null() : value);
}

void json_put_str(json_t *object, const char *key, const char *s)
{
    if (s != NULL)
        json_put(object, key, json_text(span_of(s)));
}

void json_put_int(json_t *object, const char *key, int64_t value)
{
    json_put(object, key, json_integer(value));
}

void json_put_bool(json_t *object, const char *key, bool value)
{
    json_put(object, key, json_boolean(value));
}

void json_push(json_t *object, const char *key, json_t *value)
{
    if (!json_is_array(json_object_get(object, key)))
        json_put(object, key, json_array());
    json_array_append_new(json_object_get(object, key), value);
}

json_t *json_at(const json_t *root, const char *path)
{
    json_t *value = NULL;
    struct span rest = span_of(path);
    for (struct span key; span_take_field(&rest, '.', &key); root = value)
        value = json_object_getn(root, key.data, key.len);
    return value;
}

const char *json_str_at(const json_t *root, const char *path)
{
    return span_has_byte(json_span_at(root, path), '\0') ? NULL
                                                         : json_string_value(json_at(root, path));
}

struct span json_span_at(const json_t *root, const char *path)
{
    const json_t *value = json_at(root, path);
    return span_bytes(json_string_value(value), json_string_length(value));
}

int64_t json_int_at(const json_t *root, const char *path, int64_t fallback)
{
    const json_t *value = json_at(root, path);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool json_true_at(const json_t *root, const char *path)
{
    return json_is_true(json_at(root, path));
}

int64_t json_time_at(const json_t *root, const char *path)
{
    const char *text = json_str_at(root, path);
    struct tm fields = {0}, zone = {0};
    const char *rest = text == NULL ? NULL : strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
    if (rest != NULL && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest != NULL && *rest != '\0')
        rest = strptime(rest, "%z", &zone);
    if (rest == NULL || *rest != '\0')
        return 0;
    return (timegm(&fields) - zone.tm_gmtoff) * SECOND_MS;
}

bool json_is_at(const json_t *root, const char *path, const char *text)
{
    return json_is_string(json_at(root, path)) && span_is(json_span_at(root, path), text);
}

json_t *json_parse_manifest(struct span text)
{
    text = text_skip_bom(text);
    return text.len == 0 ? NULL : json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL);
}
