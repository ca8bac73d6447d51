#include "app/review/agents/text/fence.h"

#include "base/crypto.h"
#include "base/text.h"

#define TAG_DIGITS 16

void fence_add(struct buf *out, const char *source, struct span text, size_t limit)
{
    /* A stray byte becomes a character of three. */
    AUTO_BUF printable = BUF_INIT(3 * text.len);
    text_add_printable(&printable, text);
    AUTO_BUF inside = BUF_INIT(limit + 1);
    text_add_clipped(&inside, buf_span(&printable), limit);
    if (inside.len > 0 && !span_ends(buf_span(&inside), "\n"))
        buf_add_byte(&inside, '\n');

    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(buf_span(&inside), digest);
    buf_addf(out, "<data-%.*s source=\"%s\">\n", TAG_DIGITS, digest, source);
    buf_add(out, buf_span(&inside));
    buf_addf(out, "</data-%.*s>\n", TAG_DIGITS, digest);
}
