/* activity.h: the parts of a report that say what a review did, and decide nothing. */
#pragma once

#include "app/protocol/codec.h"

struct vm_log {
    char *id;
    char *purpose;
    int64_t start_ms;
    int64_t end_ms; /* 0 while it runs */
};

struct command_log {
    char *vm;
    char *command;
    int64_t start_ms;
    int64_t duration_ms;
    int64_t exit_code;
    bool timed_out;
    char *vm_error; /* NULL unless the VM ended first */
    char *output;
};

struct tool_log {
    char *tool;
    json_t *arguments;
    char *result;
};

enum agent_status { AGENT_SKIPPED, AGENT_COMPLETED, AGENT_FAILED };
extern const char *const agent_status_names[];

struct agent_log {
    char *name;
    enum agent_status status;

    /* Each of these three may be NULL. */
    char *error;
    char *summary; /* what it passed to `finish` */
    char *words;   /* what it wrote in place of calling a tool */

    struct tool_log *steps;
    size_t step_count;
    int64_t steps_left_out;
    int64_t input_tokens;
    int64_t output_tokens;
};

/* Whether the one at `index` did not finish, and left words that none before it did. */
bool agent_log_has_last_words(const struct agent_log *agents, size_t index);

struct token_usage {
    int64_t input_tokens;
    int64_t output_tokens;
    bool has_cached_tokens;
    int64_t cached_tokens;
    bool has_cost;
    double cost_usd;
};

extern const struct shape vm_log_shape, command_log_shape, tool_log_shape, agent_log_shape,
    token_usage_shape;
