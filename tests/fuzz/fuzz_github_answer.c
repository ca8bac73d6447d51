/* The input is an HTTP answer: a status, header lines, a blank line and a body. */
#include <stdlib.h>

#include "app/github/api/answer.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span rest = span_bytes(data, size);
    struct span line;
    uint64_t status = 0;
    if (!span_take_line(&rest, &line) || !span_to_number(line, 999, &status))
        return 0;
    AUTO_HTTP_RESPONSE answer = {.status = (int)status, .body = BUF_INIT(size)};
    while (span_take_line(&rest, &line) && line.len > 0)
        strlist_add_span(&answer.headers, line);
    buf_add(&answer.body, rest);

    AUTO_FREE char *next = answer_next_page(&answer);
    AUTO_JSON value = NULL;
    struct error err = {0};
    bool ok = answer_read(&answer, &value, &err);
    int64_t wait_ms = answer_wait_ms(&answer);
    if (wait_ms > 2 * HOUR_MS || (wait_ms >= 0 && err.kind != ERR_UNAVAILABLE) ||
        (ok && status / 100 != 2) || span_has_byte(span_of(err.message), '\n'))
        abort();
    return 0;
}
