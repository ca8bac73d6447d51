/* tools.h: decides for each toolchain whether the image's will do, and writes the step that
 * fetches the rest. */
#pragma once

#include "guest/plan/draft.h"

/* Pins what the files in a folder say: .nvmrc and its like, .tool-versions and mise.toml. */
void tools_read_version_files(struct plan_draft *draft, const char *folder);

/* True if the image has the program, or the tools step can fetch it. */
bool tools_can_provide(const struct plan_draft *draft, const char *program);

/* Call it once the other steps are complete. It adds to `env`, and lists each toolchain in `tools`.
 */
void tools_add_step(struct plan_draft *draft, json_t *env, json_t *tools);
