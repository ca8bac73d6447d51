/* plan_text.h: a plan, for a terminal or as a config file. */
#pragma once

#include <stdio.h>

#include "app/protocol/plan.h"

void plan_print(const struct plan *plan, FILE *to);

/* A config that gives the same plan. */
void plan_print_config(const struct plan *plan, FILE *to);
