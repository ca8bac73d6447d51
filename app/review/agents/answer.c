/* agents_answer(): a maintainer's question. */
#include "app/review/agents/agents.h"
#include "app/review/agents/model/briefing.h"
#include "app/review/agents/model/workbench.h"
#include "app/review/agents/text/fence.h"
#include "app/review/agents/tools.h"
#include "app/review/context/record.h"
#include "base/embed.h"

#define QUESTION_MAX_BYTES (16 * KIB)
#define ANSWER_MAX_BYTES (48 * KIB)

EMBED(answer_prompt, "app/review/agents/prompts/answer.txt")

static bool ask(const struct team *team, struct transcript *transcript, struct span question,
                struct buf *answer, struct error *err)
{
    struct part first = team->change->part_count > 0 ? team->change->parts[0] : (struct part){0};
    AUTO_FREE char *briefing = briefing_for_part(team, first);
    AUTO_FREE char *rest = briefing_rest_of_part(team, first, FILE_ANY);
    AUTO_BUF role = BUF_INIT(span_of(rest).len + span_of(team->conventions).len +
                             answer_prompt().len + QUESTION_MAX_BYTES + KIB);
    buf_add_str(&role, rest);
    buf_add_str(&role, team->conventions);
    buf_add_str(&role, "# Your role: answer\n");
    buf_add(&role, answer_prompt());
    fence_add(&role, "question", question, QUESTION_MAX_BYTES);
    struct conversation_spec spec = {
        .transcript = transcript,
        .briefing = span_of(briefing),
        .task = buf_span(&role),
        .tools = agent_tools,
        .role = ROLE_ANSWERER,
        .may_use_reserve = true,
    };
    record_progress(team->review->record, "answering the question");
    if (!workbench_converse(team, "agent:answer", spec, answer, err))
        return false;
    return answer->len > 0 || error_set(err, ERR_PROTOCOL, "the model's answer is empty");
}

bool agents_answer(const struct review *review, struct evidence *evidence, struct span question,
                   struct report *report, struct error *err)
{
    AUTO(team) team = NULL;
    if (!team_open(review, evidence, review->diff, report, &team, err))
        return error_wrap(err, "cannot answer");
    AUTO(transcript) transcript = transcript_new("answer");
    AUTO_BUF answer = BUF_INIT(ANSWER_MAX_BYTES);
    bool ok = ask(team, transcript, question, &answer, err);
    transcript_end(transcript, ok ? NULL : err);
    transcript_report(transcript, report);
    model_report(team->model, report);
    if (!ok)
        return error_wrap(err, "cannot answer");
    report->answer = codec_text(buf_span(&answer));
    return true;
}
