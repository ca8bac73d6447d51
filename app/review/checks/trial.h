/* trial.h: runs a command in a guest, and reads what came of it. */
#pragma once

#include "app/review/checks/tally.h"
#include "app/review/context/guest.h"

/* Runs setup, build or services. A `limit_ms` of 0 means the config's. */
void trial_step(struct guest *guest, const char *command, int64_t limit_ms, struct trial *out);

/* Runs a check, and reads its test results. */
void trial_check(struct guest *guest, const char *command, int64_t limit_ms, struct trial *out);

/* The same in a new child of `parent`, in TIER_TASK, and again if the run is lost. */
void trial_check_in_child(const struct review *review, struct snapshot *parent, const char *purpose,
                          const char *command, int64_t limit_ms, struct trial *out);

/* Ends a trial in a way that counts for nobody. `why` goes before any output. */
void trial_set_aside(struct trial *trial, enum ending ending, const char *why);

/* The same for a failure of the sandbox while no code of the repository's ran. */
void trial_abandon(const struct review *review, struct trial *trial, const struct error *why);

/* If the trial was lost, and may be made again after so many tries, waits until then. */
bool trial_await_retry(const struct review *review, const struct trial *trial, unsigned tries);
