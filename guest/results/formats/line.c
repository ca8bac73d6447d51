#include "guest/results/formats/line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

size_t line_take_indent(struct span *line)
{
    size_t indent = 0;
    while (indent < line->len && line->data[indent] == ' ')
        indent++;
    *line = span_tail(*line, line->len - indent);
    return indent;
}

struct span line_after(struct span line, const char *text)
{
    struct span rest = span_tail(line, line.len - span_before(line, text).len);
    span_skip(&rest, text);
    return rest;
}

struct span line_before_last(struct span line, const char *text)
{
    for (size_t len = line.len; len > 0; len--) {
        if (span_ends(span_head(line, len), text))
            return span_head(line, len - strlen(text));
    }
    return line;
}

static struct span without_last(struct span text, const char *bytes)
{
    while (text.len > 0 && span_has_byte(span_of(bytes), text.data[text.len - 1]))
        text.len--;
    return text;
}

uint64_t line_count_before(struct span line, const char *words)
{
    struct span head = span_before(line, words);
    struct span digits = span_tail(head, head.len - without_last(head, "0123456789").len);
    uint64_t count = 0;
    return head.len < line.len && span_to_number(digits, UINT32_MAX, &count) ? count : 0;
}

uint64_t line_count_after(struct span line, const char *words)
{
    struct span rest = span_trim(line_after(line, words));
    uint64_t count = 0;
    return span_take_decimal(&rest, &count) ? MIN_OF(count, UINT32_MAX) : 0;
}

struct span line_without_time(struct span line)
{
    bool bracketed = span_ends(line, "s)");
    if (!bracketed && !span_ends(line, "ms"))
        return line;
    struct span head = without_last(span_head(line, line.len - 2), "m");
    if (bracketed)
        head = without_last(head, " ");
    if (head.len == 0 || !isdigit((unsigned char)head.data[head.len - 1]))
        return line;
    head = without_last(head, "0123456789.");
    const char *opening = bracketed ? " (" : " ";
    return span_ends(head, opening) ? span_head(head, head.len - strlen(opening)) : line;
}

struct span line_without_duration(struct span line, const char *opening, const char *closing)
{
    if (!span_ends(line, closing))
        return line;
    struct span inside = span_head(line, line.len - strlen(closing));
    struct span head = line_before_last(inside, opening);
    struct span time = line_after(span_tail(inside, inside.len - head.len), opening);
    bool has_unit = without_last(time, "hms").len < time.len;
    bool has_number = without_last(time, "hms ").len > 0;
    return has_unit && has_number && without_last(time, "0123456789hms<. ").len == 0 ? head : line;
}

void line_add_without_addresses(struct buf *out, struct span text)
{
    while (text.len > 0) {
        buf_add(out, span_head(text, span_before(text, ":0x").len + strlen(":0x")));
        text = line_after(text, ":0x");
        while (text.len > 0 && isxdigit((unsigned char)text.data[0]))
            text = span_tail(text, text.len - 1);
    }
}

void line_keep(char **kept, struct span text)
{
    char *copy = span_dup(text);
    free(*kept);
    *kept = copy;
}

void titles_leave(struct titles *titles, size_t depth)
{
    for (size_t i = depth; i < TITLES_MAX_DEPTH; i++) {
        if (titles->at[i] != NULL)
            free(TAKE(titles->at[i]));
    }
}

void titles_enter(struct titles *titles, size_t depth, struct span title)
{
    titles_leave(titles, depth);
    if (depth < TITLES_MAX_DEPTH)
        titles->at[depth] = span_dup(title);
}

void titles_add(const struct titles *titles, size_t depth, const char *separator, struct buf *out)
{
    for (size_t i = 0; i < MIN_OF(depth, TITLES_MAX_DEPTH); i++) {
        if (titles->at[i] != NULL) {
            buf_add_str(out, titles->at[i]);
            buf_add_str(out, separator);
        }
    }
}

bool line_is_script(struct span path)
{
    static const char *const endings[] = {".js", ".jsx", ".mjs", ".cjs",
                                          ".ts", ".tsx", ".mts", ".cts"};
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        if (span_ends(path, endings[i]))
            return true;
    }
    return false;
}
