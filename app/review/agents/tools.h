/* tools.h: every tool that a model can call, and which roles have it. */
#pragma once

#include "app/review/agents/model/tool.h"

/* Up to one with no name. */
extern const struct tool agent_tools[];
