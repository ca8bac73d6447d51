/* tool.h: the form of a row in the table of tools, and of one call of a tool. */
#pragma once

#include "base/deadline.h"
#include "base/json.h"

enum argument_type {
    ARGUMENT_TEXT,
    ARGUMENT_NUMBER, /* from 1 */
    ARGUMENT_BOOLEAN,
    ARGUMENT_LIST, /* of text */
};

struct tool_argument {
    const char *name;
    enum argument_type type;
    bool required;
    const char *description;    /* may be NULL */
    const char *const *choices; /* of text, up to a NULL; may be NULL */
};

/* Bits: what a conversation is for. */
enum agent_role { ROLE_REVIEWER = 1, ROLE_SCEPTIC = 2, ROLE_ANSWERER = 4 };

struct tool_call {
    const json_t *arguments;     /* they fit the tool's row */
    struct workbench *workbench; /* the conversation's VM, if it has one */
    void *context;               /* the role's own */
    struct deadline by;
    struct buf *out; /* for the model */
    bool *goes_on;   /* set by a last tool that must be called again */
    bool *must_read; /* set by a tool whose result the model must see before it may end */
};

struct tool {
    const char *name;

    /* An error is for the model to read. */
    bool (*run)(const struct tool_call *call, struct error *err);

    unsigned roles;      /* a set of enum agent_role */
    bool gives_results;  /* so it runs even when time is up, and its own time is not charged */
    bool waits_for_host; /* for fresh VMs, so its own time is not charged either */
    bool is_last;        /* it must be called, and its success ends the conversation */

    /* May be NULL. Waits for what the tool needs, and that time is not charged. */
    bool (*await)(struct workbench *workbench, struct error *err);

    const char *description;
    const struct tool_argument *arguments; /* up to one with no name */
};

/* In both, `table` ends with a row that has no name. */

/* The tools of that role, as llm.h takes them. */
NONNULL_RESULT json_t *tool_describe_all(const struct tool *table, enum agent_role role);

/* NULL unless that role has a tool of that name. */
const struct tool *tool_find(const struct tool *table, enum agent_role role, const char *name);
