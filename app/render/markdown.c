#include "app/render/markdown.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define ELLIPSIS "\xE2\x80\xA6"

/* cmark-gfm stops counting backticks at 80 in a span and 255 in a fence, so a
 * delimiter cannot outgrow every run. Longer runs than this are broken up. */
#define BACKTICKS_MAX 32

/* Repairing a byte can triple it. */
static struct buf scratch_for(struct span input)
{
    return BUF_INIT(4 * input.len + KIB);
}

static bool ends_in_backtick(const struct buf *b)
{
    return span_ends(buf_span(b), "`");
}

/* Copies s, with a space after each BACKTICKS_MAX in a row. Returns the longest run. */
static size_t add_with_short_runs(struct buf *out, struct span s)
{
    size_t run = 0;
    size_t longest = 0;
    for (size_t i = 0; i < s.len; i++) {
        run = s.data[i] == '`' ? run + 1 : 0;
        if (run > BACKTICKS_MAX) {
            buf_add_byte(out, ' ');
            run = 1;
        }
        longest = MAX_OF(longest, run);
        buf_add_byte(out, s.data[i]);
    }
    return longest;
}

static void add_backticks(struct buf *out, size_t count)
{
    while (count-- > 0)
        buf_add_byte(out, '`');
}

static void add_clipped_line(struct buf *out, struct span s, size_t limit)
{
    text_add_line(out, text_head(s, limit));
    if (s.len > limit)
        buf_add_str(out, ELLIPSIS);
}

/* `line` is printable, and not empty. */
static void add_span(struct buf *out, struct span line)
{
    AUTO_BUF code = scratch_for(line);
    size_t longest = add_with_short_runs(&code, line);
    const char *padding = longest > 0 ? " " : "";
    /* Two spans side by side would merge their delimiters. */
    if (ends_in_backtick(out))
        buf_add_byte(out, ' ');
    add_backticks(out, longest + 1);
    buf_addf(out, "%s%s%s", padding, buf_str(&code), padding);
    add_backticks(out, longest + 1);
}

void markdown_add_code(struct buf *out, struct span code, size_t limit)
{
    AUTO_BUF line = scratch_for(code);
    add_clipped_line(&line, code, limit);
    add_span(out, line.len > 0 ? buf_span(&line) : span_of(" "));
}

static bool is_alnum_at(struct span s, size_t i)
{
    return i < s.len && isalnum((unsigned char)s.data[i]);
}

static bool starts_nocase(struct span s, const char *prefix)
{
    return span_is_nocase(span_head(s, strlen(prefix)), prefix);
}

static bool starts_emoji(struct span s)
{
    struct span name;
    return span_skip(&s, ":") && span_has_byte(s, ':') && span_take_field(&s, ':', &name) &&
           text_is_name(name, "_+-");
}

/* A mention, an address, a reference to an issue, mathematics, an alert or an emoji. */
static bool starts_live_text(struct span s)
{
    return span_has_byte(span_of("@$`"), s.data[0]) || span_starts(s, "://") ||
           starts_nocase(s, "www") || (span_starts(s, "#") && is_alnum_at(s, 1)) ||
           (starts_nocase(s, "gh-") && s.len > 3 && isdigit((unsigned char)s.data[3])) ||
           span_starts(s, "[!") || starts_emoji(s);
}

static bool is_live(struct span word)
{
    for (size_t len = word.len; len > 0; len--) {
        if (starts_live_text(span_tail(word, len)))
            return true;
    }
    return false;
}

/* The index of the byte that would start a block or another bot's command if
 * the word were first on its line, or SIZE_MAX. */
static size_t block_starter(struct span word)
{
    size_t i = 0;
    while (i + 1 < word.len && isdigit((unsigned char)word.data[i]))
        i++;
    const char *starters = i == 0 ? "#>+-=:/" : i + 1 == word.len ? ".)" : "";
    return span_has_byte(span_of(starters), word.data[i]) ? i : SIZE_MAX;
}

static bool needs_escape(struct span word, size_t i)
{
    if (word.data[i] == '_')
        return i == 0 || !is_alnum_at(word, i - 1) || !is_alnum_at(word, i + 1);
    return span_has_byte(span_of("\\*[]<&~|"), word.data[i]);
}

