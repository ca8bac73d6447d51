#include "guest/results/list/detail.h"

#include <string.h>

#include "base/text.h"
#include "sandbox/wire/results.h"

#define MAX_LINE 400
#define MAX_HELD (4 * RESULTS_MAX_DETAIL)
#define PREFIX "> "
#define GAP PREFIX "[...]\n"

static const struct {
    const char *start;
    const char *part;
} library_frames[] = {
    {"at ", "node:"},         {"at ", "node_modules/"},
    {"at ", "(<anonymous>)"}, {"at java.", ""},
    {"at jdk.", ""},          {"at org.junit.", ""},
    {"at org.testng.", ""},   {"at org.apache.maven.", ""},
    {"at org.gradle.", ""},   {"at worker.org.gradle.", ""},
    {"testing.", "("},        {"runtime.", "("},
    {"panic({", ""},          {"created by testing.", ""},
    {"/", "/src/testing/"},   {"/", "/src/runtime/"},
};

static bool is_library_frame(struct span line)
{
    for (size_t i = 0; line.len > 0 && i < ARRAY_LEN(library_frames); i++) {
        if (line.data[0] == library_frames[i].start[0] &&
            span_starts(line, library_frames[i].start) &&
            span_contains(line, library_frames[i].part))
            return true;
    }
    return false;
}

void detail_release(struct detail *detail)
{
    buf_release(&detail->text);
}

/* What stays at each end is more than detail_write() takes from it. */
static void drop_middle(struct buf *text)
{
    char *from = memchr(text->data + RESULTS_MAX_DETAIL, '\n', text->len - RESULTS_MAX_DETAIL);
    const char *to = memrchr(text->data, '\n', text->len - RESULTS_MAX_DETAIL);
    if (from == NULL || to == NULL || to <= from)
        return;
    size_t tail = text->len - (size_t)(to - text->data);
    memmove(from, to, tail);
    buf_truncate(text, (size_t)(from - text->data) + tail);
}

static void add_line(struct buf *text, struct span line)
{
    struct span words = span_trim(line);
    bool after_blank = text->len == 0 || span_ends(buf_span(text), "\n\n");
    if (is_library_frame(words) || (words.len == 0 && after_blank))
        return;
    size_t start = text->len;
    if (words.len > 0)
        text_add_line(text, text_head(line, 2 * MAX_LINE));
    struct span added = span_tail(buf_span(text), text->len - start);
    buf_truncate(text, start + text_head(added, MAX_LINE).len);
    buf_add_byte(text, '\n');
    if (text->len > MAX_HELD)
        drop_middle(text);
}

void detail_add(struct detail *detail, struct span text)
{
    if (detail == NULL)
        return;
    detail->text.limit = 2 * MAX_HELD;
    if (text.len == 0)
        add_line(&detail->text, text);
    for (struct span line; span_take_line(&text, &line);)
        add_line(&detail->text, line);
}

void detail_move(struct detail *detail, struct detail *from)
{
    if (from->text.len > 0)
        detail_add(detail, buf_span(&from->text));
    detail_release(from);
}

static size_t written_size(struct span line)
{
    return strlen(PREFIX) + line.len + 1;
}

void detail_write(const struct detail *detail, struct buf *out)
{
    struct span text = buf_span(&detail->text);
    while (span_ends(text, "\n"))
        text.len--;
    size_t left = 0;
    for (struct span rest = text, line; span_take_field(&rest, '\n', &line);)
        left += written_size(line);

    size_t room = RESULTS_MAX_DETAIL;
    bool in_gap = false;
    for (struct span line; span_take_field(&text, '\n', &line); left -= written_size(line)) {
        bool in_head = !in_gap && room >= RESULTS_MAX_DETAIL / 2 + written_size(line);
        if (in_head || left <= room) {
            buf_addf(out, PREFIX "%.*s\n", SPAN_ARG(line));
            room -= written_size(line);
        } else if (!in_gap) {
            buf_add_str(out, GAP);
            room -= strlen(GAP);
            in_gap = true;
        }
    }
}
