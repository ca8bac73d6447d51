/* The coverage probe: the changed lines that no test runs. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/config/config.h"
#include "app/review/probes/probing.h"

/* As guest/probes/coverage.py writes them. */
struct measured_file {
    char *path;
    bool in_place;
    int64_t *run, *missed; /* in rising order */
    size_t run_count, missed_count;
};

struct measurement {
    struct measured_file *files;
    size_t count;
};

static const struct field file_fields[] = {
    {FIELD(measured_file, path, TEXT, REQUIRED)},
    {FIELD(measured_file, in_place, BOOL, REQUIRED)},
    {FIELD(measured_file, run, INTS, REQUIRED), .count = offsetof(struct measured_file, run_count)},
    {FIELD(measured_file, missed, INTS, REQUIRED),
     .count = offsetof(struct measured_file, missed_count)},
    {0},
};
static const struct shape file_shape = {sizeof(struct measured_file), file_fields, NULL};

static const struct field measurement_fields[] = {
    {FIELD(measurement, files, ARRAY, REQUIRED), .shape = &file_shape,
     .count = offsetof(struct measurement, count)},
    {0},
};
static const struct shape measurement_shape = {sizeof(struct measurement), measurement_fields,
                                               NULL};

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static bool lists(const int64_t *lines, size_t count, int64_t line)
{
    return count > 0 && bsearch(&line, lines, count, sizeof *lines, by_value) != NULL;
}

static void count_file(struct probing *probing, const struct measured_file *measured,
                       struct line_coverage *total)
{
    const struct diff_file *file = diff_find(probing->review->diff, measured->path);
    struct uncovered_file uncovered = {0};
    for (size_t h = 0; h < file->hunk_count; h++) {
        for (size_t i = 0; i < file->hunks[h].line_count; i++) {
            const struct diff_line *line = &file->hunks[h].lines[i];
            bool ran =
                line->mark == '+' && lists(measured->run, measured->run_count, line->new_line);
            total->covered_lines += ran;
            if (ran && measured->in_place)
                *ARRAY_PUSH(probing->covered, probing->covered_count) =
                    (struct covered_line){file, line->new_line};
            if (line->mark == '+' && !ran &&
                lists(measured->missed, measured->missed_count, line->new_line))
                *ARRAY_PUSH(uncovered.lines, uncovered.line_count) = line->new_line;
        }
    }
    total->changed_lines += (int64_t)uncovered.line_count;
    if (uncovered.line_count == 0)
        return;
    uncovered.path = xstrdup(file->path);
    *ARRAY_PUSH(total->uncovered, total->uncovered_count) = uncovered;
}

static const struct measured_file *find(const struct measurement *measurement, const char *path)
{
    for (size_t i = 0; i < measurement->count; i++) {
        if (strcmp(measurement->files[i].path, path) == 0)
            return &measurement->files[i];
    }
    return NULL;
}

static bool sum_up(struct probing *probing, const struct measurement *measurement,
                   struct buf *summary, struct error *err)
{
    struct line_coverage total = {0};
    size_t measured = 0;
    for (size_t i = 0; i < probing->edited.len; i++) {
        const struct measured_file *file = find(measurement, probing->edited.items[i]);
        if (file != NULL)
            count_file(probing, file, &total);
        measured += file != NULL;
    }
    total.changed_lines += total.covered_lines;
    if (measured == 0)
        return error_set(err, ERR_NOT_FOUND, "the tests left no record of the changed files");
    if (total.changed_lines == 0)
        buf_add_str(summary, "no changed line has code to run");
    else
        buf_addf(summary, "the tests run %" PRId64 " of %" PRId64 " changed lines",
                 total.covered_lines, total.changed_lines);
    if (measured < probing->edited.len)
        buf_addf(summary, ", in the %zu of %zu files that could be measured", measured,
                 probing->edited.len);
    if (probing->review->config->probes[PROBE_COVERAGE]) {
        probing->results->coverage = xcalloc(1, sizeof total);
        codec_copy(&line_coverage_shape, &total, probing->results->coverage);
    }
    codec_release(&line_coverage_shape, &total);
    return true;
}

bool probe_coverage(struct probing *probing, struct buf *summary, struct error *err)
{
    AUTO(guest) guest = NULL;
    bool passed = false;
    if (probing->edited.len == 0)
        return true;
    if (!probing_start(probing, SIDE_HEAD, &probing->edited, &guest, err) ||
        !probing_instrument(probing, guest, err))
        return false;
    /* The other languages' tests compile what they need. */
    if (probing_changes(&probing->edited, LANGUAGE_C) &&
        !probing_build(probing, SIDE_HEAD, guest, err))
        return false;
    if (!probing_test(probing, guest, 0, &passed, err))
        return false;
    if (!passed)
        return error_set(err, ERR_INVALID, "the tests fail while they are measured");

    struct measurement measurement = {0};
    bool ok = probing_collect(probing, guest, &measurement_shape, &measurement, err) &&
              sum_up(probing, &measurement, summary, err);
    codec_release(&measurement_shape, &measurement);
    return ok;
}
