#include "app/store/work/schema.h"

/* Large columns come last, so that SQLite can scan a table without reading them. */
static const char *const migrations[] = {
    "CREATE TABLE jobs ("
    "  id {id},"
    "  queue BIGINT NOT NULL,"
    "  priority BIGINT NOT NULL,"
    "  turn BIGINT NOT NULL,"
    "  lane TEXT NOT NULL,"
    "  installation_id BIGINT NOT NULL,"
    "  repository_id BIGINT NOT NULL,"
    "  created_ms BIGINT NOT NULL,"
    "  ready_ms BIGINT NOT NULL," /* the end of a delay, or of the lease */
    "  lease TEXT,"
    "  attempts BIGINT NOT NULL DEFAULT 0,"
    "  stop BIGINT NOT NULL DEFAULT 0,"
    "  delivery TEXT NOT NULL,"
    "  redelivered BIGINT NOT NULL,"
    "  run_id TEXT,"
    "  event TEXT,"
    "  payload {bytes});"
    "CREATE INDEX jobs_in_order ON jobs (queue, priority, turn, id);"
    "CREATE INDEX jobs_by_lane ON jobs (lane, id);"
    "CREATE INDEX jobs_by_repository ON jobs (repository_id, queue, priority, turn);"

    "CREATE TABLE runs ("
    "  serial {id},"
    "  id TEXT NOT NULL UNIQUE,"
    "  kind TEXT NOT NULL,"
    "  state TEXT NOT NULL,"
    "  installation_id BIGINT NOT NULL,"
    "  repository_id BIGINT NOT NULL,"
    "  repository TEXT NOT NULL,"
    "  pull_number BIGINT NOT NULL,"
    "  head TEXT NOT NULL,"
    "  delivery TEXT NOT NULL,"
    "  created_ms BIGINT NOT NULL,"
    "  started_ms BIGINT NOT NULL DEFAULT 0,"
    "  finished_ms BIGINT NOT NULL DEFAULT 0,"
    "  input_tokens BIGINT NOT NULL DEFAULT 0,"
    "  output_tokens BIGINT NOT NULL DEFAULT 0,"
    "  error TEXT,"
    "  orders TEXT,"
    "  request TEXT,"
    "  report TEXT);"
    "CREATE INDEX runs_by_pull ON runs (repository_id, pull_number, serial);"
    "CREATE INDEX runs_by_end ON runs (finished_ms);"

    "CREATE TABLE pulls ("
    "  repository_id BIGINT NOT NULL,"
    "  number BIGINT NOT NULL,"
    "  installation_id BIGINT NOT NULL,"
    "  touched_ms BIGINT NOT NULL,"
    "  paused BIGINT NOT NULL DEFAULT 0,"
    "  head TEXT NOT NULL,"
    "  head_ms BIGINT NOT NULL,"
    "  earlier TEXT,"
    "  PRIMARY KEY (repository_id, number));"

    "CREATE TABLE commands ("
    "  key TEXT PRIMARY KEY,"
    "  obeyed_ms BIGINT NOT NULL,"
    "  run_id TEXT NOT NULL);"

    "CREATE TABLE spend ("
    "  repository_id BIGINT NOT NULL,"
    "  day BIGINT NOT NULL,"
    "  fork BIGINT NOT NULL,"
    "  tokens BIGINT NOT NULL,"
    "  PRIMARY KEY (repository_id, day, fork));",

    "ALTER TABLE jobs ADD COLUMN party TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD COLUMN alone BIGINT NOT NULL DEFAULT 0;"
    "CREATE INDEX jobs_by_party ON jobs (party, queue, priority, turn);"
    "CREATE INDEX jobs_leased ON jobs (queue, priority, turn) WHERE lease IS NOT NULL;"
    "ALTER TABLE runs ADD COLUMN check_id BIGINT NOT NULL DEFAULT 0;"
    "CREATE INDEX runs_by_commit ON runs (repository_id, head);"
    "ALTER TABLE pulls ADD COLUMN is_open_fork BIGINT NOT NULL DEFAULT 0;"

    "CREATE TABLE author_spend ("
    "  repository_id BIGINT NOT NULL,"
    "  day BIGINT NOT NULL,"
    "  author TEXT NOT NULL,"
    "  tokens BIGINT NOT NULL,"
    "  PRIMARY KEY (repository_id, day, author));"

    "CREATE TABLE catch_up (complete_until_ms BIGINT NOT NULL);"
    "INSERT INTO catch_up VALUES (0);",

    /* Not columns of runs, where they would come after the large ones. */
    "CREATE TABLE totals ("
    "  run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,"
    "  ended_ms BIGINT NOT NULL DEFAULT 0,"
    "  micro_usd BIGINT NOT NULL DEFAULT -1,"
    "  broke BIGINT NOT NULL DEFAULT 0,"
    "  posted BIGINT NOT NULL DEFAULT 0,"
    "  fixed BIGINT NOT NULL DEFAULT 0,"
    "  dismissed BIGINT NOT NULL DEFAULT 0);",
    NULL,
};

const struct db_schema work_schema = {
    .name = "work", .migrations = migrations, .oldest_readable = 1};
