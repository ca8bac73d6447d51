/* Nothing of the source is copied through. It is parsed, and new Markdown is
 * written from the few kinds of node that we allow, with markdown.h. */
#include "app/render/prose.h"

#include <cmark-gfm.h>
#include <stdio.h>
#include <string.h>

#include "app/render/markdown.h"
#include "base/text.h"

#define MAX_DEPTH 4
#define LINE_MAX_BYTES (16 * PROSE_MAX_BYTES)
#define URL_MAX_BYTES 200
#define MARKERS_MAX_BYTES 200

struct item {
    int number;
    char marker[16]; /* such as "- " or "12. " */
    bool started;    /* its marker has been written */
};

struct writer {
    struct buf *out;
    struct buf text; /* not yet escaped: a word may span several nodes */
    struct buf line; /* escaped, and not yet given its prefix */
    struct item items[MAX_DEPTH];
    size_t depth; /* of open list items; those past MAX_DEPTH are flattened */
    bool wrote;
    bool gap;              /* a blank line is due before the next one */
    cmark_node *last_list; /* of the item that was written last */
};

static void put_line(struct writer *w, struct span line)
{
    if (w->gap && w->wrote)
        buf_add_str(w->out, ">\n");
    w->gap = false;
    w->wrote = true;
    buf_add_str(w->out, "> ");
    for (size_t i = 0; i < MIN_OF(w->depth, MAX_DEPTH); i++) {
        struct item *item = &w->items[i];
        buf_addf(w->out, "%*s", (int)strlen(item->marker), item->started ? "" : item->marker);
        item->started = true;
    }
    buf_addf(w->out, "%.*s\n", SPAN_ARG(line));
}

static void add_gap_between_words(struct buf *line)
{
    if (line->len > 0 && !span_ends(buf_span(line), " "))
        buf_add_byte(line, ' ');
}

static void flush_text(struct writer *w)
{
    struct span text = buf_span(&w->text);
    if (span_starts(text, " "))
        add_gap_between_words(&w->line);
    markdown_add_text(&w->line, text, LINE_MAX_BYTES);
    if (span_ends(text, " "))
        add_gap_between_words(&w->line);
    buf_truncate(&w->text, 0);
}

static void end_line(struct writer *w)
{
    flush_text(w);
    if (w->line.len > 0 && !w->line.overflowed)
        put_line(w, span_trim(buf_span(&w->line)));
    buf_truncate(&w->line, 0);
}

/* GitHub acts on some languages, such as suggestion, mermaid and math. */
static const char *allowed_language(const char *info)
{
    static const char *const languages[] = {
        "bash", "c",      "console",    "cpp",  "csharp", "css",    "diff", "go",
        "html", "java",   "javascript", "js",   "json",   "kotlin", "make", "php",
        "py",   "python", "ruby",       "rust", "sh",     "shell",  "sql",  "swift",
        "toml", "ts",     "typescript", "xml",  "yaml",
    };
    for (size_t i = 0; i < ARRAY_LEN(languages); i++) {
        if (span_is_nocase(span_of(info), languages[i]))
            return languages[i];
    }
    return "";
}

static void put_code_block(struct writer *w, const char *info, const char *code)
{
    AUTO_BUF block = BUF_INIT(LINE_MAX_BYTES);
    markdown_add_block(&block, allowed_language(info), span_of(code), 4 * PROSE_MAX_BYTES);
    struct span rest = span_head(buf_span(&block), block.len - 1);
    /* No line of a quote starts in the first column, so the indent is not needed. */
    const char *indent = span_starts(rest, " ") ? " " : "";
    for (struct span line; span_take_line(&rest, &line);) {
        span_skip(&line, indent);
        put_line(w, line);
    }
    w->gap = true;
}

static void add_destination(struct writer *w, cmark_node *link)
{
    const char *url = cmark_node_get_url(link);
    struct span shown = span_of(url);
    span_skip(&shown, "mailto:");
    cmark_node *label = cmark_node_first_child(link);
    if (shown.len == 0 ||
        (label != NULL && span_is(span_of(cmark_node_get_literal(label)), shown.data)))
        return;
    buf_add_str(&w->text, " (");
    flush_text(w);
    markdown_add_code(&w->line, span_of(url), URL_MAX_BYTES);
    buf_add_str(&w->text, ")");
}

