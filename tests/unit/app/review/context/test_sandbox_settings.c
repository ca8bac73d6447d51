#include "app/review/context/sandbox_settings.h"
#include "tests/unit/unit.h"

static struct sandbox_options enlarge(const char *largest_memory, struct vm_size wanted,
                                      struct strlist *advice)
{
    AUTO_JSON given = json_pack("{ss ss*}", "SANDBOX_LARGEST_CPUS", "4", "SANDBOX_LARGEST_MEMORY",
                                largest_memory);
    AUTO(settings) settings = settings_import(given);
    struct sandbox_options options = {
        .cpus = 2, .memory_bytes = 2 * GIB, .disk_bytes = 20 * GIB, .max_vms = 10};
    sandbox_settings_enlarge(settings, wanted, &options, advice);
    return options;
}

TEST(a_larger_vm_takes_more_of_the_hosts_slots)
{
    AUTO_STRLIST advice = {0};
    struct sandbox_options usual = enlarge(NULL, (struct vm_size){.memory_bytes = GIB}, &advice);
    assert_true(usual.cpus == 2 && usual.memory_bytes == 2 * GIB && usual.extra_slots == 0);
    struct sandbox_options large = enlarge(NULL, (struct vm_size){4, 3 * GIB, 40 * GIB}, &advice);
    assert_true(large.cpus == 4 && large.memory_bytes == 3 * GIB && large.disk_bytes == 40 * GIB);
    assert_int_equal(large.extra_slots, 1);
    assert_int_equal(advice.len, 0);
}

TEST(past_a_limit_it_gets_the_limit_and_the_setting_is_named)
{
    AUTO_STRLIST advice = {0};
    struct sandbox_options most = enlarge(NULL, (struct vm_size){64, 64 * GIB, 99 * GIB}, &advice);
    assert_true(most.cpus == 4 && most.memory_bytes == 6 * GIB && most.disk_bytes == 40 * GIB);
    assert_int_equal(advice.len, 3);
    assert_true(span_contains(span_of(advice.items[1]), "6G that GLOVEBOX_SANDBOX_LARGEST_MEMORY"));
}

TEST(a_review_of_the_largest_vms_still_fits_on_an_idle_host)
{
    AUTO_STRLIST advice = {0};
    struct sandbox_options most =
        enlarge("32G", (struct vm_size){.memory_bytes = 32 * GIB}, &advice);
    assert_int_equal(most.memory_bytes, 32 * GIB);
    assert_true(3 * (1 + most.extra_slots) <= most.max_vms);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_larger_vm_takes_more_of_the_hosts_slots),
        cmocka_unit_test(past_a_limit_it_gets_the_limit_and_the_setting_is_named),
        cmocka_unit_test(a_review_of_the_largest_vms_still_fits_on_an_idle_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
