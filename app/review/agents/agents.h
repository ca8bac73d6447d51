/* agents.h: the model's part of a review. */
#pragma once

#include "app/review/checks/evidence.h"

/* Checks the model's settings and budgets, for use at start-up. */
MUST_USE bool agents_check_settings(const struct settings *settings, struct error *err);

/* Has the model call one tool, to check the URL, the key and the model's name.
 * It costs a few hundred tokens, and takes at most a minute. */
MUST_USE bool agents_probe_model(const struct settings *settings, struct error *err);

/* Follows up the findings of earlier reviews. Then runs the agents side by side on
 * the files that none has read yet, and proves what they find. Adds `findings`,
 * `fixed` and `dropped` to the report, and with a model `agents`, `model` and `usage`.
 * Whatever goes wrong becomes a note on the record. */
void agents_review(const struct review *review, struct evidence *evidence, struct report *report);

/* Has one agent answer a maintainer's question, and adds `answer`, `agents`,
 * `model` and `usage` to the report. */
MUST_USE bool agents_answer(const struct review *review, struct evidence *evidence,
                            struct span question, struct report *report, struct error *err);
