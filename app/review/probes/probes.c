#include "app/review/probes/probes.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "app/review/probes/probing.h"
#include "app/review/repo/reader.h"
#include "base/path.h"
#include "base/text.h"

#define MAX_SOURCES 200
#define SUMMARY_BYTES (2 * KIB)

static bool is_source(const struct diff_file *file)
{
    static const char *const aside[] = {"examples", "example",     "docs",         "doc",
                                        "bench",    "benches",     "benchmarks",   "scripts",
                                        "vendor",   "third_party", "node_modules", NULL};
    struct span name = span_of(path_name(file->path));
    bool is_tool = span_is(name, "setup.py") || span_is(name, "build.rs") ||
                   span_contains(name, ".config.") || span_starts(name, ".");
    return file->status != DIFF_DELETED && file->new_mode != DIFF_MODE_SYMLINK &&
           language_of(file->path) != LANGUAGE_OTHER && !is_tool && !path_is_test(file->path) &&
           !path_is_under(file->path, aside) && text_is_utf8(span_of(file->path)) &&
           !text_has_control(span_of(file->path));
}

/* The diff's lines are head's, and what runs is its merge into the tip. */
static bool is_as_in_the_diff(const struct review *review, const char *path)
{
    AUTO_BUF own = BUF_INIT(PROBING_MAX_SOURCE_BYTES);
    AUTO_BUF merged = BUF_INIT(PROBING_MAX_SOURCE_BYTES);
    struct error ignored = {0};
    if (strcmp(review->tested[SIDE_HEAD], review->commits[SIDE_HEAD]) == 0)
        return true;
    return reader_read(review->reader, review->commits[SIDE_HEAD], path, &own, &ignored) &&
           reader_read(review->reader, review->tested[SIDE_HEAD], path, &merged, &ignored) &&
           own.len == merged.len && memcmp(buf_str(&own), buf_str(&merged), own.len) == 0;
}

static void list_sources(struct probing *probing)
{
    const struct review *review = probing->review;
    for (size_t i = 0; i < review->diff->file_count && probing->sources.len < MAX_SOURCES; i++) {
        const struct diff_file *file = &review->diff->files[i];
        if (!is_source(file) || config_ignores(review->config, file->path))
            continue;
        strlist_add(&probing->sources, file->path);
        if (file->additions > 0 && is_as_in_the_diff(review, file->path))
            strlist_add(&probing->edited, file->path);
    }
}

static void run_one(struct probing *probing, enum probe_kind probe, int64_t budget_ms)
{
    static probe_fn *const probes[PROBE_COUNT] = {
        [PROBE_COVERAGE] = probe_coverage,
        [PROBE_MUTANTS] = probe_mutants,
        [PROBE_SANITIZERS] = probe_sanitizers,
        [PROBE_PACKAGE] = probe_package,
    };
    AUTO_BUF summary = BUF_INIT(SUMMARY_BYTES);
    struct error err = {0};
    int64_t start_ms = clock_monotonic_ms();
    probing->probe = probe;
    probing->by = deadline_in(MIN_OF(budget_ms, deadline_left_ms(probing->review->by) / 8));
    if (!probes[probe](probing, &summary, &err)) {
        buf_truncate(&summary, 0);
        buf_addf(&summary, "no result: %s", err.message);
    }
    struct report *results = probing->results;
    if (summary.len > 0 && probing->review->config->probes[probe])
        *ARRAY_PUSH(results->probes, results->probe_count) = (struct probe_log){
            probe, codec_text(buf_span(&summary)), clock_monotonic_ms() - start_ms};
}

void probes_run(struct evidence *evidence)
{
    struct cell *cell = evidence_cell(evidence);
    struct probing probing = {
        .review = cell->review, .cell = cell, .results = evidence_results(evidence)};
    const bool *wanted = cell->review->config->probes;
    int64_t budget_ms = settings_number(cell->review->settings, "REVIEW_PROBE_SECONDS") * SECOND_MS;
    /* A merge queue wants only the verdicts, and is waiting. */
    const struct review_request *request = cell->review->request;
    bool is_queued = request->run_id != NULL && request->pull == NULL;
    if (budget_ms == 0 || is_queued || !probing_tests_pass(&probing))
        return;
    list_sources(&probing);
    for (enum probe_kind probe = 0; probe < PROBE_COUNT; probe++) {
        /* Mutants are made only of lines that are known to run. */
        if (wanted[probe] || (probe == PROBE_COVERAGE && wanted[PROBE_MUTANTS]))
            run_one(&probing, probe, budget_ms);
    }
    strlist_release(&probing.sources);
    strlist_release(&probing.edited);
    free(probing.covered);
}
