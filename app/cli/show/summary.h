/* summary.h: a run's record as `glovebox runs` shows it. */
#pragma once

#include <stdio.h>

#include "app/store/work/runs.h"

/* docs/operators/operating.md lists the fields. The other forms take their facts from it. */
NONNULL_RESULT json_t *summary_of(const struct run *run);

/* As ISO 8601, in UTC. Leaves out a time of 0. */
void summary_put_time(json_t *summary, const char *key, int64_t unix_ms);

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

bool summary_ran_in(const struct command_log *command, const struct vm_log *vm);

/* A VM that has no end on record lasted as long as the review. */
int64_t summary_vm_end_ms(const struct vm_log *vm, const struct report *report);

/* Calls `show` for each thing that is known about the run as a whole. */
void summary_each_fact(const json_t *summary, const struct report *report,
                       void (*show)(void *context, const char *name, struct span value),
                       void *context);

/* `report` is the run's, or an empty one. For a terminal, which no text of a run can control. */
void summary_print_list(const json_t *summaries, FILE *to);
void summary_print(const json_t *summary, const struct report *report, FILE *to);

/* One page that has no script and loads nothing. */
void summary_print_page(const json_t *summary, const struct report *report, FILE *to);
