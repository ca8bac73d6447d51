#include "app/review/agents/sceptic.h"

#include "app/review/agents/text/fence.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/text.h"

#define CASE_MAX_BYTES (256 * KIB)

EMBED(sceptic_prompt, "app/review/agents/prompts/sceptic.txt")

static bool judge_finding(void *context, const json_t *arguments, struct buf *out,
                          struct error *err)
{
    (void)err;
    struct finding *finding = context;
    finding->confirmed = json_is_at(arguments, "verdict", "confirmed");
    if (!finding->confirmed)
        finding_drop(finding, FATE_REJECTED, json_span_at(arguments, "reason"));
    buf_add_str(out, "Recorded.");
    return true;
}

/* The agent may have been steered, so its words are fenced like any others. */
static void add_case(const struct panel *panel, const struct finding *finding, struct buf *out)
{
    AUTO_BUF claim = BUF_INIT(CASE_MAX_BYTES / 2);
    buf_addf(&claim, "Title: %s\nPlace: ", finding->title);
    text_add_line(&claim, span_of(finding->path));
    buf_addf(&claim, ", lines %u to %u\nSeverity: %s\n\n%s", finding->start_line, finding->line,
             finding_severity_name(finding), finding->body);
    buf_add_str(out, "\n## The finding\n");
    fence_add(out, "finding", buf_span(&claim), panel_share(panel, SHARE_RESULT));

    if (finding->reproducer != NULL) {
        buf_add_str(out, "\n## Its reproducer\n");
        /* Never cut: the trick would be in the part left out. */
        fence_add(out, "reproducer", span_of(finding->reproducer), CASE_MAX_BYTES / 4);
    }
    buf_add_str(out, "\n## What the host saw\n");
    proof_describe(&finding->proof, MIN_OF(panel_share(panel, SHARE_SMALL), 16 * KIB), out);
}

void sceptic_judge(const struct panel *panel, struct transcript *transcript,
                   struct finding *finding)
{
    AUTO_BUF role = BUF_INIT(CASE_MAX_BYTES);
    buf_add_str(&role, "# Your role: sceptic\n");
    buf_add(&role, sceptic_prompt());
    add_case(panel, finding, &role);
    struct session_spec spec = {
        .purpose = "sceptic",
        .transcript = transcript,
        .part = finding->part,
        .role = buf_span(&role),
        .has_last_word = true,
        .tool = "judge_finding",
        .use_tool = judge_finding,
        .context = finding,
        .ends_with_tool = true,
    };
    finding->fate = FATE_KEPT;
    struct error err = {0};
    bool judged = session_run(panel, &spec, NULL, &err);
    transcript_end(transcript, judged ? NULL : &err);
    if (!judged)
        record_skipped(panel->review->record,
                       "The sceptic could not judge every finding, so some stay unproven: %s.",
                       err.message);
}
