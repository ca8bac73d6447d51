#include "guest/plan/workflow/expression.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 16
#define MAX_ARGUMENTS 8
#define MAX_TEXT_BYTES (32 * KIB)

/* Each function that parses returns a new reference, or NULL for an unknown value. */
struct expression {
    const json_t *contexts;
    struct span rest;
    unsigned depth;
    bool malformed;
};

static json_t *parse_or(struct expression *e);

static bool accept(struct expression *e, const char *token)
{
    e->rest = span_trim(e->rest);
    return span_skip(&e->rest, token);
}

static const char *as_text(const json_t *value)
{
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return json_is_string(value) ? json_string_value(value) : "";
}

static bool is_true(const json_t *value)
{
    return json_is_string(value) ? as_text(value)[0] != '\0'
                                 : !json_is_null(value) && !json_is_false(value);
}

static char *take_name(struct expression *e)
{
    e->rest = span_trim(e->rest);
    size_t len = 0;
    while (len < e->rest.len && (isalnum((unsigned char)e->rest.data[len]) ||
                                 e->rest.data[len] == '_' || e->rest.data[len] == '-'))
        len++;
    struct span name = {0};
    span_take(&e->rest, len, &name);
    e->malformed |= len == 0;
    return span_dup(name);
}

static json_t *parse_string(struct expression *e)
{
    AUTO_BUF text = BUF_INIT(MAX_TEXT_BYTES);
    for (struct span c; span_take(&e->rest, 1, &c);) {
        if (c.data[0] == '\'' && !span_skip(&e->rest, "'"))
            return json_text(buf_span(&text));
        buf_add(&text, c);
    }
    e->malformed = true;
    return NULL;
}

static json_t *format(const json_t *arguments)
{
    AUTO_BUF text = BUF_INIT(MAX_TEXT_BYTES);
    for (const char *c = as_text(json_array_get(arguments, 0)); *c != '\0'; c++) {
        if (c[0] == '{' && isdigit((unsigned char)c[1]) && c[2] == '}') {
            buf_add_str(&text, as_text(json_array_get(arguments, (size_t)(c[1] - '0') + 1)));
            c += 2;
        } else {
            buf_add_byte(&text, *c);
        }
    }
    return json_text(buf_span(&text));
}

static json_t *call(const char *name, const json_t *arguments)
{
    struct span function = span_of(name);
    const char *first = as_text(json_array_get(arguments, 0));
    const char *second = as_text(json_array_get(arguments, 1));
    if (span_is(function, "success") || span_is(function, "always"))
        return json_true();
    if (span_is(function, "failure") || span_is(function, "cancelled"))
        return json_false();
    if (span_is_nocase(function, "startsWith"))
        return json_boolean(span_is_nocase(span_head(span_of(first), strlen(second)), second));
    if (span_is_nocase(function, "endsWith"))
        return json_boolean(span_is_nocase(span_tail(span_of(first), strlen(second)), second));
    if (span_is_nocase(function, "contains") && !json_is_array(json_array_get(arguments, 0)))
        return json_boolean(strcasestr(first, second) != NULL);
    return span_is_nocase(function, "format") ? format(arguments) : NULL;
}

static json_t *parse_call(struct expression *e, const char *name)
{
    AUTO_JSON arguments = json_array();
    bool known = true;
    for (size_t i = 0; !accept(e, ")"); i++) {
        e->malformed |= i == MAX_ARGUMENTS || (i > 0 && !accept(e, ","));
        if (e->malformed)
            return NULL;
        known &= json_array_append_new(arguments, parse_or(e)) == 0;
    }
    return known ? call(name, arguments) : NULL;
}

static json_t *parse_path(struct expression *e, const char *context)
{
    json_t *value = json_object_get(e->contexts, context);
    bool complete = strcmp(context, "matrix") == 0 || strcmp(context, "env") == 0 ||
                    strcmp(context, "inputs") == 0;
    while (!e->malformed) {
        if (accept(e, ".*")) {
            value = NULL;
        } else if (accept(e, ".")) {
            AUTO_FREE char *name = take_name(e);
            value = json_object_get(value, name);
        } else if (accept(e, "[")) {
            AUTO_JSON index = parse_or(e);
            e->malformed |= !accept(e, "]");
            value = json_object_get(value, as_text(index));
        } else {
            break;
        }
    }
    return value == NULL && complete ? json_null() : json_incref(value);
}

