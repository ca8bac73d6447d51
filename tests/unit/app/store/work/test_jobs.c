#include "tests/unit/work_db.h"

#include <stdatomic.h>

#include "app/store/work/jobs.h"
#include "app/store/work/pulls.h"
#include "app/store/work/retention.h"
#include "app/store/work/spend.h"
#include "base/thread.h"

#define LONG_MS HOUR_MS

/* The name is the job's delivery, and its lane unless the spec has one. */
static void add(const char *name, struct job_spec spec)
{
    spec.delivery = name;
    spec.lane = spec.lane ? spec.lane : name;
    assert_ok(jobs_add(db, &spec, &err));
}

static struct job claim(enum job_queue queue, int64_t lease_ms)
{
    struct job job = {0};
    assert_ok(jobs_claim(db, queue, lease_ms, &job, &err));
    return job;
}

/* Claims and finishes up to `count` jobs, whose names must make up `expected`. */
static void expect_served(size_t count, const char *expected)
{
    AUTO_BUF names = BUF_INIT(KIB);
    for (size_t i = 0; i < count; i++) {
        AUTO_JOB job = claim(JOB_QUICK, LONG_MS);
        if (!job.id)
            break;
        buf_addf(&names, "%s%s", i ? " " : "", job.delivery);
        assert_ok(jobs_finish(db, &job, &err));
    }
    assert_string_equal(buf_str(&names), expected);
}

TEST(repositories_take_turns_and_bots_come_last)
{
    add("bot", (struct job_spec){.repository_id = 3, .yields = true});
    static const char *const busy[] = {"a1", "a2", "a3", "a4", "a5", "a6"};
    for (size_t i = 0; i < ARRAY_LEN(busy); i++)
        add(busy[i], (struct job_spec){.repository_id = 1});
    expect_served(3, "a1 a2 a3");

    /* The newcomer neither waits for the backlog, nor is owed the turns that it missed. */
    add("b1", (struct job_spec){.repository_id = 2});
    add("b2", (struct job_spec){.repository_id = 2});
    expect_served(99, "a4 b1 a5 b2 a6 bot");
}

TEST(authors_take_turns_and_a_stranger_runs_one_review_at_a_time)
{
    static const char *const flood[] = {"s1", "s2", "s3", "s4", "s5", "s6"};
    for (size_t i = 0; i < ARRAY_LEN(flood); i++)
        add(flood[i], (struct job_spec){.queue = JOB_REVIEW, .author = "sam", .alone = true});
    AUTO_JOB hanging = claim(JOB_REVIEW, LONG_MS);
    AUTO_JOB none = claim(JOB_REVIEW, LONG_MS);
    assert_int_equal(none.id, 0);

    add("maya", (struct job_spec){0});
    AUTO_JOB announced = claim(JOB_QUICK, LONG_MS);
    struct job_spec place = {.queue = JOB_REVIEW, .author = "maya"};
    assert_ok(jobs_line_up(db, &announced, &place, &err) && jobs_finish(db, &hanging, &err));
    AUTO_JOB next = claim(JOB_REVIEW, LONG_MS);
    AUTO_JOB after = claim(JOB_REVIEW, LONG_MS);
    assert_string_equal(next.delivery, "maya");
    assert_int_equal(next.attempts, 1);
    assert_string_equal(after.delivery, "s2");
}

TEST(a_job_that_is_stopped_as_it_lines_up_stays_quick)
{
    add("job", (struct job_spec){0});
    AUTO_JOB job = claim(JOB_QUICK, LONG_MS);
    struct job_spec place = {.queue = JOB_REVIEW, .delay_ms = LONG_MS};
    assert_ok(jobs_stop(db, "job", JOB_CANCELLED, &err) && jobs_line_up(db, &job, &place, &err));
    expect_served(99, "job");
}

TEST(a_lane_runs_one_job_at_a_time_in_order)
{
    add("first", (struct job_spec){.lane = "x", .payload = span_bytes("a\0b", 3)});
    add("second", (struct job_spec){.lane = "x"});
    add("other", (struct job_spec){.lane = "y"});
    add("later", (struct job_spec){.delay_ms = LONG_MS});
    AUTO_JOB first = claim(JOB_QUICK, LONG_MS);
    assert_memory_equal(first.payload.data, "a\0b", 4);
    expect_served(99, "other");

    assert_ok(jobs_postpone(db, &first, 0, true, &err));
    expect_served(99, "first second");
}

