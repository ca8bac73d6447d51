/* inert.h: parses a body as GitHub would, and looks for anything that text
 * from a report should never have become. For the unit test and the fuzzer. */
#pragma once

#include <cmark-gfm-core-extensions.h>
#include <regex.h>
#include <stdlib.h>

#include "app/render/check_page.h"
#include "app/render/finding.h"
#include "app/render/reply.h"
#include "app/render/summary.h"
#include "base/text.h"

#define INERT_REPOSITORY "https://github.invalid/acme/widgets"
#define INERT_COMMIT "0123456789abcdef0123456789abcdef01234567"

enum inert_pattern { LIVE_TEXT, COMMAND_LINE, OUR_HTML, OUR_BOLD, OUR_HEADING, OUR_LINK, FENCE };

static inline bool inert_matches(enum inert_pattern which, const char *text)
{
    static const char *const sources[] = {
        [LIVE_TEXT] = "[@$]|://|[wW]{3}\\.[^ ]|#[0-9]|[gG][hH]-[0-9]|\\[![A-Z]|:[a-z0-9_+-]+:",
        [COMMAND_LINE] = "(^|\n)/[a-z]",
        [OUR_HTML] = "^(<details><summary>[A-Za-z0-9 ,:]+</summary>\n|</details>\n|</?sub>)$",
        [OUR_BOLD] = "^((Regression|Reproduced|Observed|Unproven), (high|medium|low):|"
                     "(Broken|Failed|Timed out|Not run|Verified fix):|exit status [0-9]+|"
                     "[0-9][a-z0-9 ,()]+)$",
        [OUR_HEADING] = "^([0-9][a-z0-9 ,()]+|Checks|Preparation|Network)$",
        [OUR_LINK] =
            "^" INERT_REPOSITORY "/blob/" INERT_COMMIT "(/\\.*[A-Za-z0-9_~%-][^/#]*|/\\.{3,})*"
            "/?(#L[0-9]+)?$",
        [FENCE] = "suggestion|mermaid|math|json.|.json|stl",
    };
    static regex_t compiled[ARRAY_LEN(sources)];
    static bool ready[ARRAY_LEN(sources)];
    if (!ready[which] && regcomp(&compiled[which], sources[which], REG_EXTENDED | REG_NOSUB) != 0)
        abort();
    ready[which] = true;
    return text != NULL && regexec(&compiled[which], text, 0, NULL, 0) == 0;
}

static inline cmark_node *inert_parse(const char *markdown)
{
    static const char *const extensions[] = {"table", "strikethrough", "autolink", "tasklist"};
    cmark_gfm_core_extensions_ensure_registered();
    cmark_parser *parser = cmark_parser_new(CMARK_OPT_FOOTNOTES);
    for (size_t i = 0; i < ARRAY_LEN(extensions); i++)
        cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension(extensions[i]));
    cmark_parser_feed(parser, markdown, span_of(markdown).len);
    cmark_node *document = cmark_parser_finish(parser);
    cmark_parser_free(parser);
    return document;
}

static inline bool inert_is_quoted(cmark_node *node)
{
    while (node != NULL && cmark_node_get_type(node) != CMARK_NODE_BLOCK_QUOTE)
        node = cmark_node_parent(node);
    return node != NULL;
}

/* Bold type counts as a label of ours only where it starts a paragraph, or
 * gives the exit status of a command. */
static inline bool inert_is_label(cmark_node *node, enum inert_pattern pattern)
{
    const char *text = cmark_node_get_literal(cmark_node_first_child(node));
    return !inert_is_quoted(node) && inert_matches(pattern, text) &&
           (pattern == OUR_HEADING || cmark_node_previous(node) == NULL ||
            span_starts(span_of(text), "exit"));
}

static inline bool inert_node_is_safe(cmark_node *node)
{
    const char *text = cmark_node_get_literal(node);
    const char *info = cmark_node_get_fence_info(node);
    switch (cmark_node_get_type(node)) {
    case CMARK_NODE_TEXT:
        return !inert_matches(LIVE_TEXT, text);
    case CMARK_NODE_HTML_BLOCK:
    case CMARK_NODE_HTML_INLINE:
        return !inert_is_quoted(node) && inert_matches(OUR_HTML, text);
    case CMARK_NODE_STRONG:
        return inert_is_label(node, OUR_BOLD);
    case CMARK_NODE_HEADING:
        return inert_is_label(node, OUR_HEADING);
    case CMARK_NODE_LINK:
        return !inert_is_quoted(node) && inert_matches(OUR_LINK, cmark_node_get_url(node));
    case CMARK_NODE_CODE_BLOCK:
        return !inert_matches(FENCE, info) ||
               (!inert_is_quoted(node) && span_is(span_of(info), "suggestion"));
    case CMARK_NODE_ITEM:
        return span_is(span_of(cmark_node_get_type_string(node)), "item");
    case CMARK_NODE_BLOCK_QUOTE:
        return !inert_is_quoted(cmark_node_parent(node));
    case CMARK_NODE_DOCUMENT:
    case CMARK_NODE_PARAGRAPH:
    case CMARK_NODE_LIST:
    case CMARK_NODE_SOFTBREAK:
    case CMARK_NODE_CODE:
        return true;
    default:
        return false;
    }
}

