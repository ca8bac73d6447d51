/* version_files.h: .nvmrc and its like, .tool-versions and mise.toml. */
#pragma once

#include "guest/plan/draft.h"

/* Pins what those in a folder say. */
void version_files_read(struct plan_draft *draft, const char *folder);
