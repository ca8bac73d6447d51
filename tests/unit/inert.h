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
        [OUR_BOLD] = "^((Regression|Reproduced|Observed|Unproven), (high|medium|low)(, arguable)?:|"
                     "Verified fix:|Dismissed:|exit status [0-9]+|This change breaks [a-z0-9 ,]+)$",
        [OUR_HEADING] = "^(This change breaks [a-z0-9 ,]+|Checks|Preparation|Network)$",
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

static inline struct script_run *inert_run(struct span text)
{
    struct script_run *run = xcalloc(1, sizeof *run);
    *run = (struct script_run){.exit_code = 1, .output = codec_text(text)};
    return run;
}

static inline void inert_add_finding(struct report *report, struct span text)
{
    *ARRAY_PUSH(report->findings, report->finding_count) = (struct finding){
        .agent = codec_text(text),
        .path = codec_text(text),
        .line = 3,
        .title = codec_text(text),
        .body = codec_text(text),
        .reproducer = codec_text(text),
        .reproducer_head = inert_run(text),
        .reproducer_base = inert_run(text),
        .suggestion = codec_text(text),
        .fix_verified = true,
    };
}

static inline void inert_add_check(struct report *report, enum verdict verdict, struct span text)
{
    struct check_result *check = ARRAY_PUSH(report->checks, report->check_count);
    *check = (struct check_result){
        .name = codec_text(text),
        .command = codec_text(text),
        .verdict = verdict,
        .summary = codec_text(text),
        .head = {.runs = 1, .exit_code = 1, .output = codec_text(text)},
    };
    strlist_add_all(&check->tests.broken, check->name, check->name, NULL);
    strlist_add(&check->tests.removed, check->name);
    check->test_output = verdict == VERDICT_BROKEN ? NULL : codec_text(text);
}

/* A report with `text` in each field that a guest, a repository or a model fills. */
static inline struct report *inert_report(struct span text)
{
    struct report *report = report_new();
    report->status = REPORT_PARTIAL;
    report->head = xstrdup(INERT_COMMIT);
    report->model = codec_text(text);
    report->answer = codec_text(text);
    strlist_add_all(&report->notes, report->model, report->model, NULL);
    *ARRAY_PUSH(report->agents, report->agent_count) = (struct agent_log){
        .name = codec_text(text), .status = AGENT_FAILED, .words = codec_text(text)};
    inert_add_finding(report, text);
    inert_add_finding(report, text);
    report->findings[1].arguable = codec_text(text);
    report->findings[1].patch = TAKE(report->findings[1].suggestion);
    *ARRAY_PUSH(report->dropped, report->dropped_count) =
        (struct dropped_finding){.title = codec_text(text), .reason = DROP_DISMISSED};
    inert_add_check(report, VERDICT_BROKEN, text);
    inert_add_check(report, VERDICT_PASSED, text);
    *ARRAY_PUSH(report->steps, report->step_count) =
        (struct step_result){.name = codec_text(text),
                             .command = codec_text(text),
                             .exit_code = 1,
                             .output = codec_text(text)};
    ARRAY_PUSH(report->refused_egress, report->refused_count)->host = codec_text(text);
    report->new_tests = xcalloc(1, sizeof *report->new_tests);
    report->new_tests->summary = codec_text(text);
    return report;
}

/* Adds each kind of body that is posted, with `text` all through it. */
static inline void inert_render_all(struct span text, struct strlist *bodies)
{
    struct render_links links = {INERT_REPOSITORY, INERT_COMMIT};
    AUTO(report) report = inert_report(text);
    struct command_result ran = {.command = report->model, .exit_code = 1, .output = report->model};
    const struct report *run = &(struct report){.run = &ran};
    const struct report *failure = &(struct report){.error = report->model};
    AUTO_FREE char *string = span_dup(text);
    char *rendered[] = {
        render_summary(&(struct summary){.report = report}, links),
        render_review(report, links),
        render_inline_comment(&report->findings[0]),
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
