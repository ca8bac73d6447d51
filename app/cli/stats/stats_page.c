/* stats_page.c: the figures as one self-contained page. */
#include "app/cli/show/html.h"
#include "app/cli/stats/plot.h"

static double reviews(const struct figures *f)
{
    return (double)f->reviews;
}

static double broke(const struct figures *f)
{
    return (double)f->broke;
}

static double failed(const struct figures *f)
{
    return (double)f->failed;
}

static double posted(const struct figures *f)
{
    return (double)f->findings.posted;
}

static double fixed(const struct figures *f)
{
    return (double)f->findings.fixed;
}

static double dismissed(const struct figures *f)
{
    return (double)f->findings.dismissed;
}

static double wait_minutes(const struct figures *f)
{
    return (double)stats_percentile(&f->waits, 50) / MINUTE_MS;
}

static double long_wait_minutes(const struct figures *f)
{
    return (double)stats_percentile(&f->waits, 90) / MINUTE_MS;
}

static double time_minutes(const struct figures *f)
{
    return (double)stats_percentile(&f->times, 50) / MINUTE_MS;
}

static double dollars(const struct figures *f)
{
    return (double)f->micro_usd / 1e6;
}

static double million_tokens(const struct figures *f)
{
    return (double)(f->input_tokens + f->output_tokens) / 1e6;
}

static const struct plot plots[] = {
    {"Reviews",
     {{"with a result", "busy", reviews},
      {"broke a check", "mixed", broke},
      {"failed", "bad", failed}}},
    {"Findings",
     {{"posted", "busy", posted}, {"fixed", "good", fixed}, {"dismissed", "dim", dismissed}}},
    {"Minutes",
     {{"median time", "busy", time_minutes},
      {"median wait", "dim", wait_minutes},
      {"90th percentile wait", "mixed", long_wait_minutes}}},
};
static const struct plot cost_plot = {"Cost", {{"US dollars", "busy", dollars}}};
static const struct plot token_plot = {"Tokens", {{"millions", "busy", million_tokens}}};

static void print_tile(FILE *to, struct label value, const char *name)
{
    fprintf(to, "<p><b>%s</b>%s</p>\n", value.text, name);
}

static void print_tiles(const struct figures *total, FILE *to)
{
    fputs("<div class=tiles>\n", to);
    print_tile(to, label_number(total->reviews), "reviews");
    print_tile(to, label_number(total->broke), "broke a check");
    print_tile(to, label_number(total->findings.posted), "findings posted");
    print_tile(to, label_number(total->findings.fixed), "fixed");
    print_tile(to, label_number(total->findings.dismissed), "dismissed");
    print_tile(to, stats_time_label(total->busy_ms), "of running");
    print_tile(to, stats_cost_label(total), "for the model");
    fputs("</div>\n", to);
    if (total->unpriced_tokens > 0)
        fprintf(to, "<p class=dim>The cost leaves out %s tokens that have no known price.</p>\n",
                label_number(total->unpriced_tokens).text);
}

static void open_table(FILE *to, const char *first_heading)
{
    fprintf(to, "<div class=figures><table>\n<tr><th>%s", first_heading);
    for (size_t i = 0; i < STATS_COLUMNS; i++)
        fprintf(to, "<th>%s", stats_headings[i]);
    fputc('\n', to);
}

static void close_table(FILE *to)
{
    fputs("</table></div>\n", to);
}

static void print_row(FILE *to, const char *name, const struct figures *figures)
{
    struct label row[STATS_COLUMNS];
    stats_fill_row(figures, row);
    fputs("<tr><td>", to);
    html_text(to, span_of(name));
    for (size_t i = 0; i < STATS_COLUMNS; i++)
        fprintf(to, "<td>%s", row[i].text);
    fputc('\n', to);
}

static void print_weeks(const struct series *series, FILE *to)
{
    open_table(to, "Week of");
    for (size_t i = 0; i < series->week_count; i++)
        print_row(to, stats_week_label(series->weeks[i].number).text, &series->weeks[i].figures);
    close_table(to);
}

static void print_repositories(const struct stats *stats, FILE *to)
{
    fputs("<h2>By repository</h2>\n", to);
    open_table(to, "Repository");
    for (size_t i = 0; i < stats->count; i++)
        print_row(to, stats->repositories[i].repository, &stats->repositories[i].total);
    close_table(to);

    fputs("<h2>By repository and week</h2>\n", to);
    for (size_t i = 0; i < stats->count; i++) {
        fputs("<details>", to);
        html_element(to, "summary", "", span_of(stats->repositories[i].repository));
        print_weeks(&stats->repositories[i], to);
        fputs("</details>\n", to);
    }
}

static void print_figures(const struct stats *stats, FILE *to)
{
    const struct series *all = &stats->all;
    print_tiles(&all->total, to);
    fputs("<div class=plots>\n", to);
    for (size_t i = 0; i < ARRAY_LEN(plots); i++)
        plot_print(&plots[i], all, to);
    plot_print(all->total.micro_usd > 0 ? &cost_plot : &token_plot, all, to);
    fputs("</div>\n<h2>By week</h2>\n"
          "<p class=dim>Weeks start on Monday, in UTC. The first and the last may be incomplete. "
          "Wait and time are medians. Posted, fixed and dismissed count findings.</p>\n",
          to);
    print_weeks(all, to);
    print_repositories(stats, to);
}

void stats_print_page(const struct stats *stats, FILE *to)
{
    static const char title[] = "What glovebox found, and what it cost";
    html_begin(to, span_of(title));
    html_element(to, "h1", "", span_of(title));
    if (stats->count > 0)
        print_figures(stats, to);
    else
        fputs("<p>There are no runs on record.</p>\n", to);
    fputs("</html>\n", to);
}
