#include "guest/results/formats/xml_repair.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define REPLACEMENT "\xEF\xBF\xBD"
#define ESCAPE 0x1B

/* Expat copies each piece. */
#define MAX_PIECE MIB

struct xml_character {
    size_t len;
    bool is_allowed;
    bool is_escape;
};

static struct xml_character with_value(size_t len, unsigned long c)
{
    bool allowed = c == '\t' || c == '\n' || c == '\r' || (c >= ' ' && c < 0xD800) ||
                   (c >= 0xE000 && c < 0xFFFE) || (c >= 0x10000 && c <= 0x10FFFF);
    return (struct xml_character){.len = len, .is_allowed = allowed, .is_escape = c == ESCAPE};
}

/* "&#27;" or "&#x1B;". */
static struct xml_character read_reference(struct span text)
{
    char copy[16] = "";
    memcpy(copy, text.data, MIN_OF(text.len, sizeof copy - 1));
    bool hex = copy[2] == 'x';
    char *end = NULL;
    unsigned long value = strtoul(copy + (hex ? 3 : 2), &end, hex ? 16 : 10);
    return *end == ';' ? with_value((size_t)(end - copy) + 1, value) : with_value(1, '&');
}

static struct xml_character read_character(struct span text)
{
    unsigned char first = (unsigned char)text.data[0];
    if (span_starts(text, "&#"))
        return read_reference(text);
    if (first < 0x80)
        return with_value(1, first);
    struct span bytes = span_head(text, first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2);
    if (!text_is_utf8(bytes))
        return (struct xml_character){.len = 1};
    bool allowed = !span_is(bytes, "\xEF\xBF\xBE") && !span_is(bytes, "\xEF\xBF\xBF");
    return (struct xml_character){.len = bytes.len, .is_allowed = allowed};
}

static bool skip_colour(struct span *rest)
{
    struct span after = *rest;
    if (!span_skip(&after, "["))
        return false;
    while (after.len > 0 && (isdigit((unsigned char)after.data[0]) || after.data[0] == ';'))
        after = span_tail(after, after.len - 1);
    if (!span_skip(&after, "m"))
        return false;
    *rest = after;
    return true;
}

bool xml_repair_next(struct span *rest, struct span *piece)
{
    size_t len = 0;
    while (len < MIN_OF(rest->len, MAX_PIECE)) {
        char byte = rest->data[len];
        if (byte >= ' ' && byte <= '~' && byte != '&') {
            len++;
            continue;
        }
        struct xml_character next = read_character(span_tail(*rest, rest->len - len));
        if (next.is_allowed) {
            len += next.len;
        } else if (len > 0) {
            break;
        } else {
            *rest = span_tail(*rest, rest->len - next.len);
            *piece = span_of(next.is_escape && skip_colour(rest) ? "" : REPLACEMENT);
            return true;
        }
    }
    return len > 0 && span_take(rest, len, piece);
}
