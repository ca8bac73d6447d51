#include "guest/results/formats/go_event.h"

#include <stdlib.h>
#include <string.h>

static bool take_string(struct span *rest, struct span *out)
{
    if (rest->len == 0 || rest->data[0] != '"')
        return false;
    for (size_t i = 1; i < rest->len; i++) {
        if (rest->data[i] == '\\') {
            i++;
        } else if (rest->data[i] == '"') {
            *out = span_bytes(rest->data + 1, i - 1);
            *rest = span_tail(*rest, rest->len - i - 1);
            return true;
        }
    }
    return false;
}

static void skip_number(struct span *rest)
{
    while (rest->len > 0 && rest->data[0] != ',' && rest->data[0] != '}')
        *rest = span_tail(*rest, rest->len - 1);
}

static bool is_action(struct span action)
{
    static const char *const actions[] = {"output", "run",  "pass",  "fail", "skip",     "start",
                                          "pause",  "cont", "bench", "attr", "artifacts"};
    for (size_t i = 0; i < ARRAY_LEN(actions); i++) {
        if (span_is(action, actions[i]))
            return true;
    }
    return false;
}

bool go_event_parse(struct span line, struct go_event *event)
{
    if (!span_skip(&line, "{") || line.len >= GO_EVENT_MAX)
        return false;
    *event = (struct go_event){0};
    do {
        struct span key = {0};
        struct span value = {0};
        if (!take_string(&line, &key) || !span_skip(&line, ":"))
            return false;
        if (!take_string(&line, &value))
            skip_number(&line);
        else if (span_is(key, "Action"))
            event->action = value;
        else if (span_is(key, "Package"))
            event->package = value;
        else if (span_is(key, "Test"))
            event->test = value;
        else if (span_is(key, "Output"))
            event->output = value;
    } while (span_skip(&line, ","));
    if (!span_is(span_trim(line), "}"))
        return false;
    if (event->package.len > 0)
        return is_action(event->action);
    return span_is(event->action, "build-output") || span_is(event->action, "build-fail");
}

/* Go writes \u only for controls, a few ASCII signs, U+2028, U+2029 and U+FFFD. */
static void add_code_point(struct buf *out, struct span digits)
{
    char copy[5] = "";
    memcpy(copy, digits.data, MIN_OF(digits.len, sizeof copy - 1));
    unsigned long c = strtoul(copy, NULL, 16);
    if (c >= 0x800) {
        buf_add_byte(out, (char)(0xE0 | (c >> 12 & 0x0F)));
        buf_add_byte(out, (char)(0x80 | (c >> 6 & 0x3F)));
    } else if (c >= 0x80) {
        buf_add_byte(out, (char)(0xC0 | c >> 6));
    }
    buf_add_byte(out, (char)(c >= 0x80 ? 0x80 | (c & 0x3F) : c));
}

void go_event_add_text(struct buf *out, struct span escaped)
{
    static const char letters[] = "ntrbf";
    static const char meanings[] = "\n\t\r\b\f";
    for (struct span part; span_take_field(&escaped, '\\', &part);) {
        buf_add(out, part);
        struct span code = {0};
        if (!span_take(&escaped, 1, &code))
            return;
        const char *letter = memchr(letters, code.data[0], sizeof letters - 1);
        if (letter != NULL)
            buf_add_byte(out, meanings[letter - letters]);
        else if (code.data[0] == 'u' && span_take(&escaped, 4, &code))
            add_code_point(out, code);
        else
            buf_add(out, code);
    }
}

void go_event_add_name(struct buf *out, const struct go_event *event)
{
    go_event_add_text(out, event->package);
    if (event->test.len > 0) {
        buf_add_str(out, "::");
        go_event_add_text(out, event->test);
    }
}

bool go_event_is_result(const struct go_event *event)
{
    return span_is(event->action, "pass") || span_is(event->action, "fail") ||
           span_is(event->action, "skip");
}
