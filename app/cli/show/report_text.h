/* report_text.h: a report for a person at a terminal. */
#pragma once

#include <stdio.h>

#include "app/protocol/report.h"

/* No text in the report can reach the terminal as a control sequence. */
void report_text_print(const struct report *report, FILE *to);

/* The heading of a list, unless that is empty. */
void report_text_heading(FILE *to, const char *heading, size_t count);
