/* make.h: what plain Make shares with the build systems that write a Makefile. */
#pragma once

#include "guest/plan/ecosystems/project.h"

/* Adds the check that runs the Makefile's tests, if it has any. */
void make_add_check(struct project *project, struct span makefile);
