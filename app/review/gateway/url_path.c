#include "app/review/gateway/url_path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool take_escape(struct span *rest, char *byte)
{
    struct span digits;
    if (!span_take(rest, 2, &digits) || !isxdigit((unsigned char)digits.data[0]) ||
        !isxdigit((unsigned char)digits.data[1]))
        return false;
    const char text[] = {digits.data[0], digits.data[1], '\0'};
    *byte = (char)strtol(text, NULL, 16);
    return true;
}

/* No package's name needs the rest. A percent sign would be decoded a second time,
 * and bytes beyond ASCII can be overlong or look-alike dots and slashes. */
static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && strchr("%\\;?#", byte) == NULL;
}

/* Windows servers drop a name's final dots and spaces, so ".. " climbs too. */
static bool is_named(struct span segment)
{
    for (size_t i = 0; i < segment.len; i++) {
        if (segment.data[i] != '.' && segment.data[i] != ' ')
            return true;
    }
    return false;
}

bool url_path_decode(struct span path, struct buf *out)
{
    size_t start = out->len;
    if (span_has_byte(path, ' ') || !span_starts(path, "/"))
        return false;
    for (struct span next; span_take(&path, 1, &next);) {
        char byte = next.data[0];
        if ((byte == '%' && !take_escape(&path, &byte)) || !is_plain(byte))
            return false;
        buf_add_byte(out, byte);
    }
    if (out->overflowed)
        return false;
    struct span rest = span_tail(buf_span(out), out->len - start - 1);
    for (struct span segment; span_take_field(&rest, '/', &segment);) {
        if (!is_named(segment))
            return false;
    }
    return true;
}

bool url_path_is_under(const char *text, const char *prefix)
{
    size_t len = strlen(prefix);
    return strncmp(text, prefix, len) == 0 &&
           (text[len] == '\0' || text[len] == '/' || text[len] == '?');
}

static bool ends_with_version(struct span path)
{
    size_t slashes = 0;
    for (size_t i = path.len; i >= 3 && slashes < 2; i--) {
        const char *at = path.data + i - 3;
        slashes += at[2] == '/';
        if (slashes < 2 && isdigit((unsigned char)at[0]) && at[1] == '.' &&
            isdigit((unsigned char)at[2]))
            return true;
    }
    return false;
}

/* Such as apache-23.pom and pywin32-306-py3-none-any.whl. */
static bool names_a_number(struct span path)
{
    for (size_t i = path.len; i >= 2 && path.data[i - 1] != '/'; i--) {
        if (path.data[i - 2] == '-' && isdigit((unsigned char)path.data[i - 1]))
            return true;
    }
    return false;
}

static bool has_package_ending(struct span path)
{
    static const char *const endings[] = {
        ".tgz",      ".tar.gz", ".tar.bz2", ".tar.xz",   ".tar.zst", ".zip", ".whl",
        ".metadata", ".mod",    ".crate",   "/download", ".jar",     ".pom", ".module",
        ".sha1",     ".war",    ".aar",     ".exe",      ".conda",   ".gem", ".nupkg",
    };
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        if (span_ends(path, endings[i]))
            return true;
    }
    return false;
}

bool url_path_is_package_file(struct span path, bool in_registry)
{
    if (!has_package_ending(path) || span_contains(path, "-SNAPSHOT") ||
        span_contains(path, "/maven-metadata"))
        return false;
    if (in_registry)
        return ends_with_version(path) || names_a_number(path);
    return ends_with_version(path) && !span_contains(path, "latest") &&
           !span_contains(path, "nightly");
}
