#include "app/review/plan/toml.h"

static bool is_header(struct span line, const char *name)
{
    line = span_trim(line);
    return span_skip(&line, "[") && span_skip(&line, name) && span_starts(line, "]");
}

bool toml_table(struct span text, const char *name, struct span *body)
{
    struct span line = {0};
    do {
        if (!span_take_line(&text, &line))
            return false;
    } while (!is_header(line, name));
    struct span rest = text;
    size_t len = 0;
    while (span_take_line(&rest, &line) && !span_starts(line, "["))
        len = text.len - rest.len;
    *body = span_head(text, len);
    return true;
}

static struct span unquote(struct span value)
{
    struct span inside = {0};
    if (span_skip(&value, "\""))
        span_take_field(&value, '"', &inside);
    else if (span_skip(&value, "'"))
        span_take_field(&value, '\'', &inside);
    return inside;
}

bool toml_key(struct span text, const char *table, const char *key, struct span *value)
{
    struct span body = {0};
    if (!toml_table(text, table, &body))
        return false;
    for (struct span line; span_take_line(&body, &line);) {
        struct span name = {0};
        if (!span_has_byte(line, '=') || !span_take_field(&line, '=', &name))
            continue;
        name = span_trim(name);
        if (span_is(name, key) || span_is(unquote(name), key)) {
            if (value != NULL)
                *value = unquote(span_trim(line));
            return true;
        }
    }
    return false;
}
