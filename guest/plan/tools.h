/* tools.h: decides for each toolchain whether the image's will do, and writes the step that
 * fetches the rest. */
#pragma once

#include "guest/plan/draft.h"

/* True if the image has the program, or the tools step can fetch it. */
bool tools_can_provide(const struct plan_draft *draft, const char *program);

/* Call it once the other steps are complete. It adds to `env`, and lists each toolchain in `tools`.
 */
void tools_add_step(struct plan_draft *draft, json_t *env, json_t *tools);
