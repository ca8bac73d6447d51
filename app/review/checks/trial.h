/* trial.h: runs a command in a guest, and reads what came of it. */
#pragma once

#include "app/review/checks/tally.h"
#include "app/review/context/guest.h"

/* Runs setup, build or services. The error is a failure of the VM. */
MUST_USE bool trial_step(struct guest *guest, const char *command, struct trial *out,
                         struct error *err);

/* Runs a check, and reads its test results. Where the runner of `only` allows,
 * just the tests that failed there are run; it may be NULL. */
void trial_check(const struct review *review, struct guest *guest, const char *command,
                 const struct tests *only, struct trial *out);

/* The same in a new child of `parent`, which is then destroyed. */
void trial_check_in_child(const struct review *review, struct snapshot *parent, const char *purpose,
                          const char *command, const struct tests *only, struct trial *out);

/* Ends a trial with END_NO_VM. */
void trial_abandon(struct trial *trial, const struct error *why);
