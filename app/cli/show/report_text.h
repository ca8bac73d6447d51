/* report_text.h: a report for a person at a terminal. */
#pragma once

#include <stdio.h>

#include "base/json.h"

/* No text in the report can reach the terminal as a control sequence. */
void report_text_print(const json_t *report, FILE *to);
