#include "app/render/finding.h"

#include "app/render/prose.h"
#include "base/crypto.h"
#include "base/text.h"

#define TITLE_MAX_BYTES 300
#define BODY_MAX_BYTES (6 * KIB)
#define OUTPUT_MAX_BYTES (3 * KIB)
#define SCRIPT_NAME "glovebox-reproducer.sh"

#define SEVERITY_COUNT (SEVERITY_HIGH + 1)

static bool is_regression(const struct finding *finding)
{
    return finding->proof == PROOF_REGRESSION;
}

static unsigned rank_of(const struct finding *finding)
{
    unsigned below_high = (unsigned)SEVERITY_HIGH - (unsigned)finding->severity;
    return finding_grade(finding) != PROOF_UNPROVEN ? below_high : SEVERITY_COUNT + below_high;
}

const struct finding **findings_in_order(const struct report *report)
{
    const struct finding **ordered = xcalloc(report->finding_count + 1, sizeof *ordered);
    size_t count = 0;
    for (unsigned rank = 0; rank < 2 * SEVERITY_COUNT; rank++) {
        for (size_t i = 0; i < report->finding_count; i++) {
            if (rank_of(&report->findings[i]) == rank)
                ordered[count++] = &report->findings[i];
        }
    }
    return ordered;
}

const char *finding_label(const struct finding *finding)
{
    if (finding_is_proven(finding))
        return is_regression(finding) ? "Regression" : "Reproduced";
    if (finding->pending_proof != PROOF_UNPROVEN)
        return "Pending";
    return finding_is_observed(finding) ? "Observed" : "Unproven";
}

/* The label comes first, and is the only bold type, so a title cannot pose as one. */
static void add_heading(struct buf *out, const struct finding *finding)
{
    buf_addf(out, "**%s, %s%s:** ", finding_label(finding), severity_names[finding->severity],
             finding->arguable != NULL ? ", arguable" : "");
    markdown_add_text(out, span_of(finding->title), TITLE_MAX_BYTES);
}

void finding_add_line(const struct page *page, const struct finding *finding)
{
    add_heading(page->out, finding);
    struct span path = span_of(finding->path);
    if (path.len == 0)
        return;
    buf_add_str(page->out, " (");
    page_add_place(page, path, finding->line);
    buf_add_byte(page->out, ')');
}

static void add_body(const struct page *page, const struct finding *finding)
{
    size_t limit = MIN_OF(page->allow.prose_bytes, BODY_MAX_BYTES);
    if (limit == 0)
        return;
    prose_add_quote(page->out, span_of(finding->body), limit);
    if (finding->arguable == NULL)
        return;
    buf_add_str(page->out, "On a second look:\n\n");
    prose_add_quote(page->out, span_of(finding->arguable), limit);
}

/* One click commits a suggestion, so it must be byte for byte what was tried. */
static void add_fix(const struct page *page, const struct finding *finding, bool on_its_lines)
{
    bool is_patch = finding->patch != NULL;
    struct span fix = span_of(is_patch ? finding->patch : finding->suggestion);
    size_t limit = page->allow.script_bytes;
    if (!finding->fix_verified || (!is_patch && finding->suggestion == NULL) || limit == 0)
        return;
    buf_add_str(page->out, "**Verified fix:** with it, the reproducer passes and no check breaks.");
    buf_add_str(page->out, is_patch ? " Apply it with `git apply --recount`.\n\n" : "\n\n");
    const char *language = is_patch ? "diff" : "text";
    if (!is_patch && on_its_lines && markdown_block_is_exact(fix, limit))
        language = "suggestion";
    markdown_add_block(page->out, language, fix, limit);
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

static void add_result(const struct page *page, const char *where, const struct script_run *result)
{
    if (result == NULL)
        return;
    buf_addf(page->out, "%s: ", where);
    page_add_ending(page->out, result->exit_code, result->timed_out);
    buf_add_str(page->out, ".\n\n");
    struct page brief = *page;
    brief.allow.output_bytes = MIN_OF(page->allow.output_bytes, OUTPUT_MAX_BYTES);
    page_add_output(&brief, span_of(NULL), span_of(result->output));
}

static const char *proof_of(const struct finding *finding)
{
    if (finding->pending_proof != PROOF_UNPROVEN)
        return finding->confirmed ? "Reproducer: failed earlier, and could not be tried again"
                                  : "Reproducer: fails with this change, and is not yet judged";
    if (!finding->confirmed)
        return "A script that has proved nothing so far";
    if (!finding_is_proven(finding))
        return "A script was tried, and proved nothing";
    return is_regression(finding) ? "Reproducer: fails with this change, passes without it"
                                  : "Reproducer: fails on code that this change adds";
}

static void add_reproducer(const struct page *page, const struct finding *finding)
{
    struct span script = span_of(finding->reproducer);
    if (script.len == 0 || page->allow.script_bytes == 0 || page->out->overflowed)
        return;
    markdown_open_fold(page->out, "%s", proof_of(finding));
    add_script(page, script);
    add_result(page, "With this change", finding->reproducer_head);
    add_result(page, "Without it", finding->reproducer_base);
    markdown_close_fold(page->out);
}

void finding_add_details(const struct page *page, const struct finding *finding)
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

char *render_inline_comment(const struct finding *finding)
{
    return page_fit(write_inline, finding, (struct render_links){0});
}
