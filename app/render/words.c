#include "app/render/words.h"

#define WORDS_MAX_BYTES (4 * KIB)

void words_add(const struct page *page, const struct report *report)
{
    size_t limit = MIN_OF(page->allow.prose_bytes, WORDS_MAX_BYTES);
    size_t count = 0;
    for (size_t i = 0; limit > 0 && i < report->agent_count; i++) {
        if (!agent_log_has_last_words(report->agents, i) || count++ >= page->allow.items)
            continue;
        buf_add_str(page->out, "Instead of finishing, the agent ");
        markdown_add_code(page->out, span_of(report->agents[i].name), PAGE_NAME_BYTES);
        buf_add_str(page->out, " wrote this, which nobody has checked:\n\n");
        markdown_add_block(page->out, "text", span_of(report->agents[i].words), limit);
    }
    page_add_left_out(page, count, "more agent");
}
