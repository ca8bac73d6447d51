/* probe.h: what the probes add to a report. docs/using/probes.md describes them. */
#pragma once

#include "app/protocol/codec.h"

enum probe_kind { PROBE_COVERAGE, PROBE_MUTANTS, PROBE_SANITIZERS, PROBE_PACKAGE, PROBE_COUNT };
extern const char *const probe_names[];

/* One for each probe that the change gave something to do. */
struct probe_log {
    enum probe_kind name;
    char *summary;
    int64_t duration_ms;
};

struct uncovered_file {
    char *path;
    int64_t *lines;
    size_t line_count;
};

/* Of the changed lines that do something, in the files that could be measured. */
struct line_coverage {
    int64_t changed_lines, covered_lines;
    struct uncovered_file *uncovered;
    size_t uncovered_count;
};

struct mutant {
    char *path;
    int64_t line;
    char *from, *to; /* the line, without its indent */
    bool survived;
};

extern const struct shape probe_log_shape, line_coverage_shape, mutant_shape;

/* Adds the lines as people write them: "3, 7-9". */
void uncovered_add_lines(const struct uncovered_file *file, struct buf *out);
