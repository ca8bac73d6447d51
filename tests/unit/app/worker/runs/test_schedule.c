#include "tests/unit/work_db.h"

#include "app/worker/runs/schedule.h"

static const struct origin origin = {1, 1, "acme/widgets", "guid"};
static const struct pull_key key = {1, 1};

static struct github_pull pull_at(char head)
{
    static char base_ref[] = "main";
    return (struct github_pull){
        .number = 1, .open = true, .base_ref = base_ref, .head_sha = {head}};
}

static void follow(struct github_pull pull, enum review_trigger trigger)
{
    assert_ok(schedule_follow(db, &origin, &pull, false, trigger, &err));
}

static void command(struct github_pull pull, bool full)
{
    const struct run_spec spec = {.full = full};
    char id[RUN_ID_SIZE];
    assert_ok(schedule_command(db, &origin, &pull, RUN_REVIEW, &spec, id, &err));
}

/* Ends the latest run as a worker would. `status` is that of its report. */
static void end_run(enum run_state state, const char *status)
{
    AUTO_RUN run = {0};
    assert_ok(runs_latest_review(db, 1, 1, "", &run, &err));
    run.state = state;
    if (status) {
        run.report = report_new();
        run.report->status = span_is(span_of(status), "failed")    ? REPORT_FAILED
                             : span_is(span_of(status), "partial") ? REPORT_PARTIAL
                                                                   : REPORT_COMPLETED;
    }
    assert_ok(runs_save(db, &run, &err) && db_exec(db, "DELETE FROM jobs", DB_NO_ARGS, &err));
}

/* The heads of all runs, oldest first, and of those that are to go ahead. */
static void expect(const char *all, const char *live)
{
    AUTO(db_rows) rows = NULL;
    assert_ok(
        db_query(db,
                 "SELECT head, (SELECT COUNT(*) FROM jobs WHERE run_id = runs.id AND stop = 0)"
                 " FROM runs ORDER BY serial",
                 DB_NO_ARGS, &rows, &err));
    AUTO_BUF all_heads = BUF_INIT(KIB);
    AUTO_BUF live_heads = BUF_INIT(KIB);
    while (db_next(rows)) {
        buf_add_str(&all_heads, db_column_str(rows, 0));
        for (int64_t i = 0; i < db_column_int(rows, 1); i++)
            buf_add_str(&live_heads, db_column_str(rows, 0));
    }
    assert_string_equal(buf_str(&all_heads), all);
    assert_string_equal(buf_str(&live_heads), live);
}

TEST(only_the_latest_head_goes_ahead)
{
    follow(pull_at('a'), TRIGGER_EVENT);
    follow(pull_at('a'), TRIGGER_REDELIVERY);
    expect("a", "a");
    follow(pull_at('b'), TRIGGER_EVENT);
    expect("ab", "b");
    follow(pull_at('a'), TRIGGER_EVENT);
    expect("aba", "a");

    end_run(RUN_COMPLETED, "completed");
    struct github_pull retargeted = pull_at('a');
    retargeted.base_ref = (char[]){"next"};
    follow(retargeted, TRIGGER_EVENT);
    expect("abaa", "a");
}

TEST(each_ending_needs_its_own_reason_to_run_again)
{
    static const struct {
        enum run_state state;
        int least_trigger;
    } endings[] = {
        {RUN_SUPERSEDED, TRIGGER_EVENT},
        {RUN_FAILED, TRIGGER_REDELIVERY},
        {RUN_SKIPPED, TRIGGER_REDELIVERY},
        {RUN_CANCELLED, TRIGGER_RESUME},
        {RUN_COMPLETED, 99},
        {RUN_PARTIAL, 99},
    };
    follow(pull_at('a'), TRIGGER_EVENT);
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        for (int trigger = TRIGGER_EVENT; trigger <= TRIGGER_RESUME; trigger++) {
            end_run(endings[i].state, NULL);
            follow(pull_at('a'), (enum review_trigger)trigger);
            assert_int_equal(number_from("SELECT COUNT(*) FROM jobs"),
                             trigger >= endings[i].least_trigger);
        }
    }
}

TEST(a_report_that_exists_is_published_and_not_made_again)
{
    follow(pull_at('a'), TRIGGER_EVENT);
    end_run(RUN_FAILED, "completed");
    follow(pull_at('a'), TRIGGER_REDELIVERY);
    expect("a", "a");
    end_run(RUN_FAILED, "partial");
    command(pull_at('a'), false);
    expect("a", "a");
    end_run(RUN_FAILED, "completed");
    command(pull_at('a'), true);
    expect("aa", "a");
    end_run(RUN_FAILED, "failed");
    follow(pull_at('a'), TRIGGER_REDELIVERY);
    expect("aaa", "a");
}

