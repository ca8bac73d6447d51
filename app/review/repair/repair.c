#include "app/review/repair/repair.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/agents/model/conversation.h"
#include "app/review/agents/text/fence.h"
#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "app/review/repair/plan_try.h"
#include "app/review/repo/parts.h"
#include "app/review/repo/reader.h"
#include "base/embed.h"
#include "base/path.h"

#define MAX_TRIES 5
#define MAX_FAULTS 4
#define COMMAND_TIMEOUT_MS (2 * MINUTE_MS)
#define MAX_OUTPUT_BYTES (64 * KIB)

/* The kind of an entry in the plan's cache, and how long it spares the model another try. */
#define GAVE_UP "gave-up"
#define GAVE_UP_MS (7 * 24 * HOUR_MS)

EMBED(repair_prompt, "app/review/repair/prompt.txt")

struct repair {
    struct review view; /* of base alone */
    const struct choice *original;
    size_t output_limit;
    struct plan_try last;
    struct guest *shell; /* a child of the last attempt's base, or of the original's */
    int64_t most_tests;
    unsigned tries, faults;
    bool was_cut_short; /* any try was */
};

static bool start_shell(struct repair *repair, struct error *err)
{
    const struct choice *choice = repair->last.choice ? repair->last.choice : repair->original;
    const struct prepared *base = sides_prepare(choice->sides, SIDE_BASE);
    AUTO(guest) guest = NULL;
    if (base->snapshot == NULL)
        return error_set(err, ERR_UNAVAILABLE, "the last attempt left no VM");
    if (!guest_start(&repair->view, base->snapshot, TIER_AGENT, "agent:plan", &guest, err))
        return false;
    if (choice == repair->original && !parts_forget_change(guest, err))
        return false;
    repair->shell = TAKE(guest);
    return true;
}

static bool run(const struct tool_call *call, struct error *err)
{
    struct repair *repair = call->context;
    AUTO_FREE char *command = span_dup(json_span_at(call->arguments, "command"));
    AUTO_VM_RESULT result = {0};
    if (repair->shell == NULL && !start_shell(repair, err))
        return false;
    if (!guest_sh(repair->shell, command, NULL, COMMAND_TIMEOUT_MS, &result, err)) {
        guest_free(TAKE(repair->shell));
        return false;
    }
    if (result.timed_out)
        buf_add_str(call->out, "It ran out of time.\n");
    else
        buf_addf(call->out, "It ended with exit status %d.\n", result.exit_code);
    fence_add(call->out, "output", buf_span(&result.output), repair->output_limit);
    return true;
}

/* `failure` is NULL if the host is satisfied. */
static void tell(const struct tool_call *call, const struct error *failure, const char *next,
                 struct span output)
{
    const struct repair *repair = call->context;
    if (failure == NULL) {
        buf_addf(call->out, "That works. %s\n", next);
        return;
    }
    buf_addf(call->out, "That does not work: %s.\n", failure->message);
    fence_add(call->out, "output", output, repair->output_limit);
}

static bool try_plan(const struct tool_call *call, struct error *err)
{
    struct repair *repair = call->context;
    struct span amendment = json_span_at(call->arguments, "config");
    struct choice *choice = NULL;
    if (repair->tries == MAX_TRIES)
        return error_set(err, ERR_REFUSED, "you have had your %d tries", MAX_TRIES);
    if (!choice_amended(&repair->view, repair->original, amendment, &choice, err))
        return false;
    repair->tries++;
    guest_free(TAKE(repair->shell));
    plan_try_release(&repair->last);
    repair->last = (struct plan_try){.choice = choice, .amendment = span_dup(amendment)};

    AUTO_BUF output = BUF_INIT(2 * MAX_OUTPUT_BYTES);
    bool works = plan_try_run_suite(&repair->last, &repair->most_tests, &output, err);
    repair->was_cut_short |= repair->last.was_cut_short;
    tell(call, works ? NULL : err, "Now plant a fault.", buf_span(&output));
    return true;
}