/* What is wrong with a body, or NULL. A paragraph is added to its end, which
 * must come out whole: else a fence was left open. */
static inline const char *inert_flaw(const char *body)
{
    if (span_of(body).len > MARKDOWN_BODY_MAX_BYTES || !text_is_utf8(span_of(body)))
        return "too long, or not UTF-8";
    if (inert_matches(COMMAND_LINE, body))
        return "a command";
    AUTO_FREE char *followed = xasprintf("%s\n\nthe end", body);
    cmark_node *document = inert_parse(followed);
    cmark_node *last = cmark_node_first_child(cmark_node_last_child(document));
    const char *flaw =
        span_is(span_of(cmark_node_get_literal(last)), "the end") ? NULL : "unclosed";
    int folds = 0;
    cmark_iter *walk = cmark_iter_new(document);
    while (flaw == NULL && cmark_iter_next(walk) != CMARK_EVENT_DONE) {
        cmark_node *node = cmark_iter_get_node(walk);
        if (!inert_node_is_safe(node))
            flaw = cmark_node_get_type_string(node);
        if (cmark_node_get_type(node) == CMARK_NODE_HTML_BLOCK)
            folds += span_starts(span_of(cmark_node_get_literal(node)), "<details>") ? 1 : -1;
    }
    cmark_iter_free(walk);
    cmark_node_free(document);
    return flaw == NULL && folds != 0 ? "an open fold" : flaw;
}

/* A report with `text` in each field that a guest, a repository or a model fills. */
static inline json_t *inert_report(struct span text)
{
    AUTO_JSON t = json_text(text);
    AUTO_JSON ran =
        json_pack("{s:O, s:O, s:O, s:i}", "name", t, "command", t, "output", t, "exit_code", 1);
    AUTO_JSON finding =
        json_pack("{s:O, s:O, s:O, s:O, s:O, s:O, s:O, s:O, s:b, s:i}", "path", t, "title", t,
                  "body", t, "agent", t, "reproducer", t, "suggestion", t, "reproducer_head", ran,
                  "reproducer_base", ran, "fix_verified", true, "line", 3);
    AUTO_JSON check =
        json_pack("{s:s, s:O, s:O, s:O, s:O, s:{s:[O, O]}}", "verdict", "broken", "name", t,
                  "command", t, "summary", t, "head", ran, "tests", "broken", t, t);
    return json_pack("{s:s, s:s, s:O, s:O, s:[O, O], s:[O], s:[O, {s:s, s:O}], s:[O], "
                     "s:[{s:O}], s:{s:O}}",
                     "status", "partial", "head", INERT_COMMIT, "model", t, "answer", t, "notes", t,
                     t, "findings", finding, "checks", check, "verdict", "passed", "name", t,
                     "steps", ran, "refused_egress", "host", t, "new_tests", "summary", t);
}

/* Adds each kind of body that is posted, with `text` all through it. */
static inline void inert_render_all(struct span text, struct strlist *bodies)
{
    struct render_links links = {INERT_REPOSITORY, INERT_COMMIT};
    AUTO_JSON report = inert_report(text);
    AUTO_JSON run = json_pack("{s:O}", "run", json_array_get(json_at(report, "steps"), 0));
    AUTO_JSON failure = json_pack("{s:o}", "error", json_text(text));
    AUTO_FREE char *string = span_dup(text);
    char *rendered[] = {
        render_summary(&(struct summary){.report = report}, links),
        render_review(report, links),
        render_inline_comment(json_array_get(json_at(report, "findings"), 0)),
        render_check_log(report),
        render_check_summary(failure, links),
        render_report_reply(report),
        render_report_reply(run),
        render_report_reply(failure),
        render_text_reply(string),
    };
    for (size_t i = 0; i < ARRAY_LEN(rendered); i++) {
        strlist_add(bodies, rendered[i]);
        free(rendered[i]);
    }
}