TEST(a_lost_lease_can_change_nothing)
{
    add("job", (struct job_spec){0});
    AUTO_JOB old = claim(JOB_QUICK, 0);
    AUTO_JOB new = claim(JOB_QUICK, 0);
    assert_true(old.id == new.id &&new.attempts == 2);

    enum job_stop stop = JOB_GO_ON;
    assert_fails(jobs_check(db, &old, &stop, &err), ERR_CLOSED, "no longer holds");
    assert_fails(jobs_hold(db, &old, LONG_MS, &stop, &err), ERR_CLOSED, "no longer holds");
    assert_fails(jobs_turn_quick(db, &old, &err), ERR_CLOSED, "no longer holds");
    assert_fails(jobs_postpone(db, &old, 0, true, &err), ERR_CLOSED, "no longer holds");
    assert_fails(jobs_finish(db, &old, &err), ERR_CLOSED, "no longer holds");

    /* A lease that has run out is still good while nobody else has come for the job. */
    assert_ok(jobs_hold(db, &new, LONG_MS, &stop, &err));
    expect_served(99, "");
    assert_ok(jobs_expire_leases(db, &err));
    expect_served(99, "job");
}

TEST(a_restart_lets_a_write_in_flight_land_before_it_is_looked_for)
{
    add("publishing", (struct job_spec){.queue = JOB_REVIEW, .run_id = "a"});
    add("reviewing", (struct job_spec){.queue = JOB_REVIEW, .run_id = "b"});
    AUTO_JOB publishing = claim(JOB_REVIEW, LONG_MS);
    AUTO_JOB reviewing = claim(JOB_REVIEW, LONG_MS);
    assert_ok(jobs_turn_quick(db, &publishing, &err) && jobs_expire_leases(db, &err));
    expect_served(99, "");
    AUTO_JOB again = claim(JOB_REVIEW, LONG_MS);
    assert_int_equal(again.id, reviewing.id);
}

TEST(only_failures_use_up_attempts)
{
    add("job", (struct job_spec){0});
    static const int64_t attempts[] = {1, 1, 2, 2};
    for (size_t i = 0; i < ARRAY_LEN(attempts); i++) {
        AUTO_JOB job = claim(JOB_QUICK, LONG_MS);
        assert_int_equal(job.attempts, attempts[i]);
        assert_ok(jobs_postpone(db, &job, 0, i == 1, &err));
    }
}

TEST(a_stopped_job_needs_no_review_slot_and_no_wait)
{
    add("running", (struct job_spec){.queue = JOB_REVIEW, .lane = "x", .run_id = "a"});
    add("delayed", (struct job_spec){.queue = JOB_REVIEW, .lane = "x", .delay_ms = LONG_MS});
    AUTO_JOB running = claim(JOB_REVIEW, LONG_MS);
    assert_ok(jobs_stop(db, "x", JOB_SUPERSEDED, &err));

    enum job_stop stop = JOB_GO_ON;
    bool wanted = true;
    assert_ok(jobs_check(db, &running, &stop, &err) && jobs_is_wanted(db, "x", "a", &wanted, &err));
    assert_true(stop == JOB_SUPERSEDED && !wanted);
    expect_served(99, "");
    assert_ok(jobs_finish(db, &running, &err));
    expect_served(99, "delayed");
}

TEST(a_suspension_parks_the_runs_of_one_installation)
{
    add("theirs", (struct job_spec){.installation_id = 1, .run_id = "a"});
    add("others", (struct job_spec){.installation_id = 2, .run_id = "b"});
    AUTO_JOB held = claim(JOB_QUICK, LONG_MS);
    assert_ok(jobs_suspend(db, 1, LONG_MS, &err));
    assert_fails(jobs_finish(db, &held, &err), ERR_CLOSED, "no longer holds");
    expect_served(99, "others");
    assert_ok(jobs_unsuspend(db, 1, &err));
    expect_served(99, "theirs");
}

#define RACE_JOBS 120
#define RACE_LANES 6

struct race {
    atomic_int in_lane[RACE_LANES];
    atomic_int served;
    atomic_bool broken;
};

static void race_for_jobs(void *context, __attribute__((unused)) size_t index)
{
    struct race *race = context;
    struct error error = {0};
    AUTO(db) own = NULL;
    if (db_is_postgres(db) && !db_open(db_settings, &work_schema, DB_WRITE, &own, &error))
        race->broken = true;
    while (race->served < RACE_JOBS && !race->broken) {
        AUTO_JOB job = {0};
        if (!jobs_claim(own ? own : db, JOB_QUICK, LONG_MS, &job, &error))
            race->broken = true;
        if (!job.id)
            continue;
        atomic_int *lane = &race->in_lane[job.delivery[0] - '0'];
        bool alone = ++*lane == 1;
        deadline_sleep(deadline_in(1));
        --*lane;
        race->served++;
        if (!alone || !jobs_finish(own ? own : db, &job, &error))
            race->broken = true;
    }
}