static bool plant_fault(const struct tool_call *call, struct error *err)
{
    struct repair *repair = call->context;
    AUTO_FREE char *path = span_dup(json_span_at(call->arguments, "path"));
    const struct planted_fault fault = {path, json_span_at(call->arguments, "old"),
                                        json_span_at(call->arguments, "new")};
    if (repair->faults == MAX_FAULTS)
        return error_set(err, ERR_REFUSED, "you have planted your %d faults", MAX_FAULTS);
    repair->faults += repair->last.runs_suite;
    AUTO_BUF output = BUF_INIT(2 * MAX_OUTPUT_BYTES);
    bool works = plan_try_plant_fault(&repair->last, &fault, &output, err);
    tell(call, works ? NULL : err, "The plan will be kept. Call finish.", buf_span(&output));
    return true;
}

static bool finish(const struct tool_call *call, struct error *err)
{
    (void)err;
    buf_add_str(call->out, "Done.");
    return true;
}

static const struct tool tools[] = {
    {"run", run, ROLE_ANSWERER, .waits_for_host = true,
     .description = "Runs a shell command in the checkout, offline. Nothing that it does is kept.",
     .arguments =
         (const struct tool_argument[]){{"command", ARGUMENT_TEXT, .required = true}, {0}}},
    {"try_plan", try_plan, ROLE_ANSWERER, .waits_for_host = true,
     .description = "Runs the detected plan with your changes, in a fresh VM. Each try starts "
                    "again from the detected plan.",
     .arguments =
         (const struct tool_argument[]){
             {"config", ARGUMENT_TEXT, .required = true,
              .description =
                  "YAML. `tools` (as in {node: 22, postgresql: 17}), `packages` (conda-forge's "
                  "names) and `env` add to the plan's. `setup`, `build` and `services` each "
                  "replace "
                  "a step. Only if the plan runs no tests: `checks: {test: COMMAND}`."},
             {0}}},
    {"plant_fault", plant_fault, ROLE_ANSWERER, .waits_for_host = true,
     .description = "In a copy of your last try, replaces the first `old` in a source file by "
                    "`new`, builds, and runs the suite. It must build, and a test must fail.",
     .arguments = (const struct tool_argument[]){{"path", ARGUMENT_TEXT, .required = true},
                                                 {"old", ARGUMENT_TEXT, .required = true},
                                                 {"new", ARGUMENT_TEXT, .required = true},
                                                 {0}}},
    {"finish", finish, ROLE_ANSWERER, .is_last = true, .description = "Ends your work.",
     .arguments =
         (const struct tool_argument[]){{"summary", ARGUMENT_TEXT, .required = true}, {0}}},
    {0},
};

static void add_briefing(const struct repair *repair, struct buf *out)
{
    const struct choice *choice = repair->original;
    const struct prepared *base = sides_prepare(choice->sides, SIDE_BASE);
    AUTO_JSON plan = codec_encode(&plan_shape, choice->plans[SIDE_BASE]);
    /* The first step holds the whole of an installer, and `tools` says what it does. */
    if (plan_step(choice->plans[SIDE_BASE], STEP_TOOLS) != NULL)
        json_array_remove(json_at(plan, "steps"), 0);
    AUTO_FREE char *text = json_dumps(plan, JSON_INDENT(1));
    buf_add_str(out, "The detected plan:\n");
    fence_add(out, "plan", span_of(text), repair->output_limit);

    if (base->stopped_at < STEP_COUNT) {
        buf_addf(out, "Its step `%s` fails:\n", step_name(base->stopped_at));
        fence_add(out, "output", span_of(base->steps[base->stopped_at].shown.output),
                  repair->output_limit);
    } else if (choice->on_base.runs > 0) {
        buf_add_str(out, "Its suite fails, and no test passes:\n");
        fence_add(out, "output", span_of(choice->on_base.shown.output), repair->output_limit);
    } else {
        buf_add_str(out, "It runs no tests, though the project seems to have some.\n");
    }
}

/* Half of the review's time is left for the review. */
static struct review view_of_base(const struct review *review)
{
    struct review view = *review;
    view.by = deadline_in(deadline_left_ms(review->by) / 2);
    view.hides_change = true;
    view.diff = NULL;
    memcpy(view.tested[SIDE_HEAD], review->base_tip, COMMIT_ID_SIZE);
    memcpy(view.commits[SIDE_HEAD], review->base_tip, COMMIT_ID_SIZE);
    return view;
}

