/* workbench.h: the tools that every conversation has, and the VM that they act on.
 * read_file, search and history ask the reader, which cannot be misled. run and
 * write_file act on a VM that belongs to this conversation alone. */
#pragma once

#include "app/review/agents/model/conversation.h"
#include "app/review/agents/model/team.h"

#define WORKBENCH_FILE_MAX_BYTES (8 * MIB)

/* One thread at a time. */
struct workbench;

/* Holds a conversation, whose VM starts in TIER_AGENT when it is first needed. It sets the
 * spec's `system` and `workbench`. The rest is as for conversation_run(). */
MUST_USE bool workbench_converse(const struct team *team, const char *purpose,
                                 struct conversation_spec spec, struct buf *answer,
                                 struct error *err);

NONNULL_RESULT const struct team *workbench_team(const struct workbench *workbench);

/* False once a VM has failed for good, which the record is told. */
bool workbench_is_whole(const struct workbench *workbench);

/* For the `await` of a tool: its own VM, the prepared head, or all of the evidence. */
MUST_USE bool workbench_await_vm(struct workbench *workbench, struct error *err);
MUST_USE bool workbench_await_head(struct workbench *workbench, struct error *err);
MUST_USE bool workbench_await_evidence(struct workbench *workbench, struct error *err);

/* Each adds at most SHARE_RESULT, a fence and two lines to the call's `out`. */
MUST_USE bool workbench_read_file(const struct tool_call *call, struct error *err);
MUST_USE bool workbench_search(const struct tool_call *call, struct error *err);
MUST_USE bool workbench_history(const struct tool_call *call, struct error *err);

/* These two need workbench_await_vm(). */
MUST_USE bool workbench_run(const struct tool_call *call, struct error *err);
MUST_USE bool workbench_write_file(const struct tool_call *call, struct error *err);

/* The file in the repository that a model means by its argument `path`; "" for
 * the root. The caller frees it. */
MUST_USE bool workbench_path(const struct review *review, const json_t *arguments, char **out,
                             struct error *err);

/* How much of an output a model is shown. */
size_t workbench_output_limit(const struct team *team);

/* Adds how a command ended, in a few words. */
void workbench_add_ending(struct buf *out, const struct vm_result *result);