TEST(racing_workers_share_no_job_and_no_lane)
{
    for (int i = 0; i < RACE_JOBS; i++)
        add((char[]){(char)('0' + i % RACE_LANES), 0}, (struct job_spec){0});
    struct race race = {0};
    thread_for_each(4, 4, race_for_jobs, &race);
    assert_false(race.broken);
    assert_int_equal(race.served, RACE_JOBS);
    assert_int_equal(number_from("SELECT COUNT(*) FROM jobs"), 0);
}

struct overtaker {
    struct db *db;
    pthread_t thread;
    struct job claimed;
    bool worked;
};

static const struct job_spec in_one_lane = {.lane = "x", .delivery = ""};

static bool add_in_one_lane(struct db *own, __attribute__((unused)) void *context,
                            struct error *error)
{
    return jobs_add(own, &in_one_lane, error);
}

static void *overtake(void *context)
{
    struct overtaker *o = context;
    struct error error = {0};
    o->worked = db_transaction(o->db, add_in_one_lane, NULL, &error) &&
                jobs_claim(o->db, JOB_QUICK, LONG_MS, &o->claimed, &error);
    return NULL;
}

static bool add_and_dawdle(struct db *own, void *context, struct error *error)
{
    struct overtaker *o = context;
    bool started =
        jobs_add(own, &in_one_lane, error) && thread_start(overtake, o, &o->thread, error);
    deadline_sleep(deadline_in(300));
    return started;
}

TEST(a_job_that_commits_late_does_not_run_beside_its_lanes_next)
{
    AUTO(db) second = NULL;
    if (db_is_postgres(db))
        assert_ok(db_open(db_settings, &work_schema, DB_WRITE, &second, &err));
    struct overtaker o = {.db = second ? second : db};
    assert_ok(db_transaction(db, add_and_dawdle, &o, &err));
    pthread_join(o.thread, NULL);
    assert_true(o.worked && o.claimed.id);
    job_release(&o.claimed);
    expect_served(99, "");
    assert_int_equal(number_from("SELECT COUNT(*) FROM jobs"), 2);
}

static struct run add_run(int64_t installation_id, int64_t repository_id, enum run_state state)
{
    struct run run = {
        .state = state,
        .installation_id = installation_id,
        .repository_id = repository_id,
        .repository = xstrdup("acme/widgets"),
        .head = xstrdup("abc"),
        .delivery = xstrdup("guid"),
        .report = report_new(),
    };
    run.report->answer = codec_text(span_bytes("a\0b", 3));
    struct pull_state pull = {0};
    assert_ok(runs_add(db, &run, &err) && runs_save(db, &run, &err));
    assert_ok(pulls_lock(db, (struct pull_key){repository_id, 1}, installation_id, "abc", 0, &pull,
                         &err));
    return run;
}

TEST(runs_are_found_listed_and_counted)
{
    AUTO_RUN first = add_run(1, 1, RUN_FAILED);
    AUTO_RUN second = add_run(1, 1, RUN_RUNNING);
    add("job", (struct job_spec){0});
    assert_ok(runs_add_tokens(db, first.id, 5, 1, &err) &&
              runs_add_tokens(db, first.id, 5, 1, &err));

    AUTO_RUN found = {0};
    first.id[10] = '\0';
    assert_ok(runs_get(db, first.id, &found, &err));
    assert_true(codec_equal(&report_shape, found.report, first.report) && found.finished_ms > 0);
    assert_fails(runs_get(db, "%", &found, &err), ERR_NOT_FOUND, "no such run");

    AUTO_RUN_LIST list = {0};
    assert_ok(runs_list(db, 1, &list, &err));
    assert_true(list.count == 1 && list.items[0].finished_ms == 0);
    assert_string_equal(list.items[0].id, second.id);

    struct run_counts counts = {0};
    assert_ok(runs_count(db, &counts, &err));
    assert_true(counts.by_state[RUN_FAILED] == 1 && counts.by_state[RUN_RUNNING] == 1);
    assert_true(counts.input_tokens == 10 && counts.jobs_waiting == 1 && counts.jobs_running == 0);
}

