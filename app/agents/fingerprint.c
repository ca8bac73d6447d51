#include "app/agents/fingerprint.h"

#include <ctype.h>
#include <stdio.h>

#include "app/agents/lines.h"
#include "base/crypto.h"
#include "base/strlist.h"

#define LINE_MAX_BYTES (4 * KIB)
#define TITLE_MAX_BYTES KIB

static void digest(struct span bytes, char out[static FINGERPRINT_SIZE])
{
    char hex[SHA256_HEX_SIZE];
    crypto_sha256_hex(bytes, hex);
    snprintf(out, FINGERPRINT_SIZE, "%.*s", FINGERPRINT_SIZE - 1, hex);
}

static void set_without_space(struct buf *out, struct span line)
{
    buf_truncate(out, 0);
    for (size_t i = 0; i < line.len && !out->overflowed; i++) {
        if (line.data[i] != '\0' && !isspace((unsigned char)line.data[i]))
            buf_add_byte(out, line.data[i]);
    }
}

void fingerprint_line(const char *path, struct span file, uint32_t line,
                      char out[static FINGERPRINT_SIZE])
{
    AUTO_BUF text = BUF_INIT(LINE_MAX_BYTES);
    set_without_space(&text, lines_range(file, line, line));

    /* A file has many a `return false;`. */
    AUTO_BUF other = BUF_INIT(LINE_MAX_BYTES);
    uint32_t twins_above = 0;
    struct span above;
    for (uint32_t n = 1; n < line && span_take_field(&file, '\n', &above); n++) {
        set_without_space(&other, above);
        twins_above += span_is(buf_span(&other), buf_str(&text));
    }
    AUTO_FREE char *identity = xasprintf("%u %s %s", twins_above, buf_str(&text), path);
    digest(span_of(identity), out);
}

void fingerprint_next(char fingerprint[static FINGERPRINT_SIZE])
{
    digest(span_of(fingerprint), fingerprint);
}

static void list_words(struct span title, struct strlist *words)
{
    static const char *const fillers[] = {"a", "an", "the", "is", "are", "of", "in", "to", "on"};
    AUTO_BUF spaced = BUF_INIT(TITLE_MAX_BYTES);
    for (size_t i = 0; i < title.len; i++) {
        unsigned char c = (unsigned char)title.data[i];
        buf_add_byte(&spaced, isalnum(c) || c == '_' || c >= 0x80 ? (char)tolower(c) : ' ');
    }
    struct span rest = buf_span(&spaced);
    for (struct span word; span_take_field(&rest, ' ', &word);) {
        bool counts = word.len > 0;
        for (size_t i = 0; i < ARRAY_LEN(fillers); i++)
            counts &= !span_is(word, fillers[i]);
        AUTO_FREE char *copy = span_dup(word);
        if (counts && !strlist_has(words, copy))
            strlist_add(words, copy);
    }
}

bool fingerprint_titles_alike(struct span a, struct span b)
{
    AUTO_STRLIST first = {0};
    AUTO_STRLIST second = {0};
    list_words(a, &first);
    list_words(b, &second);
    size_t common = 0;
    for (size_t i = 0; i < first.len; i++)
        common += strlist_has(&second, first.items[i]);
    size_t all = first.len + second.len - common;
    return common > 0 && 4 * common >= 3 * all;
}
