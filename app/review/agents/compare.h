/* compare.h: the tool that runs a script with and without the change. It proves nothing. */
#pragma once

#include "app/review/agents/model/tool.h"

/* Each side is a fresh VM in TIER_TASK. */
MUST_USE bool compare_sides(const struct tool_call *call, struct error *err);
