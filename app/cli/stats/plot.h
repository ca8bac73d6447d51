/* plot.h: bars for each week, as SVG inside a page. */
#pragma once

#include "app/cli/stats/stats.h"

#define PLOT_MAX_BARS 3

/* All of its text is ours, and is not escaped. */
struct plot {
    const char *title;
    struct plot_bar {
        const char *name;   /* NULL after the last */
        const char *colour; /* a class of page.css */
        double (*value)(const struct figures *figures);
    } bars[PLOT_MAX_BARS];
};

/* Of the last 26 weeks of a series, which must have one. */
void plot_print(const struct plot *plot, const struct series *series, FILE *to);