static void enter_item(struct writer *w, cmark_node *node)
{
    if (w->depth++ >= MAX_DEPTH)
        return;
    cmark_node *list = cmark_node_parent(node);
    struct item *item = &w->items[w->depth - 1];
    bool is_first = cmark_node_previous(node) == NULL;
    item->number = is_first ? cmark_node_get_list_start(list) : item->number + 1;
    item->started = false;
    if (cmark_node_get_list_type(list) == CMARK_ORDERED_LIST)
        snprintf(item->marker, sizeof item->marker, "%d. ", item->number % 10000);
    else
        snprintf(item->marker, sizeof item->marker, "- ");
    w->gap = w->last_list != list;
}

static void leave_item(struct writer *w, cmark_node *node)
{
    bool written = --w->depth < MAX_DEPTH && w->items[w->depth].started;
    w->last_list = written ? cmark_node_parent(node) : NULL;
    w->gap = true;
}

static void enter(struct writer *w, cmark_node *node)
{
    switch (cmark_node_get_type(node)) {
    case CMARK_NODE_TEXT:
    case CMARK_NODE_HTML_INLINE:
        buf_add_str(&w->text, cmark_node_get_literal(node));
        break;
    case CMARK_NODE_CODE:
        flush_text(w);
        markdown_add_code(&w->line, span_of(cmark_node_get_literal(node)), PROSE_MAX_BYTES);
        break;
    case CMARK_NODE_SOFTBREAK:
    case CMARK_NODE_LINEBREAK:
        end_line(w);
        break;
    case CMARK_NODE_CODE_BLOCK:
    case CMARK_NODE_HTML_BLOCK:
        put_code_block(w, cmark_node_get_fence_info(node), cmark_node_get_literal(node));
        break;
    case CMARK_NODE_ITEM:
        enter_item(w, node);
        break;
    default:
        break;
    }
}

static void leave(struct writer *w, cmark_node *node)
{
    switch (cmark_node_get_type(node)) {
    case CMARK_NODE_PARAGRAPH:
    case CMARK_NODE_HEADING:
        end_line(w);
        w->gap = true;
        break;
    case CMARK_NODE_LINK:
    case CMARK_NODE_IMAGE:
        add_destination(w, node);
        break;
    case CMARK_NODE_ITEM:
        leave_item(w, node);
        break;
    default:
        break;
    }
}

/* Blank lines under thousands of nested lists are the parser's slowest input. */
static bool nests_deeply(const struct buf *source)
{
    struct span rest = buf_span(source);
    for (struct span line; span_take_line(&rest, &line);) {
        if (strspn(line.data, " \t>-+*.)0123456789") > MARKERS_MAX_BYTES)
            return true;
    }
    return false;
}

static void write_markdown(struct writer *w, const struct buf *source)
{
    /* No extensions, since they have slow inputs of their own. */
    cmark_node *document = cmark_parse_document(buf_str(source), source->len, CMARK_OPT_DEFAULT);
    cmark_iter *walk = cmark_iter_new(document);
    cmark_event_type event;
    while (!w->out->overflowed && (event = cmark_iter_next(walk)) != CMARK_EVENT_DONE)
        (event == CMARK_EVENT_ENTER ? enter : leave)(w, cmark_iter_get_node(walk));
    cmark_iter_free(walk);
    cmark_node_free(document);
}

void prose_add_quote(struct buf *out, struct span markdown, size_t limit)
{
    if (out->overflowed)
        return;
    struct span kept = text_head(markdown, MIN_OF(limit, PROSE_MAX_BYTES));
    AUTO_BUF source = BUF_INIT(3 * PROSE_MAX_BYTES);
    text_add_printable(&source, kept);

    struct writer w = {
        .out = out, .text = BUF_INIT(LINE_MAX_BYTES), .line = BUF_INIT(LINE_MAX_BYTES)};
    if (nests_deeply(&source))
        put_code_block(&w, NULL, buf_str(&source));
    else
        write_markdown(&w, &source);
    buf_release(&w.text);
    buf_release(&w.line);

    if (w.wrote)
        buf_add_byte(out, '\n');
    if (kept.len < markdown.len)
        buf_add_str(out, "The text above was cut short.\n\n");
}
