#include "app/worker/events/chat.h"

#include <cmark-gfm.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"
#include "base/text.h"

/* GitHub takes 65,536 characters of up to four bytes. */
#define BODY_LIMIT (256 * KIB)
#define AGENT_NAME_LIMIT 64
#define TAG_SIZE 17

static void node_cleanup(cmark_node **node)
{
    if (*node)
        cmark_node_free(*node);
}
#define AUTO_NODE __attribute__((cleanup(node_cleanup))) cmark_node *

void chat_command_release(struct chat_command *command)
{
    free(command->argument);
    *command = (struct chat_command){0};
}

static bool skip_nocase(struct span *s, const char *prefix)
{
    struct span head = {0};
    return span_is_nocase(span_head(*s, strlen(prefix)), prefix) &&
           span_take(s, strlen(prefix), &head);
}

static void skip_any(struct span *s, const char *bytes)
{
    while (s->len > 0 && strchr(bytes, s->data[0]))
        *s = span_tail(*s, s->len - 1);
}

/* Consumes the way in which a line addresses us. */
static bool skip_address(struct span *line, const char *slug)
{
    struct span rest = *line;
    if (span_skip(&rest, "@")) {
        if (!slug)
            return true;
        if (!skip_nocase(&rest, slug))
            return false;
        skip_nocase(&rest, "[bot]");
    } else if (!skip_nocase(&rest, "/glovebox")) {
        return false;
    }
    skip_any(&rest, ":,");
    if (rest.len > 0 && !isspace((unsigned char)rest.data[0]))
        return false;
    *line = rest;
    return true;
}

/* With LF for every line end, and a space for each no-break space, which phones insert. */
static char *normalise(const char *body)
{
    struct span text = text_head(text_skip_bom(span_of(body)), BODY_LIMIT);
    AUTO_BUF printable = BUF_INIT(3 * BODY_LIMIT);
    text_add_printable(&printable, text);

    AUTO_BUF out = BUF_INIT(printable.len);
    struct span rest = buf_span(&printable), byte = {0};
    while (rest.len > 0) {
        if (span_skip(&rest, "\xc2\xa0"))
            buf_add_byte(&out, ' ');
        else if (span_take(&rest, 1, &byte))
            buf_add(&out, byte);
    }
    return buf_take(&out);
}

bool chat_may_address(const char *body, const char *slug)
{
    AUTO_FREE char *text = normalise(body);
    struct span rest = span_of(text), line = {0};
    while (span_take_line(&rest, &line)) {
        skip_any(&line, " \t");
        if (skip_address(&line, slug))
            return true;
    }
    return false;
}

/* The parsed tree says what is ordinary text, but has lost the characters that a
 * shell command needs, and its positions are unreliable. So each address is
 * replaced with a random tag and its offset, which lead back to the source. */
static char *tag_addresses(const char *text, const char *slug, const char *tag)
{
    AUTO_BUF out = BUF_INIT(16 * strlen(text) + 64);
    struct span rest = span_of(text), line = {0};
    while (span_take_line(&rest, &line)) {
        struct span after = line;
        skip_any(&after, " \t");
        struct span indent = span_head(line, line.len - after.len);
        if (skip_address(&after, slug)) {
            size_t offset = (size_t)(line.data - text) + line.len - after.len;
            buf_addf(&out, "%.*s%s%zu %.*s\n", SPAN_ARG(indent), tag, offset, SPAN_ARG(after));
        } else {
            buf_addf(&out, "%.*s\n", SPAN_ARG(line));
        }
    }
    return buf_take(&out);
}

/* Quotes and code can be written as HTML too, and then span Markdown's blocks. */
static void follow_html(cmark_node *node, int *depth)
{
    static const char *const elements[] = {"blockquote", "code", "pre"};
    struct span html = span_of(cmark_node_get_literal(node)), tag = {0};
    span_take_field(&html, '<', &tag);
    while (span_take_field(&html, '<', &tag)) {
        int step = span_skip(&tag, "/") ? -1 : 1;
        for (size_t i = 0; i < ARRAY_LEN(elements); i++) {
            if (skip_nocase(&tag, elements[i]))
                *depth = MAX_OF(*depth + step, 0);
        }
    }
}

static bool find_tag_in_paragraph(cmark_node *paragraph, const char *tag, int *html_depth,
                                  uint64_t *offset)
{
    for (cmark_node *node = cmark_node_first_child(paragraph); node; node = cmark_node_next(node)) {
        cmark_node_type type = cmark_node_get_type(node);
        struct span text = span_of(cmark_node_get_literal(node));
        if (type == CMARK_NODE_HTML_INLINE)
            follow_html(node, html_depth);
        else if (type == CMARK_NODE_TEXT && *html_depth == 0 && span_skip(&text, tag))
            return span_take_decimal(&text, offset);
    }
    return false;
}

