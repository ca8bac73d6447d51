#include "app/review/agents/compare.h"

#include "app/review/agents/findings/proof.h"
#include "app/review/agents/model/workbench.h"
#include "app/review/agents/text/fence.h"
#include "base/thread.h"

#define SCRIPT_MAX_BYTES (16 * KIB)

struct side_by_side {
    const struct team *team;
    const char *script;
    struct deadline by;
    bool ran[2], sound[2];
    struct vm_result results[2];
    struct error errors[2];
};

static void run_side(void *context, size_t side)
{
    struct side_by_side *job = context;
    const char *purpose = side == SIDE_HEAD ? "compare:head" : "compare:base";
    struct error *err = &job->errors[side];
    struct snapshot *prepared = NULL;
    job->ran[side] = evidence_snapshot(job->team->evidence, (enum side)side, &prepared,
                                       &job->sound[side], err) &&
                     proof_run_once(job->team->review, prepared, purpose, job->script, job->by,
                                    &job->results[side], err);
}

static void describe_side(const struct side_by_side *job, enum side side, struct buf *out)
{
    size_t limit = workbench_output_limit(job->team) / 2;
    if (!job->ran[side]) {
        buf_addf(out, "It could not be run on %s.\n", side_names[side]);
        fence_add(out, "output", span_of(job->errors[side].message), limit);
        return;
    }
    AUTO_FREE char *where =
        xasprintf("On %s%s", side_names[side], job->sound[side] ? "" : ", which did not build");
    proof_describe_run(where, &job->results[side], limit, out);
}

bool compare_sides(const struct tool_call *call, struct error *err)
{
    struct span script = json_span_at(call->arguments, "script");
    if (script.len == 0 || script.len > SCRIPT_MAX_BYTES || span_has_byte(script, '\0'))
        return error_set(err, ERR_INVALID, "`script` must be 1 to %zu bytes, with no NUL",
                         SCRIPT_MAX_BYTES);
    struct side_by_side job = {
        .team = workbench_team(call->workbench), .script = script.data, .by = call->by};
    thread_for_each(2, 2, run_side, &job);
    for (enum side side = SIDE_HEAD; side <= SIDE_BASE; side++) {
        describe_side(&job, side, call->out);
        vm_result_release(&job.results[side]);
    }
    return true;
}
