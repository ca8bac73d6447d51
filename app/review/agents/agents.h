/* agents.h: the model's part of a review. */
#pragma once

#include "app/review/checks/evidence.h"

/* Checks the model's settings and budgets, for use at start-up. */
MUST_USE bool agents_check_settings(const struct settings *settings, struct error *err);

/* Has the model call one tool, to check the URL, the key and the model's name.
 * It costs a few hundred tokens, and takes at most a minute. */
MUST_USE bool agents_probe_model(const struct settings *settings, struct error *err);

/* Runs the agents side by side, proves what they find, and adds `findings`,
 * `dropped`, `agents`, `model` and `usage` to the report. They look at `scope`:
 * the whole diff, or the part of it that is new since an earlier review.
 * Whatever goes wrong becomes a note on the record. Without a model, nothing
 * is added. */
void agents_review(const struct review *review, struct evidence *evidence, const struct diff *scope,
                   struct report *report);

/* Has one agent answer a maintainer's question, and adds `answer`, `agents`,
 * `model` and `usage` to the report. */
MUST_USE bool agents_answer(const struct review *review, struct evidence *evidence,
                            struct span question, struct report *report, struct error *err);

/* Runs the reproducers of the request's `earlier.findings` on head, and adds
 * the fingerprints of those that now pass to the report's `fixed`. Those that
 * still stand go into `findings`, as `repeated`. Call it before agents_review(). */
void agents_recheck_earlier(const struct review *review, struct evidence *evidence,
                            struct report *report);
