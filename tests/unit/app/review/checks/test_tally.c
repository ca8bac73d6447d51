#include "app/review/checks/tally.h"
#include "tests/unit/unit.h"

static struct trial passing(int64_t duration_ms)
{
    return (struct trial){.ending = END_PASSED, .duration_ms = duration_ms, .output = xstrdup("")};
}

/* A mutant that ran out of base's time would count as noticed. */
TEST(an_early_run_plans_repeats_by_base_but_limits_by_its_own_time)
{
    AUTO_TALLY head = {0};
    AUTO_TRIAL early = passing(45 * SECOND_MS);
    tally_add_early(&head, &early, 2 * SECOND_MS);
    assert_int_equal(head.longest_ms, 2 * SECOND_MS);
    assert_int_equal(head.spent_ms, 2 * SECOND_MS);
    assert_int_equal(tally_most_ms(&head), 45 * SECOND_MS);

    AUTO_TRIAL repeat = passing(50 * SECOND_MS);
    tally_add(&head, &repeat);
    assert_int_equal(tally_most_ms(&head), 50 * SECOND_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_early_run_plans_repeats_by_base_but_limits_by_its_own_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
