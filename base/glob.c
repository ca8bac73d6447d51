#include "base/glob.h"

#include <fnmatch.h>
#include <string.h>

#include "base/strlist.h"

static void add_parts(struct strlist *parts, struct span path)
{
    for (struct span part; span_take_field(&path, '/', &part);) {
        if (part.len > 0 && !span_is(part, "."))
            strlist_add_span(parts, part);
    }
}

/* Only the latest ** is ever taken back, which keeps the time polynomial. */
static bool matches_prefix(const struct strlist *pattern, const struct strlist *path)
{
    size_t wanted = 0, at = 0;
    size_t retry_wanted = 0, retry_at = 0;
    while (wanted < pattern->len) {
        if (at == path->len)
            return false;
        if (strcmp(pattern->items[wanted], "**") == 0) {
            retry_wanted = ++wanted;
            retry_at = at;
        } else if (fnmatch(pattern->items[wanted], path->items[at], 0) == 0) {
            wanted++;
            at++;
        } else if (retry_wanted > 0) {
            wanted = retry_wanted;
            at = ++retry_at;
        } else {
            return false;
        }
    }
    return true;
}

bool glob_matches_path(const char *pattern, const char *path)
{
    struct span text = span_of(pattern);
    if (text.len == 0)
        return false;
    AUTO_STRLIST wanted = {0};
    if (!span_has_byte(span_head(text, text.len - 1), '/'))
        strlist_add(&wanted, "**");
    add_parts(&wanted, text);
    if (span_ends(text, "/"))
        strlist_add(&wanted, "*");

    AUTO_STRLIST parts = {0};
    add_parts(&parts, span_of(path));
    return matches_prefix(&wanted, &parts);
}
