/* workbench.h: the four tools that every conversation has.
 * read_file and search ask the reader, which cannot be misled. run and
 * write_file act on a VM that belongs to this conversation alone. */
#pragma once

#include "app/review/agents/model/team.h"

#define TOOLS_FILE_MAX_BYTES (8 * MIB)

/* One thread at a time. */
struct tools;

/* Starts the VM, in TIER_AGENT. `purpose` is borrowed. */
MUST_USE bool tools_start(const struct team *team, const char *purpose, struct tools **out,
                          struct error *err);
void tools_free(struct tools *tools);
DEFINE_CLEANUP(tools)

/* The definitions of those four, and of `extra` unless it is NULL. */
NONNULL_RESULT json_t *tools_describe(const char *extra);

/* Adds at most SHARE_RESULT, a fence and two lines to `out`. An error is for
 * the model to read. No command outlives `by`. */
MUST_USE bool tools_call(struct tools *tools, const char *name, const json_t *arguments,
                         struct deadline by, struct buf *out, struct error *err);

/* The file in the repository that a model means by its argument `path`; "" for
 * the root. The caller frees it. */
MUST_USE bool tools_path(const struct review *review, const json_t *arguments, char **out,
                         struct error *err);

/* Adds how a command ended, in a few words. */
void tools_add_ending(struct buf *out, const struct vm_result *result);
