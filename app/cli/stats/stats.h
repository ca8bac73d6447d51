/* stats.h: the runs that are on record, added up by repository and week. */
#pragma once

#include <stdio.h>

#include "app/cli/show/summary.h"
#include "app/store/work/totals.h"

struct durations {
    int64_t *ms; /* sorted, once the figures are gathered */
    size_t count;
};

/* docs/operators/rollout.md says what each counts. */
struct figures {
    int64_t reviews, failed, broke;
    struct finding_counts findings;
    struct durations waits, times;
    int64_t busy_ms;
    int64_t input_tokens, output_tokens, unpriced_tokens;
    int64_t micro_usd;
};

struct week {
    int64_t number; /* since the epoch; each starts on a Monday, in UTC */
    struct figures figures;
};

/* Of one repository, or of all. */
struct series {
    int64_t repository_id;
    char *repository; /* its latest name */
    struct figures total;
    struct week *weeks; /* those that have a run, oldest first */
    size_t week_count;
};

struct stats {
    struct series all;
    struct series *repositories; /* by name */
    size_t count;
};

/* `db` may be NULL, for no runs. */
MUST_USE bool stats_gather(struct db *db, struct stats **out, struct error *err);
void stats_free(struct stats *stats);
DEFINE_CLEANUP(stats)

/* By nearest rank. 0 if there are none. */
int64_t stats_percentile(const struct durations *durations, unsigned percent);

/* The date of its Monday. */
struct label stats_week_label(int64_t number);

/* The columns of a table, for a terminal and a page alike. */
#define STATS_COLUMNS 11
extern const char *const stats_headings[STATS_COLUMNS];
void stats_fill_row(const struct figures *figures, struct label row[static STATS_COLUMNS]);
struct label stats_cost_label(const struct figures *figures);
struct label stats_time_label(int64_t ms);

NONNULL_RESULT json_t *stats_to_json(const struct stats *stats);
void stats_print(const struct stats *stats, FILE *to);

/* One page that has no script and loads nothing. */
void stats_print_page(const struct stats *stats, FILE *to);
