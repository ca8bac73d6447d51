#include "app/cli/stats/plot.h"

#include <math.h>

#define MAX_WEEKS 26
#define MAX_WEEK_LABELS 5
#define MAX_GRID_STEPS 5

/* In the picture's own units. */
#define WIDTH 480
#define HEIGHT 200
#define LEFT 44.0
#define RIGHT 456.0
#define TOP 10.0
#define BOTTOM 176.0
#define MAX_BAR_WIDTH 28.0

struct frame {
    int64_t first_week, weeks;
    size_t bars;
    double step; /* between two lines of the grid */
    int steps;
};

/* 1, 2 or 5 times a power of ten, and whole, since most of what is plotted is counted. */
static double grid_step(double most)
{
    static const double factors[] = {1, 2, 5};
    double power = pow(10, floor(log10(fmax(most / MAX_GRID_STEPS, 1))));
    for (size_t i = 0; i < ARRAY_LEN(factors); i++) {
        if (factors[i] * power * MAX_GRID_STEPS >= most)
            return factors[i] * power;
    }
    return 10 * power;
}

static struct frame frame_of(const struct plot *plot, const struct series *series)
{
    int64_t last = series->weeks[series->week_count - 1].number;
    struct frame frame = {.first_week = MAX_OF(series->weeks[0].number, last - MAX_WEEKS + 1)};
    frame.weeks = last - frame.first_week + 1;
    while (frame.bars < PLOT_MAX_BARS && plot->bars[frame.bars].name != NULL)
        frame.bars++;

    double most = 1;
    for (size_t i = 0; i < series->week_count; i++) {
        for (size_t b = 0; b < frame.bars && series->weeks[i].number >= frame.first_week; b++)
            most = fmax(most, plot->bars[b].value(&series->weeks[i].figures));
    }
    frame.step = grid_step(most);
    frame.steps = (int)ceil(most / frame.step);
    return frame;
}

static double y_of(const struct frame *frame, double value)
{
    return BOTTOM - (BOTTOM - TOP) * value / (frame->step * frame->steps);
}

static double week_width(const struct frame *frame)
{
    return (RIGHT - LEFT) / (double)frame->weeks;
}

static double middle_of(const struct frame *frame, int64_t week)
{
    return LEFT + week_width(frame) * ((double)(week - frame->first_week) + 0.5);
}

static void print_axes(const struct frame *frame, FILE *to)
{
    for (int i = 0; i <= frame->steps; i++) {
        double y = y_of(frame, i * frame->step);
        fprintf(to, "<path d='M%.0f %.1fH%.0f'/>", LEFT, y, RIGHT);
        fprintf(to, "<text x=%.0f y=%.1f text-anchor=end>%s</text>\n", LEFT - 6, y + 4,
                label_number((int64_t)(i * frame->step)).text);
    }
    int64_t stride = (frame->weeks - 1) / MAX_WEEK_LABELS + 1;
    for (int64_t i = frame->weeks - 1; i >= 0; i -= stride) {
        int64_t week = frame->first_week + i;
        fprintf(to, "<text x=%.1f y=%.0f text-anchor=middle>%s</text>\n", middle_of(frame, week),
                BOTTOM + 18, stats_week_label(week).text);
    }
}

static void print_week(const struct plot *plot, const struct frame *frame, const struct week *week,
                       FILE *to)
{
    double width = fmin(0.8 * week_width(frame) / (double)frame->bars, MAX_BAR_WIDTH);
    double left = middle_of(frame, week->number) - width * (double)frame->bars / 2;
    for (size_t i = 0; i < frame->bars; i++) {
        const struct plot_bar *bar = &plot->bars[i];
        double value = bar->value(&week->figures);
        double y = y_of(frame, value);
        fprintf(to,
                "<rect class=%s x=%.1f y=%.1f width=%.1f height=%.1f>"
                "<title>%s, %s: %.10g</title></rect>\n",
                bar->colour, left + width * (double)i, y, 0.9 * width, BOTTOM - y,
                stats_week_label(week->number).text, bar->name, round(value * 100) / 100);
    }
}

void plot_print(const struct plot *plot, const struct series *series, FILE *to)
{
    struct frame frame = frame_of(plot, series);
    fprintf(to, "<figure><figcaption><b>%s</b>", plot->title);
    for (size_t i = 0; i < frame.bars; i++)
        fprintf(to, " <span><i class=%s></i>%s</span>", plot->bars[i].colour, plot->bars[i].name);
    fprintf(to, "</figcaption>\n<svg viewBox='0 0 %d %d' role=img aria-label='%s, by week'>\n",
            WIDTH, HEIGHT, plot->title);
    print_axes(&frame, to);
    for (size_t i = 0; i < series->week_count; i++) {
        if (series->weeks[i].number >= frame.first_week)
            print_week(plot, &frame, &series->weeks[i], to);
    }
    fputs("</svg></figure>\n", to);
}
