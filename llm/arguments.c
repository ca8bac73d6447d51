#include "llm/arguments.h"

#include <inttypes.h>

#include "base/text.h"

/* Each try may read to the end of the text, so their number is capped. */
#define MAX_PARSE_TRIES 64
#define MAX_WRITTEN_CALLS 64

/* Parses the value that starts *text, and moves past it; or moves on one byte. */
static json_t *take_value(struct span *text)
{
    json_error_t where;
    json_t *value =
        json_loadb(text->data, text->len,
                   JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &where);
    struct span skipped;
    span_take(text, value == NULL ? 1 : MIN_OF((size_t)MAX_OF(where.position, 1), text->len),
              &skipped);
    return value;
}

static bool skip_to_brace(struct span *text)
{
    for (struct span skipped; !span_starts(*text, "{");) {
        if (!span_take(text, 1, &skipped))
            return false;
    }
    return true;
}

bool arguments_parse(struct span text, json_t **out, struct error *err)
{
    if (span_trim(text).len == 0) {
        *out = json_object();
        return true;
    }
    /* Only the first brace: a later one may open a part of a broken whole. Nor
     * may a second object follow, which would be dropped unseen. */
    AUTO_JSON value = NULL;
    if (!span_starts(span_trim(text), "[") && skip_to_brace(&text))
        value = take_value(&text);
    if (value == NULL || skip_to_brace(&text))
        return error_set(err, ERR_INVALID, "the arguments are not one valid JSON object");
    *out = TAKE(value);
    return true;
}

json_t *arguments_or_empty(struct span text)
{
    json_t *value = NULL;
    struct error ignored = {0};
    return arguments_parse(text, &value, &ignored) ? value : json_object();
}

static bool check_integer(json_t *arguments, const char *key, const json_t *property,
                          struct error *err)
{
    uint64_t number = 0;
    if (span_to_number(span_trim(json_span_at(arguments, key)), INT32_MAX, &number))
        json_put_int(arguments, key, (int64_t)number);
    int64_t least = json_int_at(property, "minimum", 0);
    int64_t value = json_int_at(arguments, key, least - 1);
    if (value < least || value > INT32_MAX)
        return error_set(err, ERR_INVALID, "`%s` must be a whole number, %" PRId64 " or more", key,
                         least);
    return true;
}

static bool check_string(json_t *arguments, const char *key, const json_t *property,
                         struct error *err)
{
    if (!json_is_string(json_at(arguments, key)))
        return error_set(err, ERR_INVALID, "`%s` must be a string", key);
    const json_t *choices = json_at(property, "enum");
    AUTO_BUF list = BUF_INIT(KIB / 2);
    size_t i;
    json_t *choice;
    json_array_foreach (choices, i, choice) {
        if (span_is_nocase(span_trim(json_span_at(arguments, key)), json_string_value(choice))) {
            json_put_str(arguments, key, json_string_value(choice));
            return true;
        }
        buf_addf(&list, "%s%s", i > 0 ? ", " : "", json_string_value(choice));
    }
    return choices == NULL ||
           error_set(err, ERR_INVALID, "`%s` must be one of: %s", key, buf_str(&list));
}

static bool check_boolean(json_t *arguments, const char *key, const json_t *property,
                          struct error *err)
{
    (void)property;
    struct span word = span_trim(json_span_at(arguments, key));
    if (span_is_nocase(word, "true") || span_is_nocase(word, "false"))
        json_put_bool(arguments, key, span_is_nocase(word, "true"));
    return json_is_boolean(json_at(arguments, key)) ||
           error_set(err, ERR_INVALID, "`%s` must be true or false", key);
}

static bool check_list(json_t *arguments, const char *key, const json_t *property,
                       struct error *err)
{
    (void)property;
    json_t *list = json_at(arguments, key);
    bool fits = json_is_array(list);
    for (size_t i = 0; i < json_array_size(list); i++)
        fits = fits && json_is_string(json_array_get(list, i));
    return fits || error_set(err, ERR_INVALID, "`%s` must be a list of strings", key);
}

