#include "app/settings/env_file.h"

#include <ctype.h>

#include "base/text.h"

/* A comment starts at a # that follows white space. */
static struct span without_comment(struct span value)
{
    for (size_t i = 1; i < value.len; i++) {
        if (value.data[i] == '#' && isblank((unsigned char)value.data[i - 1]))
            return span_head(value, i);
    }
    return value;
}

/* `rest` follows the opening quote. */
static bool add_quoted(struct buf *out, struct span rest, char quote, struct error *err)
{
    for (struct span c; span_take(&rest, 1, &c); buf_add(out, c)) {
        if (c.data[0] == quote) {
            rest = span_trim(rest);
            return rest.len == 0 || span_starts(rest, "#") ||
                   error_set(err, ERR_INVALID, "text follows the closing quote");
        }
        bool escape = quote == '"' && span_is(c, "\\") && rest.len > 0;
        if (escape && span_has_byte(span_of("\"\\$`"), rest.data[0]))
            span_take(&rest, 1, &c);
    }
    return error_set(err, ERR_INVALID, "a quote is not closed");
}

static bool parse_entry(struct span line, json_t *into, struct error *err)
{
    if (span_has_byte(line, '\0') || !text_is_utf8(line))
        return error_set(err, ERR_INVALID, "not UTF-8 text");
    if (span_skip(&line, "export ") || span_skip(&line, "export\t"))
        line = span_trim(line);
    struct span key;
    if (!span_has_byte(line, '=') || !span_take_field(&line, '=', &key) ||
        !text_is_name(span_trim(key), "_"))
        return error_set(err, ERR_INVALID, "expected NAME=value");

    AUTO_BUF value = BUF_INIT(line.len);
    struct span quoted = span_trim(line);
    if (span_starts(quoted, "\"") || span_starts(quoted, "'")) {
        if (!add_quoted(&value, span_tail(quoted, quoted.len - 1), quoted.data[0], err))
            return false;
    } else {
        buf_add(&value, span_trim(without_comment(line)));
    }

    AUTO_FREE char *name = span_dup(span_trim(key));
    for (char *c = name; *c != '\0'; c++)
        *c = (char)toupper((unsigned char)*c);
    json_put_str(into, name, buf_str(&value));
    return true;
}

bool env_file_parse(struct span text, json_t *into, struct error *err)
{
    text = text_skip_bom(text);
    char line_end = span_has_byte(text, '\n') ? '\n' : '\r';
    struct span line;
    for (size_t number = 1; span_take_field(&text, line_end, &line); number++) {
        line = span_trim(line);
        if (line.len > 0 && !span_starts(line, "#") && !parse_entry(line, into, err))
            return error_wrap(err, "line %zu", number);
    }
    return true;
}
