#include "app/protocol/probe.h"

#include <inttypes.h>

const char *const probe_names[] = {"coverage", "mutants", "sanitizers", "package", NULL};

static const struct field log_fields[] = {
    {FIELD(probe_log, name, ENUM, REQUIRED), .names = probe_names},
    {FIELD(probe_log, summary, TEXT, REQUIRED)},
    {FIELD(probe_log, duration_ms, INT, REQUIRED)},
    {0},
};
const struct shape probe_log_shape = {sizeof(struct probe_log), log_fields, NULL};

static const struct field uncovered_fields[] = {
    {FIELD(uncovered_file, path, TEXT, REQUIRED)},
    {FIELD(uncovered_file, lines, INTS, REQUIRED),
     .count = offsetof(struct uncovered_file, line_count)},
    {0},
};
static const struct shape uncovered_shape = {sizeof(struct uncovered_file), uncovered_fields, NULL};

static const struct field coverage_fields[] = {
    {FIELD(line_coverage, changed_lines, INT, REQUIRED)},
    {FIELD(line_coverage, covered_lines, INT, REQUIRED)},
    {FIELD(line_coverage, uncovered, ARRAY, REQUIRED), .shape = &uncovered_shape,
     .count = offsetof(struct line_coverage, uncovered_count)},
    {0},
};
const struct shape line_coverage_shape = {sizeof(struct line_coverage), coverage_fields, NULL};

static const struct field mutant_fields[] = {
    {FIELD(mutant, path, TEXT, REQUIRED)},     {FIELD(mutant, line, INT, REQUIRED)},
    {FIELD(mutant, from, TEXT, REQUIRED)},     {FIELD(mutant, to, TEXT, REQUIRED)},
    {FIELD(mutant, survived, BOOL, REQUIRED)}, {0},
};
const struct shape mutant_shape = {sizeof(struct mutant), mutant_fields, NULL};

void uncovered_add_lines(const struct uncovered_file *file, struct buf *out)
{
    const int64_t *lines = file->lines;
    for (size_t first = 0, last = 0; first < file->line_count; first = ++last) {
        while (last + 1 < file->line_count &&
               (uint64_t)lines[last + 1] - (uint64_t)lines[last] == 1)
            last++;
        buf_addf(out, "%s%" PRId64, first == 0 ? "" : ", ", lines[first]);
        if (last > first)
            buf_addf(out, "-%" PRId64, lines[last]);
    }
}