static bool has_test_files(const struct review *review)
{
    AUTO_STRLIST files = {0};
    struct error ignored = {0};
    if (!reader_list(review->reader, review->base_tip, &files, NULL, &ignored))
        return false;
    for (size_t i = 0; i < files.len; i++) {
        if (path_is_test(files.items[i]))
            return true;
    }
    return false;
}

/* If the change conflicts, base is an old commit of its author's choice. No plan makes up for a
 * part of the checkout that is missing. */
static bool is_called_for(struct choice *choice)
{
    const struct review *review = choice->review;
    AUTO_FREE char *gave_up = base_cache_load_for_plan(choice->cache, GAVE_UP, GAVE_UP_MS);
    bool is_asked = review_request_is_trial(review->request);
    return (gave_up == NULL || is_asked) && review->merged && !review->config->checks_given &&
           review->parts->missing[SIDE_BASE].len == 0 && has_test_files(review) &&
           choice_fitness(choice) == UNFIT;
}

/* The amendment that was proved, for the caller to free; or NULL. */
static char *converse(const struct model *model, const struct choice *choice, struct report *report)
{
    struct repair repair = {
        .view = view_of_base(choice->review),
        .original = choice,
        .output_limit =
            MIN_OF(model_options_share(&model->options, SHARE_RESULT), MAX_OUTPUT_BYTES),
        .most_tests = choice->on_base.most_tests,
    };
    AUTO(transcript) transcript = transcript_new("plan");
    AUTO_BUF briefing = BUF_INIT(3 * MAX_OUTPUT_BYTES);
    add_briefing(&repair, &briefing);
    const struct conversation_spec spec = {
        .transcript = transcript,
        .system = span_of("You work for glovebox, which reviews pull requests by running them."),
        .briefing = buf_span(&briefing),
        .task = repair_prompt(),
        .tools = tools,
        .role = ROLE_ANSWERER,
        .context = &repair,
    };
    struct error err = {0};
    bool ended = conversation_run(model, &spec, NULL, &err);
    transcript_end(transcript, ended ? NULL : &err);
    transcript_report(transcript, report);

    char *amendment = repair.last.notices_fault ? TAKE(repair.last.amendment) : NULL;
    /* An outage says nothing of the project, and a change can use up the review's time. */
    bool was_fair = !repair.was_cut_short && !review_is_out_of_time(&repair.view) &&
                    (ended || (repair.tries > 0 && err.kind != ERR_UNAVAILABLE));
    if (amendment == NULL && was_fair)
        base_cache_store_for_plan(choice->cache, GAVE_UP, "");
    guest_free(repair.shell);
    plan_try_release(&repair.last);
    return amendment;
}

void repair_plan(struct choice **choice, struct report *log)
{
    const struct review *review = (*choice)->review;
    AUTO(model) model = NULL;
    struct error err = {0};
    if (!model_open(review, &model, &err) || !is_called_for(*choice))
        return;

    record_progress(review->record, "Asking the model to repair the plan");
    AUTO_FREE char *amendment = converse(model, *choice, log);
    log->usage = budget_usage(model->budget);
    struct choice *repaired = NULL;
    if (amendment == NULL) {
        record_advice(review->record,
                      "The detected plan does not work on the base branch, and a model could not "
                      "repair it. Start from `glovebox plan --yaml`.");
        return;
    }
    choice_remember_amendment(*choice, amendment);
    if (choice_amended(review, *choice, span_of(amendment), &repaired, &err)) {
        choice_free(*choice);
        *choice = repaired;
    } else {
        record_advice(review->record, "The repaired plan could not be used: %s.", err.message);
    }
}

void repair_report(struct report *log, struct report *report)
{
    for (size_t i = 0; i < log->agent_count; i++) {
        /* Such words are shown in a comment, and these are not about the change. */
        free(TAKE(log->agents[i].words));
        *ARRAY_PUSH(report->agents, report->agent_count) = log->agents[i];
    }
    log->agent_count = 0;
    struct token_usage *usage = &report->usage;
    usage->input_tokens += log->usage.input_tokens;
    usage->output_tokens += log->usage.output_tokens;
    usage->cached_tokens += log->usage.cached_tokens;
    usage->cost_usd += log->usage.cost_usd;
    usage->has_cached_tokens |= log->usage.has_cached_tokens;
    usage->has_cost |= log->usage.has_cost;
}
