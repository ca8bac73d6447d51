#include "app/store/work/totals.h"

#include "app/store/work/column.h"

/* Few enough that their reports fit in memory together. */
#define BATCH 50

/* A review's process names its own cost, and no sum of those may overflow. */
#define COST_MAX_USD 1e6

#define GREATER(column)                                                                 \
    column " = CASE WHEN excluded." column " > totals." column " THEN excluded." column \
           " ELSE totals." column " END"

static struct run_totals totals_of(const struct run *run)
{
    struct run_totals totals = {.ended_ms = run->finished_ms, .micro_usd = -1};
    const struct report *report = run->report;
    if (report == NULL)
        return totals;
    double usd = report->usage.cost_usd;
    if (report->usage.has_cost && usd >= 0 && usd < COST_MAX_USD)
        totals.micro_usd = (int64_t)(usd * 1e6);

    if (run->state != RUN_COMPLETED && run->state != RUN_PARTIAL)
        return totals;
    totals.broke = report_count_checks(report, VERDICT_BROKEN) > 0;
    totals.findings.fixed = (int64_t)report->fixed.len;
    for (size_t i = 0; i < report->finding_count; i++)
        totals.findings.posted += !report->findings[i].repeated;
    return totals;
}

/* A report that is published again has lost the findings that were dismissed since. */
bool totals_note_end(struct db *db, const struct run *run, struct error *err)
{
    struct run_totals totals = totals_of(run);
    return db_exec(
        db,
        "INSERT INTO totals (run_id, ended_ms, micro_usd, broke, posted, fixed)"
        " SELECT id, {now}, $2, $3, $4, $5 FROM runs WHERE id = $1"
        " ON CONFLICT (run_id) DO UPDATE SET"
        " ended_ms = COALESCE(NULLIF(totals.ended_ms, 0), excluded.ended_ms),"
        " " GREATER("micro_usd") ", " GREATER("broke") ", " GREATER("posted") ", " GREATER("fixed"),
        DB_ARGS(db_str(run->id), db_int(totals.micro_usd), db_int(totals.broke),
                db_int(totals.findings.posted), db_int(totals.findings.fixed)),
        err);
}

bool totals_add_dismissal(struct db *db, const char *run_id, struct error *err)
{
    return db_exec(db,
                   "INSERT INTO totals (run_id, dismissed) SELECT id, 1 FROM runs WHERE id = $1"
                   " ON CONFLICT (run_id) DO UPDATE SET dismissed = totals.dismissed + 1",
                   DB_ARGS(db_str(run_id)), err);
}

static struct finding_counts read_counts(const struct db_rows *rows, size_t first)
{
    return (struct finding_counts){.posted = db_column_int(rows, first),
                                   .fixed = db_column_int(rows, first + 1),
                                   .dismissed = db_column_int(rows, first + 2)};
}

bool totals_count_findings(struct db *db, struct finding_counts *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  "SELECT CAST(SUM(posted) AS BIGINT), CAST(SUM(fixed) AS BIGINT),"
                  " CAST(SUM(dismissed) AS BIGINT) FROM totals",
                  DB_NO_ARGS, &rows, err))
        return false;
    *out = db_next(rows) ? read_counts(rows, 0) : (struct finding_counts){0};
    return true;
}

/* The order is that of the query in totals_each(). */
enum {
    COLUMN_SERIAL,
    COLUMN_KIND,
    COLUMN_STATE,
    COLUMN_REPOSITORY_ID,
    COLUMN_REPOSITORY,
    COLUMN_CREATED,
    COLUMN_STARTED,
    COLUMN_FINISHED,
    COLUMN_INPUT,
    COLUMN_OUTPUT,
    COLUMN_SPEC,
    COLUMN_ENDED,
    COLUMN_COST,
    COLUMN_BROKE,
    COLUMN_POSTED,
    COLUMN_FIXED,
    COLUMN_DISMISSED,
    COLUMN_REPORT,
};

/* Release 0.1.0 kept no totals, so those of its runs come from their reports. */
static struct run_totals read_totals(const struct db_rows *rows, struct run *run)
{
    struct run_totals totals = {.ended_ms = db_column_int(rows, COLUMN_ENDED),
                                .micro_usd = db_column_int(rows, COLUMN_COST),
                                .broke = db_column_int(rows, COLUMN_BROKE),
                                .findings = read_counts(rows, COLUMN_POSTED)};
    if (totals.ended_ms != 0)
        return totals;

    struct error damage = {0};
    AUTO(report) report = xcalloc(1, sizeof *report);
    if (column_decode(rows, COLUMN_REPORT, &report_shape, report, &damage))
        run->report = report;
    totals = totals_of(run);
    totals.findings.dismissed = db_column_int(rows, COLUMN_DISMISSED);
    run->report = NULL;
    return totals;
}

static void visit_row(const struct db_rows *rows, totals_visit_fn *visit, void *context)
{
    AUTO_RUN run = {
        .kind = run_kind_named(db_column_str(rows, COLUMN_KIND)),
        .state = run_state_named(db_column_str(rows, COLUMN_STATE)),
        .repository_id = db_column_int(rows, COLUMN_REPOSITORY_ID),
        .repository = span_dup(db_column_span(rows, COLUMN_REPOSITORY)),
        .created_ms = db_column_int(rows, COLUMN_CREATED),
        .started_ms = db_column_int(rows, COLUMN_STARTED),
        .finished_ms = db_column_int(rows, COLUMN_FINISHED),
        .input_tokens = db_column_int(rows, COLUMN_INPUT),
        .output_tokens = db_column_int(rows, COLUMN_OUTPUT),
    };
    struct error damage = {0};
    if (!column_decode(rows, COLUMN_SPEC, &run_spec_shape, &run.spec, &damage))
        run.spec.comebacks = 0;
    struct run_totals totals = read_totals(rows, &run);
    visit(context, &run, &totals);
}

bool totals_each(struct db *db, totals_visit_fn *visit, void *context, struct error *err)
{
    for (int64_t after = 0;;) {
        AUTO(db_rows) rows = NULL;
        if (!db_query(db,
                      "SELECT serial, kind, state, repository_id, repository, created_ms,"
                      " started_ms, finished_ms, input_tokens, output_tokens, orders,"
                      " ended_ms, micro_usd, broke, posted, fixed, dismissed,"
                      " CASE WHEN COALESCE(ended_ms, 0) = 0 THEN report END"
                      " FROM runs LEFT JOIN totals ON run_id = id"
                      " WHERE serial > $1 ORDER BY serial LIMIT $2",
                      DB_ARGS(db_int(after), db_int(BATCH)), &rows, err))
            return false;
        while (db_next(rows)) {
            after = db_column_int(rows, COLUMN_SERIAL);
            visit_row(rows, visit, context);
        }
        if (db_rows_count(rows) < BATCH)
            return true;
    }
}
