#include "sandbox/jail/console.h"

#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "sandbox/wire/wire.h"

#define QUOTE_BYTES 400

/* What follows `marker` on the first line that has it, made safe to show. */
static bool quote_line(struct span output, const char *marker, struct buf *quote)
{
    const char *at = memmem(output.data, output.len, marker, strlen(marker));
    struct span line = {0};
    if (at == NULL)
        return false;
    struct span rest = span_tail(output, output.len - (size_t)(at - output.data) - strlen(marker));
    span_take_line(&rest, &line);
    text_add_line(quote, text_head(span_trim(line), QUOTE_BYTES));
    return true;
}

bool console_explain(struct span output, int status, struct error *err)
{
    AUTO_BUF quote = BUF_INIT(4 * QUOTE_BYTES);
    if (quote_line(output, WIRE_LAST_WORDS, &quote))
        return error_set(err, ERR_CLOSED, "the guest's agent gave up: %s", buf_str(&quote));
    if (quote_line(output, "Kernel panic - not syncing:", &quote))
        return error_set(err, ERR_CLOSED, "the guest's kernel panicked: %s", buf_str(&quote));
    text_add_line(&quote, text_tail(span_trim(output), QUOTE_BYTES));
    return error_set(err, ERR_UNAVAILABLE, "the VMM %s with status %d%s%s",
                     status == 128 + SIGKILL ? "was killed" : "exited", status,
                     quote.len > 0 ? ": " : "", buf_str(&quote));
}
