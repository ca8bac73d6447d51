#include "app/protocol/activity.h"

const char *const agent_status_names[] = {"skipped", "completed", "failed", NULL};

static const struct field vm_log_fields[] = {
    {FIELD(vm_log, id, TEXT, REQUIRED)},
    {FIELD(vm_log, purpose, TEXT, REQUIRED)},
    {FIELD(vm_log, start_ms, INT, REQUIRED)},
    {FIELD(vm_log, end_ms, INT, OPTIONAL)},
    {0},
};
const struct shape vm_log_shape = {sizeof(struct vm_log), vm_log_fields, NULL};

static const struct field command_log_fields[] = {
    {FIELD(command_log, vm, TEXT, REQUIRED)},
    {FIELD(command_log, command, TEXT, REQUIRED)},
    {FIELD(command_log, start_ms, INT, REQUIRED)},
    {FIELD(command_log, duration_ms, INT, REQUIRED)},
    {FIELD(command_log, exit_code, INT, REQUIRED)},
    {FIELD(command_log, timed_out, BOOL, REQUIRED)},
    {FIELD(command_log, vm_error, TEXT, OPTIONAL)},
    {FIELD(command_log, output, TEXT, REQUIRED)},
    {0},
};
const struct shape command_log_shape = {sizeof(struct command_log), command_log_fields, NULL};

static const struct field tool_log_fields[] = {
    {FIELD(tool_log, tool, TEXT, REQUIRED)},
    {FIELD(tool_log, arguments, JSON, REQUIRED)},
    {FIELD(tool_log, result, TEXT, REQUIRED)},
    {0},
};
const struct shape tool_log_shape = {sizeof(struct tool_log), tool_log_fields, NULL};

static const struct field agent_log_fields[] = {
    {FIELD(agent_log, name, TEXT, REQUIRED)},
    {FIELD(agent_log, status, ENUM, REQUIRED), .names = agent_status_names},
    {FIELD(agent_log, steps, ARRAY, REQUIRED), .shape = &tool_log_shape,
     .count = offsetof(struct agent_log, step_count)},
    {FIELD(agent_log, error, TEXT, OPTIONAL)},
    {FIELD(agent_log, summary, TEXT, OPTIONAL)},
    {FIELD(agent_log, words, TEXT, OPTIONAL)},
    {FIELD(agent_log, steps_left_out, INT, OPTIONAL)},
    {FIELD(agent_log, input_tokens, INT, REQUIRED)},
    {FIELD(agent_log, output_tokens, INT, REQUIRED)},
    {0},
};
const struct shape agent_log_shape = {sizeof(struct agent_log), agent_log_fields, NULL};

static const struct field token_usage_fields[] = {
    {FIELD(token_usage, input_tokens, INT, REQUIRED)},
    {FIELD(token_usage, output_tokens, INT, REQUIRED)},
    {FIELD(token_usage, cached_tokens, INT, FLAGGED),
     .flag = offsetof(struct token_usage, has_cached_tokens)},
    {FIELD(token_usage, cost_usd, REAL, FLAGGED), .flag = offsetof(struct token_usage, has_cost)},
    {0},
};
const struct shape token_usage_shape = {sizeof(struct token_usage), token_usage_fields, NULL};

bool agent_log_has_last_words(const struct agent_log *agents, size_t index)
{
    const char *words = agents[index].words;
    if (agents[index].status != AGENT_FAILED || words == NULL)
        return false;
    for (size_t i = 0; i < index; i++) {
        if (agents[i].status == AGENT_FAILED && span_is(span_of(agents[i].words), words))
            return false;
    }
    return true;
}
