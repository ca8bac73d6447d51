#include "llm/draft.h"

#include <stdlib.h>
#include <string.h>

#define STRING_MAX_BYTES (4 * MIB)
#define MAX_STRINGS (4 * (size_t)DRAFT_MAX_PARTS)

struct draft_string {
    json_t *object;
    char *key;
    struct buf text;
};

struct draft draft_init(void)
{
    return (struct draft){.response = json_object()};
}

void draft_release(struct draft *draft)
{
    for (size_t i = 0; i < draft->string_count; i++) {
        json_decref(draft->strings[i].object);
        free(draft->strings[i].key);
        buf_release(&draft->strings[i].text);
    }
    free(draft->strings);
    json_decref(draft->response);
}

static struct draft_string *find_string(struct draft *draft, const json_t *object, const char *key)
{
    for (size_t i = draft->string_count; i-- > 0;) {
        if (draft->strings[i].object == object && strcmp(draft->strings[i].key, key) == 0)
            return &draft->strings[i];
    }
    return NULL;
}

bool draft_append(struct draft *draft, json_t *object, const char *key, struct span piece,
                  struct error *err)
{
    if (!json_is_object(object))
        return error_set(err, ERR_PROTOCOL, "an event continues something that never began");
    struct draft_string *string = find_string(draft, object, key);
    if (string == NULL) {
        if (draft->string_count == MAX_STRINGS)
            return error_set(err, ERR_TOO_BIG, "the reply has too many parts");
        string = ARRAY_PUSH(draft->strings, draft->string_count);
        *string =
            (struct draft_string){json_incref(object), xstrdup(key), BUF_INIT(STRING_MAX_BYTES)};
        buf_add(&string->text, json_span_at(object, key));
    }
    buf_add(&string->text, piece);
    return buf_check(&string->text, "a part of the reply", err);
}

void draft_settle(struct draft *draft)
{
    for (size_t i = 0; i < draft->string_count; i++) {
        const struct draft_string *string = &draft->strings[i];
        json_put(string->object, string->key, json_text(buf_span(&string->text)));
    }
}

bool draft_push(json_t *object, const char *key, json_t *part, struct error *err)
{
    if (!json_is_object(part))
        return error_set(err, ERR_PROTOCOL, "a part of the reply is not an object");
    if (json_array_size(json_object_get(object, key)) >= DRAFT_MAX_PARTS)
        return error_set(err, ERR_TOO_BIG, "the reply has too many parts");
    json_push(object, key, json_incref(part));
    return true;
}
