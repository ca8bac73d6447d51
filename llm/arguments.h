/* arguments.h: tool calls as models really write them. */
#pragma once

#include "base/json.h"

/* Parses an object, which may have words or a code fence around it. No text at
 * all is the empty object. */
MUST_USE bool arguments_parse(struct span text, json_t **out, struct error *err);

/* The same, with the empty object for text that cannot be parsed. */
NONNULL_RESULT json_t *arguments_or_empty(struct span text);

/* Checks `required`, and each property's `type` (string, integer, boolean, or array of strings),
 * `enum` and `minimum`. Mends what has only one meaning: a null is removed, "12" becomes 12, "true"
 * becomes true, and "High" becomes "high". The error is written for the model. */
MUST_USE bool arguments_check(json_t *arguments, const json_t *schema, struct error *err);

/* Appends to `calls`, as `name` and `arguments`, each call that the model wrote
 * into its answer instead of making it. An object without a name is taken for
 * the arguments of `usual`, one of `tools`, if it has most of what that needs.
 * Prose gives no calls. It is an error when the text was plainly meant as a
 * call, and cannot be parsed. */
MUST_USE bool arguments_find_calls(struct span text, const json_t *tools, const json_t *usual,
                                   json_t *calls, struct error *err);

/* The tool of that name, or NULL. */
const json_t *arguments_tool(const json_t *tools, struct span name);
