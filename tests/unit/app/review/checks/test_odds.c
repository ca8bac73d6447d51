#include <math.h>

#include "app/review/checks/odds.h"
#include "tests/unit/unit.h"

static double binomial(unsigned runs, unsigned bad, double p)
{
    double ways = 1;
    for (unsigned i = 1; i <= bad; i++)
        ways = ways * (runs - i + 1) / i;
    return ways * pow(p, bad) * pow(1 - p, runs - bad);
}

/* The exact chance of blame from here on, if time allows `most` runs on each side. */
static double chance_of_blame(struct odds odds, double on_head, double on_base, unsigned most)
{
    unsigned runs = MAX_OF(odds_runs_needed(odds), MIN_OF(odds_runs_wanted(odds), most));
    if (runs <= odds.head_runs)
        return odds_lay_blame(odds);
    unsigned more = runs - odds.head_runs;
    double chance = 0;
    for (unsigned h = 0; h <= more; h++) {
        for (unsigned b = 0; b <= more; b++) {
            struct odds next = {odds.head_bad + h, runs, odds.base_bad + b, runs};
            double weight = binomial(more, h, on_head) * binomial(more, b, on_base);
            chance += weight == 0 ? 0 : weight * chance_of_blame(next, on_head, on_base, most);
        }
    }
    return chance;
}

/* A first run that passes ends it. After one that fails, both sides get their four. */
static double from_the_start(double on_head, double on_base, unsigned most)
{
    double chance = 0;
    for (unsigned h = 1; h <= ODDS_LEAST_RUNS; h++) {
        for (unsigned b = 0; b <= ODDS_LEAST_RUNS; b++) {
            struct odds odds = {h, ODDS_LEAST_RUNS, b, ODDS_LEAST_RUNS};
            chance += on_head * binomial(ODDS_LEAST_RUNS - 1, h - 1, on_head) *
                      binomial(ODDS_LEAST_RUNS, b, on_base) *
                      chance_of_blame(odds, on_head, on_base, most);
        }
    }
    return chance;
}

TEST(a_check_that_is_as_flaky_on_base_is_blamed_under_one_time_in_200)
{
    static const unsigned times[] = {4, 6, 8, 10, 15, ODDS_MOST_RUNS};
    double worst = 0;
    for (size_t i = 0; i < ARRAY_LEN(times); i++) {
        for (int tenths = 1; tenths < 10; tenths++)
            worst = fmax(worst, from_the_start(tenths / 10.0, tenths / 10.0, times[i]));
    }
    assert_in_range(lround(worst * 10000), 39, 49);
}

/* These are the figures of docs/using/evidence.md. */
TEST(new_flakiness_is_blamed_as_often_as_the_docs_say)
{
    assert_int_equal(lround(100 * from_the_start(0.9, 0, ODDS_MOST_RUNS)), 90);
    assert_int_equal(lround(100 * from_the_start(0.5, 0, ODDS_MOST_RUNS)), 46);
    assert_int_equal(lround(100 * from_the_start(0.25, 0, ODDS_MOST_RUNS)), 4);
    assert_int_equal(lround(100 * from_the_start(0.1, 0, ODDS_MOST_RUNS)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_check_that_is_as_flaky_on_base_is_blamed_under_one_time_in_200),
        cmocka_unit_test(new_flakiness_is_blamed_as_often_as_the_docs_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
