#include "app/render/reply.h"

#include "app/render/prose.h"
#include "app/render/summary.h"

#define TEXT_MAX_BYTES (4 * KIB)

/* Output past this is folded, so that it does not bury the conversation. */
#define UNFOLDED_MAX_BYTES KIB

static const char commands[] =
    "People with write access can comment:\n\n"
    "| Command | Does |\n"
    "| --- | --- |\n"
    "| `/glovebox review` | Reviews what changed since the last review |\n"
    "| `/glovebox review full` | Reviews the whole pull request again |\n"
    "| `/glovebox review AGENT` | Reviews with one agent, such as `security` |\n"
    "| `/glovebox ask QUESTION` | Answers, trying things out in a VM |\n"
    "| `/glovebox run COMMAND` | Runs it in a fresh VM and shows the output |\n"
    "| `/glovebox cancel` | Stops what is running |\n"
    "| `/glovebox pause`, `/glovebox resume` | Turns reviews of new pushes off and on |\n"
    "| `/glovebox help` | Shows this |\n";

static void add_run(const struct page *page, const json_t *run)
{
    buf_add_str(page->out, "Ran on ");
    page_add_commit(page->out, page->links.commit);
    buf_add_str(page->out, " in a fresh VM: **");
    page_add_ending(page->out, run);
    buf_add_str(page->out, "** after ");
    page_add_duration(page->out, json_int_at(run, "duration_ms", 0));
    buf_add_str(page->out, ".\n\n");

    struct span output = json_span_at(run, "output");
    if (output.len > UNFOLDED_MAX_BYTES)
        markdown_open_fold(page->out, "Output");
    page_add_output(page, json_span_at(run, "command"), output);
    if (output.len > UNFOLDED_MAX_BYTES)
        markdown_close_fold(page->out);
}

/* Otherwise a command that fails for want of its dependencies would mislead. */
static void add_failed_steps(const struct page *page, const json_t *report)
{
    size_t i;
    const json_t *step;
    json_array_foreach (json_at(report, "steps"), i, step) {
        if (!json_is_at(step, "side", "head") || json_int_at(step, "exit_code", 0) == 0)
            continue;
        markdown_add_code(page->out, json_span_at(step, "name"), PAGE_NAME_BYTES);
        buf_add_str(page->out, " had failed, so the VM was not fully prepared.\n\n");
    }
}

static void write_report_reply(const struct page *page, const void *report)
{
    struct span answer = span_trim(json_span_at(report, "answer"));
    struct span cause = json_span_at(report, "error");
    if (json_is_object(json_at(report, "run"))) {
        add_run(page, json_at(report, "run"));
        add_failed_steps(page, report);
    } else if (answer.len > 0) {
        prose_add_quote(page->out, answer, page->allow.prose_bytes);
        add_failed_steps(page, report);
        summary_add_footer(page, report, "A model's answer, not verified. It looked at");
    } else {
        buf_add_str(page->out, "That did not work.\n\n");
        markdown_add_block(page->out, "text", cause.len > 0 ? cause : span_of("there is no answer"),
                           TEXT_MAX_BYTES);
    }
}

char *render_report_reply(const json_t *report)
{
    return page_fit(write_report_reply, report,
                    (struct render_links){.commit = json_str_at(report, "head")});
}

char *render_help(const char *unknown)
{
    AUTO_BUF out = BUF_INIT(MARKDOWN_BODY_MAX_BYTES);
    if (unknown != NULL) {
        markdown_add_code(&out, span_of(unknown), PAGE_NAME_BYTES);
        buf_add_str(&out, " is not a command. ");
    }
    buf_add_str(&out, commands);
    return buf_take(&out);
}

char *render_text_reply(const char *text)
{
    AUTO_BUF out = BUF_INIT(MARKDOWN_BODY_MAX_BYTES);
    markdown_add_text(&out, span_of(text), TEXT_MAX_BYTES);
    return buf_take(&out);
}

char *render_fixed_reply(const char *commit)
{
    AUTO_BUF out = BUF_INIT(KIB);
    buf_add_str(&out, "Fixed in ");
    page_add_commit(&out, commit);
    buf_add_str(&out, ": the reproducer now passes.\n");
    return buf_take(&out);
}
