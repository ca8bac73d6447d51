/* guest.h: a VM that serves one purpose in one review, and is on its record.
 * One thread at a time. */
#pragma once

#include "app/review/context/review.h"
#include "app/review/gateway/gateway.h"
#include "sandbox/sandbox.h"

/* A review holds one VM slot for each tier. Whoever holds a VM may wait only
 * for a VM of a later tier; that is why a review cannot deadlock. */
enum tier {
    TIER_READER,
    TIER_AGENT,
    TIER_TASK,
    TIER_COUNT,
    TIER_SPARE = TIER_COUNT, /* it has no slot, and fails at once if there is no other room */
};

/* Every command of guest_sh() and guest_script() reads its variables from here. */
#define GUEST_ENV_FILE GUEST_WORK "/env.sh"

#define GUEST_STOPPED_EARLY "glovebox: it stopped here, and its later commands did not run"

struct guest;

/* Forks `parent`, with every gateway route closed. `purpose` is shown in the
 * report: "check:test", "agent:security". The VM ends with the review's time. */
MUST_USE bool guest_start(const struct review *review, struct snapshot *parent, enum tier tier,
                          const char *purpose, struct guest **out, struct error *err);

/* The same for a VM that guest_snapshot() will save. It costs a copy of memory. */
MUST_USE bool guest_start_to_save(const struct review *review, struct snapshot *parent,
                                  enum tier tier, const char *purpose, struct guest **out,
                                  struct error *err);
void guest_free(struct guest *guest);
DEFINE_CLEANUP(guest)

/* Saves the VM and frees the guest, even on failure. */
MUST_USE bool guest_snapshot(struct guest *guest, struct snapshot **out, struct error *err);

/* Runs `script` with `sh -c` in the checkout, and records it. The environment
 * is the gateway's, the plan's and the config's, then `env`, which may be NULL. A
 * `timeout_ms` of 0 means the config's. Output is cut to 64 KiB. */
MUST_USE bool guest_sh(struct guest *guest, const char *script, const char *const *env,
                       int64_t timeout_ms, struct vm_result *result, struct error *err);

/* The same for a step or a check, which stops at its first failure. `wrapper`, which may be
 * NULL, is a program and its arguments, to which the shell's are added. With one, the output
 * of a script that fails before its last command ends with GUEST_STOPPED_EARLY. */
MUST_USE bool guest_script(struct guest *guest, const char *const *wrapper, const char *script,
                           const char *const *env, int64_t timeout_ms, struct vm_result *result,
                           struct error *err);

/* Shell words that run `script` as guest_script() does with no wrapper. The caller frees them. */
NONNULL_RESULT char *guest_script_words(const char *script);

/* Runs an embedded script of guest/tools, off the record and without the config's
 * environment. Its failure is an error that quotes it. Appends the little that
 * it prints to `output`, which may be NULL. */
MUST_USE bool guest_tool(struct guest *guest, struct span script, const char *const *arguments,
                         struct buf *output, struct error *err);

/* The same with a file of the host as its standard input, or as its standard output. */
MUST_USE bool guest_tool_from_file(struct guest *guest, struct span script,
                                   const char *const *arguments, int file, struct error *err);
MUST_USE bool guest_tool_to_file(struct guest *guest, struct span script,
                                 const char *const *arguments, int file, struct error *err);

/* Gives a plan's variables to every later command, in this VM and in its descendants. */
MUST_USE bool guest_set_env(struct guest *guest, json_t *env, struct error *err);

const struct review *guest_review(const struct guest *guest);

/* Borrowed, for files and for commands that need no record. */
struct vm *guest_vm(struct guest *guest);
struct gateway_session *guest_gateway(struct guest *guest);
