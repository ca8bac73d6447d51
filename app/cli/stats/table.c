/* table.c: the figures as rows of text, and as JSON. */
#include <inttypes.h>
#include <string.h>

#include "app/cli/stats/stats.h"
#include "base/text.h"

const char *const stats_headings[STATS_COLUMNS] = {
    "Reviews", "Failed", "Broke", "Posted", "Fixed", "Dismissed",
    "Wait",    "Time",   "Busy",  "Tokens", "Cost",
};

struct label stats_time_label(int64_t ms)
{
    struct label label;
    if (ms < 100 * SECOND_MS)
        snprintf(label.text, sizeof label.text, "%.0f s", (double)ms / SECOND_MS);
    else if (ms < 100 * MINUTE_MS)
        snprintf(label.text, sizeof label.text, "%.1f min", (double)ms / MINUTE_MS);
    else
        snprintf(label.text, sizeof label.text, "%.1f h", (double)ms / HOUR_MS);
    return label;
}

static struct label median_label(const struct durations *durations)
{
    return durations->count == 0 ? (struct label){"-"}
                                 : stats_time_label(stats_percentile(durations, 50));
}

static bool cost_is_unknown(const struct figures *figures)
{
    return figures->micro_usd == 0 && figures->unpriced_tokens > 0;
}

struct label stats_cost_label(const struct figures *figures)
{
    struct label label = {"unknown"};
    if (!cost_is_unknown(figures))
        snprintf(label.text, sizeof label.text, "$%.2f%s", (double)figures->micro_usd / 1e6,
                 figures->unpriced_tokens > 0 ? "+" : "");
    return label;
}

void stats_fill_row(const struct figures *f, struct label row[static STATS_COLUMNS])
{
    const struct label cells[STATS_COLUMNS] = {
        label_number(f->reviews),
        label_number(f->failed),
        label_number(f->broke),
        label_number(f->findings.posted),
        label_number(f->findings.fixed),
        label_number(f->findings.dismissed),
        median_label(&f->waits),
        median_label(&f->times),
        stats_time_label(f->busy_ms),
        label_number(f->input_tokens + f->output_tokens),
        stats_cost_label(f),
    };
    memcpy(row, cells, sizeof cells);
}

struct layout {
    FILE *to;
    int name_width;
    int widths[STATS_COLUMNS];
};

static void print_row(const struct layout *layout, const char *name, const struct figures *figures)
{
    struct label row[STATS_COLUMNS];
    stats_fill_row(figures, row);
    fprintf(layout->to, "%-*s", layout->name_width, name);
    for (size_t i = 0; i < STATS_COLUMNS; i++)
        fprintf(layout->to, "  %*s", layout->widths[i], row[i].text);
    fputc('\n', layout->to);
}

static void print_series(const struct layout *layout, const char *name, const struct series *series)
{
    AUTO_BUF safe = BUF_INIT(KIB);
    text_add_line(&safe, span_of(name));
    print_row(layout, buf_str(&safe), &series->total);
    for (size_t i = 0; i < series->week_count; i++) {
        AUTO_FREE char *week = xasprintf("  %s", stats_week_label(series->weeks[i].number).text);
        print_row(layout, week, &series->weeks[i].figures);
    }
}

void stats_print(const struct stats *stats, FILE *to)
{
    static const char heading[] = "Repository, week";
    size_t name_width = strlen(heading);
    for (size_t i = 0; i < stats->count; i++)
        name_width = MAX_OF(name_width, strlen(stats->repositories[i].repository));
    struct layout layout = {.to = to, .name_width = (int)name_width};

    /* No sum is wider than the total, and no time than "99.9 min". */
    struct label total[STATS_COLUMNS];
    stats_fill_row(&stats->all.total, total);
    fprintf(to, "%-*s", layout.name_width, heading);
    for (size_t i = 0; i < STATS_COLUMNS; i++) {
        size_t width = MAX_OF(strlen(stats_headings[i]), strlen(total[i].text));
        layout.widths[i] = (int)MAX_OF(width, strlen("99.9 min"));
        fprintf(to, "  %*s", layout.widths[i], stats_headings[i]);
    }
    fputc('\n', to);

    for (size_t i = 0; i < stats->count; i++)
        print_series(&layout, stats->repositories[i].repository, &stats->repositories[i]);
    print_series(&layout, "All", &stats->all);
    fputs("\nWait and time are medians. Posted, fixed and dismissed count findings.\n", to);
    if (stats->all.total.unpriced_tokens > 0)
        fprintf(to, "The cost leaves out %s tokens that have no known price.\n",
                label_number(stats->all.total.unpriced_tokens).text);
}

static void put_durations(json_t *object, const char *key, const struct durations *durations)
{
    if (durations->count == 0)
        return;
    json_t *spread = json_object();
    json_put_int(spread, "median", stats_percentile(durations, 50));
    json_put_int(spread, "p90", stats_percentile(durations, 90));
    json_put(object, key, spread);
}

static void put_figures(json_t *object, const struct figures *f)
{
    json_t *findings = json_object();
    json_put_int(findings, "posted", f->findings.posted);
    json_put_int(findings, "fixed", f->findings.fixed);
    json_put_int(findings, "dismissed", f->findings.dismissed);

    json_put_int(object, "reviews", f->reviews);
    json_put_int(object, "failed", f->failed);
    json_put_int(object, "broke", f->broke);
    json_put(object, "findings", findings);
    put_durations(object, "wait_ms", &f->waits);
    put_durations(object, "time_ms", &f->times);
    json_put_int(object, "busy_ms", f->busy_ms);
    json_put_int(object, "input_tokens", f->input_tokens);
    json_put_int(object, "output_tokens", f->output_tokens);
    json_put_int(object, "unpriced_tokens", f->unpriced_tokens);
    if (!cost_is_unknown(f))
        json_put(object, "cost_usd", json_real((double)f->micro_usd / 1e6));
}

static json_t *series_to_json(const struct series *series)
{
    json_t *object = json_object();
    if (series->repository != NULL)
        json_put(object, "repository", json_text(span_of(series->repository)));
    put_figures(object, &series->total);
    json_put(object, "weeks", json_array());
    for (size_t i = 0; i < series->week_count; i++) {
        json_t *week = json_object();
        json_put_str(week, "week", stats_week_label(series->weeks[i].number).text);
        put_figures(week, &series->weeks[i].figures);
        json_push(object, "weeks", week);
    }
    return object;
}

json_t *stats_to_json(const struct stats *stats)
{
    json_t *object = series_to_json(&stats->all);
    json_put(object, "repositories", json_array());
    for (size_t i = 0; i < stats->count; i++)
        json_push(object, "repositories", series_to_json(&stats->repositories[i]));
    return object;
}
