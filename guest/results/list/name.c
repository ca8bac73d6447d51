#include "guest/results/list/name.h"

#include <string.h>

#include "base/text.h"
#include "guest/results/list/table.h"

bool name_is_plain(struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    }
    return true;
}

char *name_fit(struct span raw, size_t limit)
{
    AUTO_BUF repaired = BUF_INIT(3 * raw.len);
    struct span name = raw;
    if (!name_is_plain(raw)) {
        text_add_line(&repaired, raw);
        for (size_t i = 0; i < repaired.len; i++) {
            if (repaired.data[i] == '\t')
                repaired.data[i] = ' ';
        }
        name = buf_span(&repaired);
    }
    name = span_trim(name);
    if (name.len == 0)
        return xstrdup("(no name)");
    if (name.len <= limit)
        return span_dup(name);
    struct span head = text_head(name, limit - strlen("... #12345678"));
    return xasprintf("%.*s... #%08x", SPAN_ARG(head), table_hash(name));
}