static bool find_tag(const char *tagged, const char *tag, uint64_t *offset)
{
    AUTO_NODE root = cmark_parse_document(tagged, strlen(tagged), CMARK_OPT_DEFAULT);
    int html_depth = 0;
    for (cmark_node *node = cmark_node_first_child(root); node; node = cmark_node_next(node)) {
        cmark_node_type type = cmark_node_get_type(node);
        if (type == CMARK_NODE_HTML_BLOCK)
            follow_html(node, &html_depth);

        /* A line with a rule of dashes below it has become a heading. */
        if ((type == CMARK_NODE_PARAGRAPH || type == CMARK_NODE_HEADING) &&
            find_tag_in_paragraph(node, tag, &html_depth, offset))
            return true;
    }
    return false;
}

static struct span take_word(struct span *line)
{
    skip_any(line, " \t");
    size_t len = 0;
    while (len < line->len && !isspace((unsigned char)line->data[len]))
        len++;
    struct span word = {0};
    span_take(line, len, &word);
    while (word.len > 1 && strchr(".!,:", word.data[word.len - 1]))
        word.len--;
    return word;
}

static struct chat_command with_argument(enum chat_verb verb, struct span argument)
{
    argument = span_trim(argument);
    if (argument.len == 0)
        return (struct chat_command){.verb = CHAT_HELP};
    return (struct chat_command){verb, span_dup(argument)};
}

/* Words that people put after "review" without meaning an agent. */
static bool is_filler(struct span word)
{
    static const char *const fillers[] = {"", "please", "again", "this", "it", "now"};
    for (size_t i = 0; i < ARRAY_LEN(fillers); i++) {
        if (span_is_nocase(word, fillers[i]))
            return true;
    }
    return false;
}

static struct chat_command parse_review(struct span line)
{
    struct span rest = line;
    struct span word = take_word(&rest);
    if (is_filler(word))
        return (struct chat_command){.verb = CHAT_REVIEW};
    if (span_is_nocase(word, "full"))
        return (struct chat_command){.verb = CHAT_REVIEW_FULL};

    if (!is_filler(take_word(&rest)) || word.len > AGENT_NAME_LIMIT || !text_is_name(word, "-_"))
        return with_argument(CHAT_UNKNOWN, line);
    struct chat_command command = with_argument(CHAT_REVIEW, word);
    for (char *c = command.argument; c && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return command;
}

/* The rest of the line, bare or as inline code, or else the code block below it. */
static struct chat_command parse_run(struct span line, struct span below)
{
    line = span_trim(line);
    struct span source = line.len > 0 ? line : below;
    AUTO_NODE root = cmark_parse_document(source.data, source.len, CMARK_OPT_DEFAULT);
    cmark_node *block = cmark_node_first_child(root);
    cmark_node *first = cmark_node_first_child(block);

    bool is_block = line.len == 0 && cmark_node_get_type(block) == CMARK_NODE_CODE_BLOCK;
    bool is_span = span_starts(line, "`") && cmark_node_get_type(first) == CMARK_NODE_CODE &&
                   !cmark_node_next(first);
    if (is_block || is_span)
        return with_argument(CHAT_RUN, span_of(cmark_node_get_literal(is_block ? block : first)));
    return with_argument(CHAT_RUN, line);
}

/* `text` runs from the end of the address to the end of the comment. */
static struct chat_command parse_words(struct span text)
{
    static const struct {
        const char *word;
        enum chat_verb verb;
    } plain[] = {
        {"", CHAT_HELP},       {"help", CHAT_HELP},     {"cancel", CHAT_CANCEL},
        {"pause", CHAT_PAUSE}, {"resume", CHAT_RESUME},
    };
    struct span word = take_word(&text);
    if (span_is_nocase(word, "ask"))
        return with_argument(CHAT_ASK, text);

    struct span line = {0};
    span_take_line(&text, &line);
    if (span_is_nocase(word, "review"))
        return parse_review(line);
    if (span_is_nocase(word, "run"))
        return parse_run(line, text);
    if (span_is_nocase(word, "dismiss"))
        return (struct chat_command){CHAT_DISMISS, span_dup(span_trim(line))};
    for (size_t i = 0; i < ARRAY_LEN(plain); i++) {
        if (span_is_nocase(word, plain[i].word))
            return (struct chat_command){.verb = plain[i].verb};
    }
    return with_argument(CHAT_UNKNOWN, word);
}

struct chat_command chat_parse(const char *body, const char *slug)
{
    char tag[TAG_SIZE];
    crypto_random_id(tag, sizeof tag);
    tag[0] = 'x'; /* digits alone could start a numbered list */

    AUTO_FREE char *text = normalise(body);
    AUTO_FREE char *tagged = tag_addresses(text, slug, tag);
    uint64_t offset = 0;
    if (!find_tag(tagged, tag, &offset) || offset > strlen(text))
        return (struct chat_command){.verb = CHAT_NONE};
    return parse_words(span_of(text + offset));
}
