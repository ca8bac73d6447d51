/* answer.h: an HTTP answer made of a fuzzer's input: a status, header lines, a blank line, a body.
 */
#pragma once

#include "base/http.h"

static inline bool fuzz_answer(struct span text, struct http_response *out)
{
    struct span line;
    uint64_t status = 0;
    if (!span_take_line(&text, &line) || !span_to_number(line, 999, &status))
        return false;
    http_response_release(out);
    *out = (struct http_response){.status = (int)status, .body = BUF_INIT(text.len)};
    while (span_take_line(&text, &line) && line.len > 0)
        strlist_add_span(&out->headers, line);
    buf_add(&out->body, text);
    return true;
}