static void add_word(struct buf *out, struct span word, bool first)
{
    if (!is_live(word)) {
        size_t starter = first ? block_starter(word) : SIZE_MAX;
        for (size_t i = 0; i < word.len; i++) {
            if (needs_escape(word, i) || i == starter)
                buf_add_byte(out, '\\');
            buf_add_byte(out, word.data[i]);
        }
        return;
    }
    /* The sentence's punctuation reads better outside the code. */
    struct span core = word;
    while (core.len > 1 && span_has_byte(span_of(".,;)"), core.data[core.len - 1]))
        core.len--;
    if (core.len > 1 && span_skip(&core, "("))
        buf_add_byte(out, '(');
    add_span(out, core);
    buf_add(out, span_tail(word, (size_t)(word.data + word.len - (core.data + core.len))));
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static void add_words(struct buf *out, struct span line, bool first)
{
    for (struct span word; line.len > 0; first = false) {
        size_t len = 1;
        while (len < line.len && is_blank(line.data[len]) == is_blank(line.data[0]))
            len++;
        span_take(&line, len, &word);
        if (is_blank(word.data[0]))
            buf_add_byte(out, ' ');
        else
            add_word(out, word, first);
    }
}

/* Splits "before`code`rest", if it has that form. */
static bool take_code(struct span *rest, struct span *before, struct span *code)
{
    struct span s = *rest;
    if (!span_take_field(&s, '`', before) || !span_has_byte(s, '`') ||
        !span_take_field(&s, '`', code) || code->len == 0)
        return false;
    *rest = s;
    return true;
}

void markdown_add_text(struct buf *out, struct span text, size_t limit)
{
    AUTO_BUF line = scratch_for(text);
    add_clipped_line(&line, text, limit);
    struct span rest = span_trim(buf_span(&line));
    bool first = true;
    for (struct span before, code; take_code(&rest, &before, &code); first = false) {
        add_words(out, before, first);
        add_span(out, code);
    }
    add_words(out, rest, first);
}

/* Some bots obey a line that starts with /word, even in a fence. */
static bool has_command(struct span code)
{
    for (struct span line; span_take_line(&code, &line);) {
        if (span_starts(line, "/") && is_alnum_at(line, 1))
            return true;
    }
    return false;
}

/* Returns the longest run of backticks. */
static size_t add_block_text(struct buf *out, struct span code, size_t limit)
{
    AUTO_BUF printable = scratch_for(code);
    AUTO_BUF clipped = BUF_INIT(limit);
    text_add_printable(&printable, code);
    text_add_clipped(&clipped, buf_span(&printable), limit);
    return add_with_short_runs(out, buf_span(&clipped));
}

void markdown_add_block(struct buf *out, const char *language, struct span code, size_t limit)
{
    AUTO_BUF text = BUF_INIT(2 * limit);
    size_t longest = add_block_text(&text, code, limit);
    size_t fence = MAX_OF(longest + 1, 3);
    struct span rest = buf_span(&text);

    /* The parser takes a fence's indentation off each line again. */
    const char *indent = has_command(rest) ? " " : "";
    buf_add_str(out, indent);
    add_backticks(out, fence);
    buf_addf(out, "%s\n", language);
    for (struct span line; span_take_line(&rest, &line);)
        buf_addf(out, "%s%.*s\n", indent, SPAN_ARG(line));
    buf_add_str(out, indent);
    add_backticks(out, fence);
    buf_add_str(out, "\n\n");
}

bool markdown_block_is_exact(struct span code, size_t limit)
{
    AUTO_BUF text = BUF_INIT(2 * limit);
    add_block_text(&text, code, limit);
    return span_is(code, buf_str(&text)) && !has_command(code);
}

void markdown_open_fold(struct buf *out, const char *label, ...)
{
    va_list ap;
    va_start(ap, label);
    buf_add_str(out, "<details><summary>");
    buf_vaddf(out, label, ap);
    buf_add_str(out, "</summary>\n\n");
    va_end(ap);
}

void markdown_close_fold(struct buf *out)
{
    buf_add_str(out, "</details>\n\n");
}