TEST(old_records_go_and_live_ones_stay)
{
    AUTO_RUN finished = add_run(1, 1, RUN_COMPLETED);
    AUTO_RUN running = add_run(1, 2, RUN_RUNNING);
    struct pull_key paused = {2, 1};
    assert_ok(pulls_set_paused(db, paused, true, &err) &&
              pulls_set_history(db, paused, &(struct history){0}, &err));
    bool more = true, known = false;
    assert_ok(retention_prune(db, LONG_MS, &more, &err));
    assert_int_equal(number_from("SELECT COUNT(*) FROM runs"), 2);

    assert_ok(retention_prune(db, 0, &more, &err) && retention_knows(db, 1, &known, &err));
    assert_true(!more && !known);
    assert_int_equal(number_from("SELECT repository_id FROM runs"), 2);
    assert_int_equal(number_from("SELECT COUNT(*) FROM pulls"), 1);
    assert_int_equal(number_from("SELECT COUNT(earlier) FROM pulls"), 0);
}

TEST(a_history_that_cannot_be_decoded_counts_as_none)
{
    AUTO_RUN run = add_run(1, 1, RUN_COMPLETED);
    assert_ok(db_exec(db, "UPDATE pulls SET earlier = '{\"findings\": 7}'", DB_NO_ARGS, &err));
    assert_int_equal(number_from("SELECT COUNT(earlier) FROM pulls"), 1);
    AUTO(history) history = NULL;
    assert_ok(pulls_get_history(db, (struct pull_key){1, 1}, &history, &err));
    assert_null(history);
}

TEST(a_transferred_repository_keeps_what_is_its_new_owners)
{
    AUTO_RUN before = add_run(1, 7, RUN_COMPLETED);
    AUTO_RUN after = add_run(2, 7, RUN_COMPLETED);
    AUTO_RUN sibling = add_run(1, 8, RUN_COMPLETED);
    assert_ok(retention_forget(db, 1, 7, &err));
    assert_int_equal(number_from("SELECT COUNT(*) FROM runs"), 2);
    assert_ok(retention_forget(db, 1, 0, &err));
    assert_int_equal(number_from("SELECT MIN(installation_id) FROM runs"), 2);
    assert_int_equal(number_from("SELECT COUNT(*) FROM pulls"), 1);
}

TEST(spend_is_counted_by_repository_day_and_fork)
{
    assert_ok(spend_add(db, 1, false, 1000, &err) &&
              db_exec(db, "UPDATE spend SET day = day - 1", DB_NO_ARGS, &err));
    assert_ok(spend_add(db, 1, false, 1, &err) && spend_add(db, 1, false, 2, &err) &&
              spend_add(db, 1, true, 40, &err) && spend_add(db, 2, false, 500, &err));
    int64_t own = 0, forks = 0;
    assert_ok(spend_today(db, 1, false, &own, &err) && spend_today(db, 1, true, &forks, &err));
    assert_true(own == 3 && forks == 40);
    int64_t sam = 0, ada = 0;
    assert_ok(spend_add_by(db, 1, "sam", 30, &err) && spend_add_by(db, 1, "sam", 10, &err));
    assert_ok(spend_today_by(db, 1, "sam", &sam, &err) && spend_today_by(db, 1, "ada", &ada, &err));
    assert_true(sam == 40 && ada == 0);
    assert_ok(spend_prune(db, &err));
    assert_int_equal(number_from("SELECT COUNT(*) FROM spend"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DB_TEST(repositories_take_turns_and_bots_come_last),
        DB_TEST(authors_take_turns_and_a_stranger_runs_one_review_at_a_time),
        DB_TEST(a_job_that_is_stopped_as_it_lines_up_stays_quick),
        DB_TEST(a_lane_runs_one_job_at_a_time_in_order),
        DB_TEST(a_lost_lease_can_change_nothing),
        DB_TEST(a_restart_lets_a_write_in_flight_land_before_it_is_looked_for),
        DB_TEST(only_failures_use_up_attempts),
        DB_TEST(a_stopped_job_needs_no_review_slot_and_no_wait),
        DB_TEST(a_suspension_parks_the_runs_of_one_installation),
        DB_TEST(racing_workers_share_no_job_and_no_lane),
        DB_TEST(a_job_that_commits_late_does_not_run_beside_its_lanes_next),
        DB_TEST(runs_are_found_listed_and_counted),
        DB_TEST(old_records_go_and_live_ones_stay),
        DB_TEST(a_history_that_cannot_be_decoded_counts_as_none),
        DB_TEST(a_transferred_repository_keeps_what_is_its_new_owners),
        DB_TEST(spend_is_counted_by_repository_day_and_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
