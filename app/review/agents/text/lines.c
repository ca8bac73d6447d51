#include "app/review/agents/text/lines.h"

#include <string.h>

uint32_t lines_count(struct span text)
{
    uint32_t count = 0;
    for (struct span line; span_take_field(&text, '\n', &line);)
        count++;
    return count;
}

static struct span after_line(struct span text, uint32_t number)
{
    for (struct span line; number > 0 && span_take_field(&text, '\n', &line);)
        number--;
    return text;
}

struct span lines_range(struct span text, uint32_t first, uint32_t last)
{
    struct span from_first = span_tail(text, after_line(text, first - 1).len);
    return span_head(from_first, from_first.len - after_line(text, last).len);
}

bool lines_equal(struct span a, struct span b)
{
    struct span x;
    struct span y;
    while (span_take_line(&a, &x)) {
        if (!span_take_line(&b, &y) || x.len != y.len ||
            (x.len > 0 && memcmp(x.data, y.data, x.len) != 0))
            return false;
    }
    return b.len == 0;
}

void lines_replace(struct buf *out, struct span text, uint32_t first, uint32_t last,
                   struct span replacement)
{
    struct span old = lines_range(text, first, last);
    bool terminated = span_ends(old, "\n");
    const char *line_end = span_contains(terminated ? old : text, "\r\n") ? "\r\n" : "\n";

    buf_add(out, span_head(text, text.len - after_line(text, first - 1).len));
    for (struct span line; span_take_line(&replacement, &line);) {
        buf_add(out, line);
        if (terminated || replacement.len > 0)
            buf_add_str(out, line_end);
    }
    buf_add(out, after_line(text, last));
}
