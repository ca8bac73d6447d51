#include "llm/sse.h"

#include "base/text.h"

struct sse sse_init(size_t limit,
                    bool (*on_event)(void *context, struct span data, struct error *err),
                    void *context)
{
    return (struct sse){
        .line = BUF_INIT(limit), .data = BUF_INIT(limit), .on_event = on_event, .context = context};
}

void sse_release(struct sse *sse)
{
    buf_release(&sse->line);
    buf_release(&sse->data);
}

static bool end_event(struct sse *sse, struct error *err)
{
    if (sse->data.len == 0)
        return true;
    struct span without_last_newline = span_head(buf_span(&sse->data), sse->data.len - 1);
    bool ok = sse->on_event(sse->context, without_last_newline, err);
    buf_truncate(&sse->data, 0);
    return ok;
}

static bool read_line(struct sse *sse, struct span line, struct error *err)
{
    if (!sse->past_first_line)
        line = text_skip_bom(line);
    sse->past_first_line = true;

    struct span field;
    if (!span_take_field(&line, ':', &field))
        return end_event(sse, err);
    if (!span_is(field, "data"))
        return true;
    span_skip(&line, " ");
    buf_add(&sse->data, line);
    buf_add_byte(&sse->data, '\n');
    return buf_check(&sse->data, "an event", err);
}

static size_t length_of_line(struct span bytes)
{
    size_t len = 0;
    while (len < bytes.len && bytes.data[len] != '\n' && bytes.data[len] != '\r')
        len++;
    return len;
}

bool sse_feed(struct sse *sse, struct span bytes, struct error *err)
{
    while (bytes.len > 0) {
        /* The two halves of a CRLF may come in different reads. */
        if (sse->after_cr)
            span_skip(&bytes, "\n");
        struct span text = {0};
        span_take(&bytes, length_of_line(bytes), &text);
        buf_add(&sse->line, text);
        if (!buf_check(&sse->line, "a line of the event stream", err))
            return false;

        sse->after_cr = span_skip(&bytes, "\r");
        if (!sse->after_cr && !span_skip(&bytes, "\n"))
            break;
        if (!read_line(sse, buf_span(&sse->line), err))
            return false;
        buf_truncate(&sse->line, 0);
    }
    return true;
}