static json_t *parse_value(struct expression *e)
{
    bool negated = false;
    while (accept(e, "!"))
        negated = !negated;
    AUTO_JSON value = NULL;
    if (accept(e, "(")) {
        value = parse_or(e);
        e->malformed |= !accept(e, ")");
    } else if (accept(e, "'")) {
        value = parse_string(e);
    } else if (e->rest.len > 0 && isdigit((unsigned char)e->rest.data[0])) {
        struct span number = {0};
        size_t len = 0;
        while (len < e->rest.len && strchr("0123456789.", e->rest.data[len]) != NULL)
            len++;
        span_take(&e->rest, len, &number);
        value = json_text(number);
    } else {
        AUTO_FREE char *name = take_name(e);
        if (strcmp(name, "true") == 0 || strcmp(name, "false") == 0)
            value = json_boolean(name[0] == 't');
        else if (strcmp(name, "null") == 0)
            value = json_null();
        else
            value = accept(e, "(") ? parse_call(e, name) : parse_path(e, name);
    }
    return negated && value != NULL ? json_boolean(!is_true(value)) : TAKE(value);
}

/* What is not a number is neither less nor greater than anything. */
static double as_number(const json_t *value)
{
    char *end = NULL;
    double number = strtod(as_text(value), &end);
    return *end == '\0' ? number : (double)NAN;
}

static json_t *parse_comparison(struct expression *e)
{
    static const char *const signs[] = {"==", "!=", "<=", ">=", "<", ">"};
    AUTO_JSON left = parse_value(e);
    size_t sign = 0;
    while (sign < ARRAY_LEN(signs) && !accept(e, signs[sign]))
        sign++;
    if (sign == ARRAY_LEN(signs))
        return TAKE(left);
    AUTO_JSON right = parse_value(e);
    if (left == NULL || right == NULL)
        return NULL;
    bool same = span_is_nocase(span_of(as_text(left)), as_text(right));
    double a = as_number(left), b = as_number(right);
    const bool holds[] = {same, !same, a <= b, a >= b, a<b, a> b};
    return json_boolean(holds[sign]);
}

/* `||` stops at a true value and `&&` at a false one. So does either after an unknown. */
static json_t *parse_chain(struct expression *e, const char *token, bool stops_at,
                           json_t *(*parse_part)(struct expression *e))
{
    AUTO_JSON value = parse_part(e);
    while (!e->malformed && accept(e, token)) {
        AUTO_JSON next = parse_part(e);
        bool goes_on = value != NULL && is_true(value) != stops_at;
        bool decides = value == NULL && !stops_at && next != NULL && !is_true(next);
        if (goes_on || decides) {
            json_decref(value);
            value = TAKE(next);
        }
    }
    return TAKE(value);
}

static json_t *parse_and(struct expression *e)
{
    return parse_chain(e, "&&", false, parse_comparison);
}

static json_t *parse_or(struct expression *e)
{
    e->malformed |= e->depth == MAX_DEPTH;
    if (e->malformed)
        return NULL;
    e->depth++;
    json_t *value = parse_chain(e, "||", true, parse_and);
    e->depth--;
    return value;
}

char *expression_expand(const json_t *contexts, const char *text)
{
    if (text == NULL)
        return NULL;
    AUTO_BUF out = BUF_INIT(MAX_TEXT_BYTES);
    struct expression e = {.contexts = contexts, .rest = span_of(text)};
    for (;;) {
        struct span literal = {0};
        span_take(&e.rest, span_before(e.rest, "${{").len, &literal);
        buf_add(&out, literal);
        if (!span_skip(&e.rest, "${{"))
            return out.overflowed ? NULL : buf_take(&out);
        /* accept() trims both ends, and the text after the expression must keep its own. */
        AUTO_JSON value = parse_or(&e);
        if (value == NULL || e.malformed || !accept(&e, "}}"))
            return NULL;
        e.rest = span_of(e.rest.data);
        buf_add_str(&out, as_text(value));
    }
}

bool expression_may_hold(const json_t *contexts, const char *condition)
{
    if (condition == NULL)
        return true;
    struct expression e = {.contexts = contexts, .rest = span_of(condition)};
    accept(&e, "${{");
    AUTO_JSON value = parse_or(&e);
    return value == NULL || e.malformed || is_true(value);
}

json_t *expression_value(const struct node *node)
{
    if (node->type == NODE_NULL)
        return json_null();
    if (node->type == NODE_TEXT) {
        struct span text = span_of(node->text);
        bool truth = span_is(text, "true");
        return truth || span_is(text, "false") ? json_boolean(truth) : json_text(text);
    }
    json_t *value = node->type == NODE_LIST ? json_array() : json_object();
    for (size_t i = 0; i < node->child_count; i++) {
        if (node->type == NODE_LIST)
            json_array_append_new(value, expression_value(node->children[i]));
        else if (i % 2 == 1)
            json_put(value, node->children[i - 1]->text, expression_value(node->children[i]));
    }
    return value;
}
