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
    "| `/glovebox dismiss REASON` | Dismisses the finding of that thread. Elsewhere, start with "
    "its `PATH:LINE` |\n"
    "| `/glovebox cancel` | Stops what is running |\n"
    "| `/glovebox pause`, `/glovebox resume` | Turns reviews of new pushes off and on |\n"
    "| `/glovebox help` | Shows this |\n";

static void add_run(const struct page *page, const struct command_result *run)
{
    buf_add_str(page->out, "Ran on ");
    page_add_commit(page->out, page->links.commit);
    buf_add_str(page->out, " in a fresh VM: **");
    page_add_ending(page->out, run->exit_code, run->timed_out);
    buf_add_str(page->out, "** after ");
    page_add_duration(page->out, run->duration_ms);
    buf_add_str(page->out, ".\n\n");

    struct span output = span_of(run->output);
    if (output.len > UNFOLDED_MAX_BYTES)
        markdown_open_fold(page->out, "Output");
    page_add_output(page, span_of(run->command), output);
    if (output.len > UNFOLDED_MAX_BYTES)
        markdown_close_fold(page->out);
}

/* Otherwise a command that fails for want of its dependencies would mislead. */
static void add_failed_steps(const struct page *page, const struct report *report)
{
    for (size_t i = 0; i < report->step_count; i++) {
        const struct step_result *step = &report->steps[i];
        if (step->side != SIDE_HEAD || step->exit_code == 0)
            continue;
        markdown_add_code(page->out, span_of(step->name), PAGE_NAME_BYTES);
        buf_add_str(page->out, " had failed, so the VM was not fully prepared.\n\n");
    }
}

static void write_report_reply(const struct page *page, const void *subject)
{
    const struct report *report = subject;
    struct span answer = span_trim(span_of(report->answer));
    struct span cause = span_of(report->error);
    if (report->run != NULL) {
        add_run(page, report->run);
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

char *render_report_reply(const struct report *report)
{
    return page_fit(write_report_reply, report, (struct render_links){.commit = report->head});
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
