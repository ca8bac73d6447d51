/* amendment.h: a model's changes to a plan, written in the form of the config. They may change
 * how a project is installed, and never what is checked. Pure functions. */
#pragma once

#include "app/protocol/plan.h"
#include "app/review/config/config.h"

/* The `source` of what an amendment gives. */
#define PLAN_FROM_MODEL "a model's repair"

/* The check that stands for the project's suite, or NULL. One that lacks a tool counts only if
 * `lacking_too`. */
const struct planned_check *plan_first_test(const struct plan *plan, bool lacking_too);

/* Reads an amendment of `plan`, for a repository whose own config is `own`. An error says what
 * is not allowed, for the model to read. */
MUST_USE bool amendment_parse(struct span text, const struct config *own, const struct plan *plan,
                              struct config **out, struct error *err);

/* False for a file by which the steps could change which tests run, if they wrote it.
 * `is_new` says that the commit does not have it. */
bool amendment_may_write(const char *path, bool is_new);
