#include "app/review/agents/findings/fingerprint.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "app/review/agents/text/lines.h"
#include "base/crypto.h"
#include "base/json.h"

#define LINE_MAX_BYTES (4 * KIB)
#define MAX_LINES 200000
#define NEARBY_LINES 10

const char *fingerprint_path(const struct diff *diff, const char *path)
{
    const struct diff_file *changed = diff_find(diff, path);
    return changed != NULL && changed->old_path != NULL ? changed->old_path : path;
}

static void digest(struct span bytes, char out[static FINGERPRINT_SIZE])
{
    char hex[SHA256_HEX_SIZE];
    crypto_sha256_hex(bytes, hex);
    snprintf(out, FINGERPRINT_SIZE, "%.*s", FINGERPRINT_SIZE - 1, hex);
}

static void add_without_space(struct buf *out, struct span line)
{
    for (size_t i = 0; i < line.len && !out->overflowed; i++) {
        if (line.data[i] != '\0' && !isspace((unsigned char)line.data[i]))
            buf_add_byte(out, line.data[i]);
    }
}

/* A file has many a `return false;`, so `seen` counts the twins above a line. */
static void name_next_line(const char *path, struct span line, json_t *seen,
                           char out[static FINGERPRINT_SIZE])
{
    AUTO_BUF text = BUF_INIT(LINE_MAX_BYTES);
    add_without_space(&text, line);
    json_int_t twins = json_integer_value(json_object_get(seen, buf_str(&text)));
    json_object_set_new_nocheck(seen, buf_str(&text), json_integer(twins + 1));
    AUTO_FREE char *identity = xasprintf("%lld %s %s", twins, buf_str(&text), path);
    digest(span_of(identity), out);
}

void fingerprint_line(const char *path, struct span file, uint32_t line,
                      char out[static FINGERPRINT_SIZE])
{
    AUTO_JSON seen = json_object();
    digest(span_of(path), out);
    struct span text;
    for (uint32_t n = 0; n < MIN_OF(line, MAX_LINES) && span_take_field(&file, '\n', &text); n++)
        name_next_line(path, text, seen, out);
}

void fingerprint_code(struct span file, uint32_t line, char out[static FINGERPRINT_SIZE])
{
    struct span nearby =
        lines_range(file, line - MIN_OF(line - 1, NEARBY_LINES), line + NEARBY_LINES);
    AUTO_BUF text = BUF_INIT(nearby.len);
    add_without_space(&text, nearby);
    digest(buf_span(&text), out);
}

uint32_t fingerprint_find(const char *path, struct span file, const char *fingerprint)
{
    AUTO_JSON seen = json_object();
    struct span text;
    for (uint32_t n = 1; n <= MAX_LINES && span_take_field(&file, '\n', &text); n++) {
        char name[FINGERPRINT_SIZE];
        name_next_line(path, text, seen, name);
        if (strncmp(name, fingerprint, FINGERPRINT_LINE_DIGITS) == 0)
            return n;
    }
    return 0;
}
