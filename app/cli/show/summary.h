/* summary.h: a run's record as `glovebox runs` shows it. */
#pragma once

#include <stdio.h>

#include "app/store/work/runs.h"

/* docs/operating.md lists the fields. Every other form is made from this one. */
NONNULL_RESULT json_t *summary_of(const struct run *run);

/* Short texts, returned by value so that they can be arguments. */
struct label {
    char text[48];
};

struct label label_duration(int64_t ms);
struct label label_number(int64_t number);

/* Appends "owner/name#12", or as much of that as is known. */
void summary_add_subject(struct buf *out, const json_t *summary);

/* Appends a string as it is, and any other value as JSON. */
void summary_add_value(struct buf *out, const json_t *value);

/* A new array of the report's commands that ran in that VM. */
NONNULL_RESULT json_t *summary_commands_of(const json_t *report, const json_t *vm);

/* Calls `show` for each thing that is known about the run as a whole. */
void summary_each_fact(const json_t *summary,
                       void (*show)(void *context, const char *name, struct span value),
                       void *context);

/* For a terminal, which no text of a run can control. */
void summary_print_list(const json_t *summaries, FILE *to);
void summary_print(const json_t *summary, FILE *to);

/* One page that has no script and loads nothing. */
void summary_print_page(const json_t *summary, FILE *to);
