#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define REPLACEMENT "\xEF\xBF\xBD"
#define NOT_A_CHARACTER UINT32_MAX
#define NEAREST_MAX_LEN 64

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Returns the length of the character that starts s, which is not empty. A
 * byte that starts none has length 1 and the value NOT_A_CHARACTER. */
static size_t decode(struct span s, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char first = (unsigned char)s.data[0];
    *character = first < 0x80 ? first : NOT_A_CHARACTER;
    size_t len = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
    if (first < 0xC0 || first > 0xF4 || len > s.len)
        return 1;

    uint32_t value = first & (0x7FU >> len);
    for (size_t i = 1; i < len; i++) {
        if (!is_continuation(s.data[i]))
            return 1;
        value = value << 6 | ((unsigned char)s.data[i] & 0x3FU);
    }
    if (value < least[len] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 1;
    *character = value;
    return len;
}

static bool take_character(struct span *s, uint32_t *character, struct span *bytes)
{
    return s->len > 0 && span_take(s, decode(*s, character), bytes);
}

bool text_is_utf8(struct span s)
{
    uint32_t c = 0;
    for (struct span bytes; take_character(&s, &c, &bytes);) {
        if (c == NOT_A_CHARACTER)
            return false;
    }
    return true;
}

bool text_has_control(struct span s)
{
    for (size_t i = 0; i < s.len; i++) {
        if ((unsigned char)s.data[i] < 0x20 || s.data[i] == 0x7F)
            return true;
    }
    return false;
}

static bool is_name_byte(char c, const char *extra)
{
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           span_has_byte(span_of(extra), c);
}

bool text_is_name(struct span s, const char *extra)
{
    for (size_t i = 0; i < s.len; i++) {
        if (!is_name_byte(s.data[i], extra))
            return false;
    }
    return s.len > 0;
}

bool text_is_git_id(struct span s)
{
    for (size_t i = 0; i < s.len; i++) {
        if (!span_has_byte(span_of("0123456789abcdef"), s.data[i]))
            return false;
    }
    return s.len == 40 || s.len == 64;
}

struct span text_skip_bom(struct span s)
{
    span_skip(&s, "\xEF\xBB\xBF");
    return s;
}

struct span text_head(struct span s, size_t len)
{
    for (int back = 0; back < 3 && len > 0 && len < s.len && is_continuation(s.data[len]); back++)
        len--;
    return span_head(s, len);
}

struct span text_tail(struct span s, size_t len)
{
    for (int on = 0; on < 3 && len > 0 && len < s.len && is_continuation(s.data[s.len - len]); on++)
        len--;
    return span_tail(s, len);
}

void text_add_utf8(struct buf *out, struct span s)
{
    uint32_t c = 0;
    for (struct span bytes; take_character(&s, &c, &bytes);)
        buf_add(out, c == NOT_A_CHARACTER || c == 0 ? span_of(REPLACEMENT) : bytes);
}

static bool is_printable(uint32_t c)
{
    bool control = (c < 0x20 && c != '\t') || (c >= 0x7F && c <= 0x9F);
    bool reorders = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return !control && !reorders && c != NOT_A_CHARACTER;
}

/* Skips what follows ESC in a control sequence, such as a change of colour. */
static bool skip_control_sequence(struct span *s)
{
    if (!span_starts(*s, "["))
        return false;
    size_t len = 1;
    while (len < s->len && s->data[len] >= 0x20 && s->data[len] <= 0x3F)
        len++;
    struct span skipped;
    return len < s->len && s->data[len] >= 0x40 && s->data[len] <= 0x7E &&
           span_take(s, len + 1, &skipped);
}

static void add_printable(struct buf *out, struct span s, char line_end)
{
    uint32_t c = 0;
    for (struct span bytes; take_character(&s, &c, &bytes);) {
        if (c == '\r')
            span_skip(&s, "\n");
        if (c == '\r' || c == '\n')
            buf_add_byte(out, line_end);
        else if (c != 0x1B || !skip_control_sequence(&s))
            buf_add(out, is_printable(c) ? bytes : span_of(REPLACEMENT));
    }
}

void text_add_printable(struct buf *out, struct span s)
{
    add_printable(out, s, '\n');
}

void text_add_line(struct buf *out, struct span s)
{
    add_printable(out, s, ' ');
}

void text_add_clipped(struct buf *out, struct span s, size_t limit)
{
    if (s.len <= limit) {
        buf_add(out, s);
        return;
    }
    /* The end of a log says more than its start. 64 bytes are for the mark. */
    size_t room = limit - MIN_OF(limit, 64);
    struct span head = text_head(s, room / 4);
    struct span tail = text_tail(s, room - head.len);
    buf_add(out, head);
    buf_addf(out, "\n[... %zu bytes cut ...]\n", s.len - head.len - tail.len);
    buf_add(out, tail);
}

void text_add_url_escaped(struct buf *out, struct span s, const char *keep)
{
    for (size_t i = 0; i < s.len; i++) {
        if (is_name_byte(s.data[i], "-._~") || is_name_byte(s.data[i], keep))
            buf_add_byte(out, s.data[i]);
        else
            buf_addf(out, "%%%02X", (unsigned char)s.data[i]);
    }
}

void text_add_shell_word(struct buf *out, struct span s)
{
    if (text_is_name(s, "-_./:@+,")) {
        buf_add(out, s);
        return;
    }
    buf_add_byte(out, '\'');
    for (size_t i = 0; i < s.len; i++)
        buf_add(out, s.data[i] == '\'' ? span_of("'\\''") : span_bytes(&s.data[i], 1));
    buf_add_byte(out, '\'');
}

void text_add_hex(struct buf *out, struct span bytes)
{
    for (size_t i = 0; i < bytes.len; i++)
        buf_addf(out, "%02x", (unsigned char)bytes.data[i]);
}

/* Levenshtein distance, ignoring case. b is at most NEAREST_MAX_LEN long. */
static size_t edit_distance(struct span a, struct span b)
{
    size_t row[NEAREST_MAX_LEN + 1] = {0};
    for (size_t j = 0; j <= b.len; j++)
        row[j] = j;
    for (size_t i = 0; i < a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.len; j++) {
            bool same = tolower((unsigned char)a.data[i]) == tolower((unsigned char)b.data[j]);
            size_t replace = diagonal + (same ? 0 : 1);
            size_t insert = MIN_OF(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = MIN_OF(replace, insert);
        }
    }
    return row[b.len];
}

const char *text_nearest(const char *word, const char *const *names)
{
    struct span typed = span_head(span_of(word), NEAREST_MAX_LEN);
    size_t best = MAX_OF(typed.len / 3, 2) + 1;
    const char *nearest = NULL;
    for (; *names != NULL; names++) {
        size_t distance = edit_distance(span_of(*names), typed);
        if (distance < best) {
            best = distance;
            nearest = *names;
        }
    }
    return nearest;
}