static bool check_property(json_t *arguments, const char *key, const json_t *property,
                           struct error *err)
{
    static const struct {
        const char *type;
        bool (*check)(json_t *arguments, const char *key, const json_t *property,
                      struct error *err);
    } types[] = {
        {"string", check_string},
        {"integer", check_integer},
        {"boolean", check_boolean},
        {"array", check_list},
    };
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        if (json_is_at(property, "type", types[i].type))
            return types[i].check(arguments, key, property, err);
    }
    return error_set(err, ERR_INVALID, "`%s` has a type that cannot be checked", key);
}

bool arguments_check(json_t *arguments, const json_t *schema, struct error *err)
{
    json_t *properties = json_at(schema, "properties");
    const char *key;
    json_t *property;
    json_object_foreach (properties, key, property) {
        if (json_is_null(json_at(arguments, key)))
            json_object_del(arguments, key);
        if (json_at(arguments, key) != NULL && !check_property(arguments, key, property, err))
            return false;
    }
    size_t i;
    json_t *name;
    json_array_foreach (json_at(schema, "required"), i, name) {
        if (json_at(arguments, json_string_value(name)) == NULL)
            return error_set(err, ERR_INVALID, "`%s` is missing", json_string_value(name));
    }
    return true;
}

const json_t *arguments_tool(const json_t *tools, struct span name)
{
    size_t i;
    json_t *tool;
    json_array_foreach (tools, i, tool) {
        if (span_is(name, json_str_at(tool, "name")))
            return tool;
    }
    return NULL;
}

static bool is_meant_for(const json_t *value, const json_t *tool)
{
    const json_t *required = json_at(tool, "parameters.required");
    size_t present = 0;
    size_t i;
    json_t *name;
    json_array_foreach (required, i, name)
        present += json_at(value, json_string_value(name)) != NULL;
    return present > 0 && 2 * present >= json_array_size(required);
}

static void add_call(json_t *calls, const json_t *tool, const json_t *arguments)
{
    AUTO_BUF text = BUF_INIT(4 * MIB);
    if (json_is_string(arguments))
        buf_add_str(&text, json_string_value(arguments));
    else
        json_add_to_buf(&text, arguments);
    if (json_array_size(calls) < MAX_WRITTEN_CALLS)
        json_array_append_new(calls, json_pack("{sO so}", "name", json_at(tool, "name"),
                                               "arguments", json_text(buf_span(&text))));
}

static bool add_if_call(json_t *calls, const json_t *value, const json_t *tools,
                        const json_t *usual)
{
    const json_t *named = arguments_tool(tools, json_span_at(value, "name"));
    const json_t *arguments = json_at(value, "arguments");
    if (named != NULL && arguments != NULL)
        add_call(calls, named, arguments);
    else if (is_meant_for(value, usual))
        add_call(calls, usual, value);
    else
        return false;
    return true;
}

/* A call, or a wrapper such as {"findings": [...]}. */
static void add_calls_in(json_t *calls, json_t *value, const json_t *tools, const json_t *usual)
{
    if (add_if_call(calls, value, tools, usual))
        return;
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        add_if_call(calls, member, tools, usual);
        for (size_t i = 0; i < json_array_size(member); i++)
            add_if_call(calls, json_array_get(member, i), tools, usual);
    }
}

/* Prose may quote code with braces in it, but JSON opens with a quoted key. */
static bool opens_json(struct span text)
{
    span_skip(&text, "{");
    return span_starts(span_trim(text), "\"");
}

bool arguments_find_calls(struct span text, const json_t *tools, const json_t *usual, json_t *calls,
                          struct error *err)
{
    bool is_all_json = span_starts(span_trim(text), "{");
    bool announced = span_contains(text, "```json") || span_contains(text, "<tool_call>");
    bool parsed_any = false;
    bool broken = false;
    for (int tries = 0; tries < MAX_PARSE_TRIES && skip_to_brace(&text); tries++) {
        bool expected = opens_json(text);
        AUTO_JSON value = take_value(&text);
        broken |= value == NULL && expected && (announced || is_all_json);
        parsed_any |= value != NULL;
        add_calls_in(calls, value, tools, usual);
    }
    if (broken || (is_all_json && !parsed_any))
        return error_set(err, ERR_INVALID, "the answer holds JSON that cannot be parsed");
    return true;
}
