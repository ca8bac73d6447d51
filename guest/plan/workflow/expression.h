/* expression.h: the ${{ }} of GitHub's workflows, as far as they can be known beforehand.
 * `contexts` is an object such as {"matrix": {...}, "env": {...}}. What it lacks is unknown,
 * except that a name missing from matrix, env or inputs is empty. */
#pragma once

#include "base/document.h"
#include "base/json.h"

/* The text with each expression's value in its place, for the caller to free.
 * NULL if one is unknown, or the text is NULL. */
char *expression_expand(const json_t *contexts, const char *text);

/* False only if an `if` is known to be false. It may be NULL. */
bool expression_may_hold(const json_t *contexts, const char *condition);

/* A YAML value as an expression sees it. */
NONNULL_RESULT json_t *expression_value(const struct node *node);