TEST(a_failure_shown_on_an_old_head_leaves_the_present_one_alone)
{
    follow(pull_at('b'), TRIGGER_EVENT);
    assert_ok(schedule_failed_review(db, &origin, 1, "a", "GitHub answered 502", &err));
    follow(pull_at('b'), TRIGGER_EVENT);
    expect("ba", "ba");
    end_run(RUN_COMPLETED, "completed");
    follow(pull_at('b'), TRIGGER_REDELIVERY);
    expect("ba", "");

    /* On the present head, the next event makes up for it. */
    assert_ok(schedule_failed_review(db, &origin, 1, "c", "GitHub answered 502", &err));
    follow(pull_at('c'), TRIGGER_EVENT);
    expect("bacc", "c");

    /* Its job does not make a cancelled review look alive. */
    assert_ok(schedule_cancel(db, key, &err));
    assert_ok(schedule_failed_review(db, &origin, 1, "d", "GitHub answered 502", &err));
    follow(pull_at('c'), TRIGGER_RESUME);
    expect("baccdc", "c");
}

TEST(a_draft_that_becomes_ready_is_not_lost)
{
    struct github_pull draft = pull_at('a');
    draft.draft = true;
    follow(draft, TRIGGER_EVENT);
    follow(pull_at('a'), TRIGGER_EVENT);
    expect("aa", "a");

    /* Once policy has let it through, it goes on. */
    assert_ok(db_exec(db, "UPDATE runs SET started_ms = 1", DB_NO_ARGS, &err));
    follow(draft, TRIGGER_EVENT);
    expect("aa", "a");
}

TEST(closing_cancels_and_reopening_at_once_reviews)
{
    struct github_pull closed = pull_at('a');
    closed.open = false;
    follow(pull_at('a'), TRIGGER_EVENT);
    follow(closed, TRIGGER_EVENT);
    follow(pull_at('a'), TRIGGER_EVENT);
    expect("a", "");
    follow(pull_at('a'), TRIGGER_RESUME);
    expect("aa", "a");
}

TEST(a_push_while_paused_stops_the_old_review_and_starts_none)
{
    follow(pull_at('a'), TRIGGER_EVENT);
    struct github_pull pushed = pull_at('b');
    assert_ok(schedule_follow(db, &origin, &pushed, true, TRIGGER_REDELIVERY, &err));
    /* The new head is on record, so that it can take no other pull request's pass. */
    expect("ab", "");
}

TEST(a_command_is_not_doubled_and_approves_one_commit)
{
    command(pull_at('a'), false);
    command(pull_at('a'), false);
    follow(pull_at('a'), TRIGGER_REDELIVERY);
    expect("a", "a");
    follow(pull_at('b'), TRIGGER_EVENT);
    AUTO_RUN run = {0};
    assert_ok(runs_latest_review(db, 1, 1, "", &run, &err));
    assert_false(run.spec.commanded);
}

TEST(a_transfer_moves_a_waiting_review_to_the_new_installation)
{
    follow(pull_at('a'), TRIGGER_EVENT);
    struct origin moved = {2, 1, "other/widgets", "guid"};
    struct github_pull pull = pull_at('a');
    assert_ok(schedule_follow(db, &moved, &pull, false, TRIGGER_EVENT, &err));
    assert_int_equal(number_from("SELECT installation_id FROM jobs WHERE stop = 0"), 2);
}

TEST(a_head_keeps_the_time_at_which_it_was_first_seen)
{
    struct pull_state pull = {0};
    assert_ok(pulls_lock(db, key, 1, "a", 10, &pull, &err));
    assert_ok(pulls_lock(db, key, 1, "a", 20, &pull, &err));
    assert_int_equal(pull.head_ms, 10);
    assert_ok(pulls_lock(db, key, 1, "b", 30, &pull, &err));
    assert_int_equal(pull.head_ms, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DB_TEST(only_the_latest_head_goes_ahead),
        DB_TEST(each_ending_needs_its_own_reason_to_run_again),
        DB_TEST(a_report_that_exists_is_published_and_not_made_again),
        DB_TEST(a_failure_shown_on_an_old_head_leaves_the_present_one_alone),
        DB_TEST(a_draft_that_becomes_ready_is_not_lost),
        DB_TEST(closing_cancels_and_reopening_at_once_reviews),
        DB_TEST(a_push_while_paused_stops_the_old_review_and_starts_none),
        DB_TEST(a_command_is_not_doubled_and_approves_one_commit),
        DB_TEST(a_transfer_moves_a_waiting_review_to_the_new_installation),
        DB_TEST(a_head_keeps_the_time_at_which_it_was_first_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
