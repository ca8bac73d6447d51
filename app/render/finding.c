#include "app/render/finding.h"

#include "app/render/prose.h"
#include "base/crypto.h"
#include "base/text.h"

#define TITLE_MAX_BYTES 300
#define BODY_MAX_BYTES (6 * KIB)
#define OUTPUT_MAX_BYTES (3 * KIB)
#define SCRIPT_NAME "glovebox-reproducer.sh"

static const char *const severities[] = {"high", "medium", "low"};

static size_t severity_of(const json_t *finding)
{
    size_t i = 0;
    while (i + 1 < ARRAY_LEN(severities) && !json_is_at(finding, "severity", severities[i]))
        i++;
    return i;
}

static bool is_regression(const json_t *finding)
{
    return json_is_at(finding, "proof", "regression");
}

bool finding_is_proven(const json_t *finding)
{
    return is_regression(finding) || json_is_at(finding, "proof", "reproduced");
}

bool finding_is_observed(const json_t *finding)
{
    return !finding_is_proven(finding) && json_is_at(finding, "agent", "evidence") &&
           json_true_at(finding, "confirmed");
}

bool finding_is_important(const json_t *finding)
{
    return finding_is_proven(finding) ||
           (json_true_at(finding, "confirmed") && json_is_at(finding, "severity", "high"));
}

bool finding_is_wanted(const json_t *report, const json_t *finding)
{
    if (json_is_at(report, "comments", "none"))
        return false;
    if (json_is_at(report, "comments", "proven"))
        return finding_is_proven(finding);
    return json_is_at(report, "comments", "all") || finding_is_important(finding);
}

static size_t rank_of(const json_t *finding)
{
    return (finding_is_proven(finding) ? 0 : ARRAY_LEN(severities)) + severity_of(finding);
}

json_t *findings_in_order(const json_t *report)
{
    json_t *ordered = json_array();
    for (size_t rank = 0; rank < 2 * ARRAY_LEN(severities); rank++) {
        size_t i;
        json_t *finding;
        json_array_foreach (json_at(report, "findings"), i, finding) {
            if (rank_of(finding) == rank)
                json_array_append(ordered, finding);
        }
    }
    return ordered;
}

static const char *label_of(const json_t *finding)
{
    if (finding_is_proven(finding))
        return is_regression(finding) ? "Regression" : "Reproduced";
    return finding_is_observed(finding) ? "Observed" : "Unproven";
}

/* The label comes first, and is the only bold type, so a title cannot pose as one. */
static void add_heading(struct buf *out, const json_t *finding)
{
    buf_addf(out, "**%s, %s:** ", label_of(finding), severities[severity_of(finding)]);
    markdown_add_text(out, json_span_at(finding, "title"), TITLE_MAX_BYTES);
}

void finding_add_line(const struct page *page, const json_t *finding)
{
    add_heading(page->out, finding);
    struct span path = json_span_at(finding, "path");
    if (path.len == 0)
        return;
    buf_add_str(page->out, " (");
    page_add_place(page, path, json_int_at(finding, "line", 0));
    buf_add_byte(page->out, ')');
}

static void add_body(const struct page *page, const json_t *finding)
{
    if (page->allow.prose_bytes > 0)
        prose_add_quote(page->out, json_span_at(finding, "body"),
                        MIN_OF(page->allow.prose_bytes, BODY_MAX_BYTES));
}

/* One click commits a suggestion, so it must be byte for byte what was tried. */
static void add_fix(const struct page *page, const json_t *finding, bool on_its_lines)
{
    struct span fix = json_span_at(finding, "suggestion");
    size_t limit = page->allow.script_bytes;
    if (!json_true_at(finding, "fix_verified") || !json_is_string(json_at(finding, "suggestion")) ||
        limit == 0)
        return;
    bool offered = on_its_lines && markdown_block_is_exact(fix, limit);
    buf_add_str(page->out,
                "**Verified fix:** with it, the reproducer passes and no check breaks.\n\n");
    markdown_add_block(page->out, offered ? "suggestion" : "text", fix, limit);
}

/* The same that the review ran it with. */
static const char *shell_of(struct span script)
{
    struct span first = {0};
    span_take_line(&script, &first);
    return span_starts(first, "#!") && span_contains(first, "bash") ? "bash" : "sh";
}

/* In a file, since the script's `exit` would close the shell that it was pasted into. */
static void add_script(const struct page *page, struct span script)
{
    size_t limit = page->allow.script_bytes;
    AUTO_BUF printable = BUF_INIT(3 * script.len + 1);
    text_add_printable(&printable, script);
    if (printable.len > limit) {
        buf_add_str(page->out, "The script is too long to show in full.\n\n");
        markdown_add_block(page->out, "text", script, limit);
        return;
    }
    /* Made from the script, so the script cannot hold it. */
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(script, digest);
    bool is_taken = span_contains(buf_span(&printable), "EOF");
    AUTO_FREE char *end = xasprintf("EOF%.*s", is_taken ? 32 : 0, digest);
    AUTO_FREE char *paste = xasprintf(
        "cat >" SCRIPT_NAME " <<'%s'\n%s%s%s\n%s " SCRIPT_NAME "; echo \"exit status $?\"\n", end,
        buf_str(&printable), span_ends(buf_span(&printable), "\n") ? "" : "\n", end,
        shell_of(script));
    buf_add_str(page->out, "Paste this in the repository's root. A model wrote it, so run it "
                           "only where you would run this pull request.\n\n");
    markdown_add_block(page->out, "sh", span_of(paste), limit + KIB);
}

static void add_result(const struct page *page, const char *where, const json_t *result)
{
    if (!json_is_object(result))
        return;
    buf_addf(page->out, "%s: ", where);
    page_add_ending(page->out, result);
    buf_add_str(page->out, ".\n\n");
    struct page brief = *page;
    brief.allow.output_bytes = MIN_OF(page->allow.output_bytes, OUTPUT_MAX_BYTES);
    page_add_output(&brief, span_of(NULL), json_span_at(result, "output"));
}

static const char *proof_of(const json_t *finding)
{
    if (!finding_is_proven(finding))
        return "A script was tried, and proved nothing";
    return is_regression(finding) ? "Reproducer: fails with this change, passes without it"
                                  : "Reproducer: fails on code that this change adds";
}

static void add_reproducer(const struct page *page, const json_t *finding)
{
    struct span script = json_span_at(finding, "reproducer");
    if (script.len == 0 || page->allow.script_bytes == 0 || page->out->overflowed)
        return;
    markdown_open_fold(page->out, "%s", proof_of(finding));
    add_script(page, script);
    add_result(page, "With this change", json_at(finding, "reproducer_head"));
    add_result(page, "Without it", json_at(finding, "reproducer_base"));
    markdown_close_fold(page->out);
}

void finding_add_details(const struct page *page, const json_t *finding)
{
    add_body(page, finding);
    add_fix(page, finding, false);
    add_reproducer(page, finding);
}

static void write_inline(const struct page *page, const void *finding)
{
    add_heading(page->out, finding);
    buf_add_str(page->out, "\n\n");
    add_body(page, finding);
    add_fix(page, finding, true);
    add_reproducer(page, finding);
}

char *render_inline_comment(const json_t *finding)
{
    return page_fit(write_inline, finding, (struct render_links){0});
}
