/* gather.c: adds up the runs. */
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "app/cli/stats/stats.h"

#define DAY_MS (24 * HOUR_MS)

/* The epoch was a Thursday. */
#define DAYS_AFTER_MONDAY 3

struct label stats_week_label(int64_t number)
{
    time_t seconds = (number * 7 - DAYS_AFTER_MONDAY) * (DAY_MS / SECOND_MS);
    struct label label = {"?"};
    struct tm utc;
    if (gmtime_r(&seconds, &utc) != NULL)
        strftime(label.text, sizeof label.text, "%Y-%m-%d", &utc);
    return label;
}

int64_t stats_percentile(const struct durations *durations, unsigned percent)
{
    return durations->count == 0 ? 0 : durations->ms[(durations->count * percent - 1) / 100];
}

static void add_duration(struct durations *durations, int64_t from_ms, int64_t to_ms)
{
    *ARRAY_PUSH(durations->ms, durations->count) = MAX_OF(to_ms - from_ms, 0);
}

static void add_to_figures(struct figures *f, const struct run *run,
                           const struct run_totals *totals)
{
    f->input_tokens += run->input_tokens;
    f->output_tokens += run->output_tokens;
    if (totals->micro_usd >= 0)
        f->micro_usd += totals->micro_usd;
    else
        f->unpriced_tokens += run->input_tokens + run->output_tokens;
    f->findings.posted += totals->findings.posted;
    f->findings.fixed += totals->findings.fixed;
    f->findings.dismissed += totals->findings.dismissed;
    bool ran = run->started_ms > 0 && totals->ended_ms > 0;
    if (ran)
        f->busy_ms += MAX_OF(totals->ended_ms - run->started_ms, 0);

    if (run->kind != RUN_REVIEW && run->kind != RUN_MERGE)
        return;
    f->failed += run->state == RUN_FAILED;
    if (run->state != RUN_COMPLETED && run->state != RUN_PARTIAL)
        return;
    f->reviews++;
    f->broke += totals->broke;
    if (ran)
        add_duration(&f->times, run->started_ms, totals->ended_ms);
    /* One that comes back after an outage was put off on purpose. */
    if (ran && run->spec.comebacks == 0)
        add_duration(&f->waits, run->created_ms, run->started_ms);
}

static struct week *week_of(struct series *series, int64_t unix_ms)
{
    int64_t number = (unix_ms / DAY_MS + DAYS_AFTER_MONDAY) / 7;
    for (size_t i = series->week_count; i > 0; i--) {
        if (series->weeks[i - 1].number == number)
            return &series->weeks[i - 1];
    }
    struct week *week = ARRAY_PUSH(series->weeks, series->week_count);
    week->number = number;
    return week;
}

static void add_to_series(struct series *series, const struct run *run,
                          const struct run_totals *totals)
{
    add_to_figures(&series->total, run, totals);
    add_to_figures(&week_of(series, run->created_ms)->figures, run, totals);
}

static struct series *series_of(struct stats *stats, int64_t repository_id)
{
    for (size_t i = 0; i < stats->count; i++) {
        if (stats->repositories[i].repository_id == repository_id)
            return &stats->repositories[i];
    }
    struct series *series = ARRAY_PUSH(stats->repositories, stats->count);
    series->repository_id = repository_id;
    return series;
}

static void add_run(void *context, const struct run *run, const struct run_totals *totals)
{
    struct stats *stats = context;
    if (run->kind == RUN_DELIVERY)
        return;
    struct series *own = series_of(stats, run->repository_id);
    free(own->repository);
    own->repository = xstrdup(run->repository);
    add_to_series(own, run, totals);
    add_to_series(&stats->all, run, totals);
}

static int by_value(const void *a, const void *b)
{
    const int64_t *left = a, *right = b;
    return (*left > *right) - (*left < *right);
}

static int by_week(const void *a, const void *b)
{
    const struct week *left = a, *right = b;
    return by_value(&left->number, &right->number);
}

static int by_name(const void *a, const void *b)
{
    const struct series *left = a, *right = b;
    return strcasecmp(left->repository, right->repository);
}

static void sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (items != NULL)
        qsort(items, count, size, compare);
}

static void sort_figures(struct figures *figures)
{
    sort(figures->waits.ms, figures->waits.count, sizeof(int64_t), by_value);
    sort(figures->times.ms, figures->times.count, sizeof(int64_t), by_value);
}

static void sort_series(struct series *series)
{
    sort_figures(&series->total);
    for (size_t i = 0; i < series->week_count; i++)
        sort_figures(&series->weeks[i].figures);
    sort(series->weeks, series->week_count, sizeof *series->weeks, by_week);
}

bool stats_gather(struct db *db, struct stats **out, struct error *err)
{
    AUTO(stats) stats = xcalloc(1, sizeof *stats);
    if (db != NULL && !totals_each(db, add_run, stats, err))
        return false;
    sort_series(&stats->all);
    for (size_t i = 0; i < stats->count; i++)
        sort_series(&stats->repositories[i]);
    sort(stats->repositories, stats->count, sizeof *stats->repositories, by_name);
    *out = TAKE(stats);
    return true;
}

static void release_figures(struct figures *figures)
{
    free(figures->waits.ms);
    free(figures->times.ms);
}

static void release_series(struct series *series)
{
    release_figures(&series->total);
    for (size_t i = 0; i < series->week_count; i++)
        release_figures(&series->weeks[i].figures);
    free(series->weeks);
    free(series->repository);
}

void stats_free(struct stats *stats)
{
    if (stats == NULL)
        return;
    release_series(&stats->all);
    for (size_t i = 0; i < stats->count; i++)
        release_series(&stats->repositories[i]);
    free(stats->repositories);
    free(stats);
}
