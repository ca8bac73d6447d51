#include "app/review/context/quote.h"

#include <string.h>

#include "base/text.h"

#define MAX_CODE_BYTES 200
#define MAX_NAMED 10

char *quote_code(struct span text)
{
    AUTO_BUF line = BUF_INIT(3 * MAX_CODE_BYTES);
    text_add_line(&line, text_head(text, MAX_CODE_BYTES));
    AUTO_FREE char *inside = buf_take(&line);
    for (char *tick = strchr(inside, '`'); tick != NULL; tick = strchr(tick, '`'))
        *tick = '\'';
    /* Two backticks with nothing between would pair up with later ones. */
    return xasprintf("`%s%s`", inside[0] == '\0' ? " " : inside,
                     text.len > MAX_CODE_BYTES ? "..." : "");
}

char *quote_names(const struct strlist *names)
{
    AUTO_BUF text = BUF_INIT(8 * KIB);
    for (size_t i = 0; i < MIN_OF(names->len, MAX_NAMED); i++) {
        AUTO_FREE char *code = quote_code(span_of(names->items[i]));
        buf_addf(&text, "%s%s", i == 0 ? "" : ", ", code);
    }
    if (names->len > MAX_NAMED)
        buf_addf(&text, " and %zu more", names->len - MAX_NAMED);
    return buf_take(&text);
}
