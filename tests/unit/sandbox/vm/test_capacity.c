/* Two `struct capacity` on one folder act as two processes do. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/thread.h"
#include "sandbox/vm/capacity.h"
#include "tests/unit/unit.h"

#define NOW deadline_in(0)
#define PATIENTLY deadline_in(5 * MINUTE_MS)

DEFINE_CLEANUP(capacity)

static char folder[] = "/tmp/glovebox-test-XXXXXX";

static struct capacity *join(struct sandbox_options options)
{
    struct error err = {0};
    struct capacity *capacity = NULL;
    options.memory_bytes = GIB;
    assert_ok(capacity_open(folder, &options, &capacity, &err));
    return capacity;
}

#define JOIN(...) join((struct sandbox_options){__VA_ARGS__})

TEST(a_reservation_is_all_or_nothing)
{
    struct error err = {0};
    struct capacity *first = JOIN(.max_vms = 5);
    AUTO(capacity) second = JOIN(.max_vms = 5);
    AUTO(capacity) third = JOIN(.max_vms = 5);
    assert_fails(capacity_reserve(first, 6, PATIENTLY, &err), ERR_INVALID, "at least 6");
    assert_ok(capacity_reserve(first, 3, NOW, &err));
    assert_fails(capacity_reserve(second, 3, NOW, &err), ERR_TIMEOUT, "MAX_VMS");
    assert_ok(capacity_reserve(third, 2, NOW, &err));
    capacity_free(first);
    assert_ok(capacity_reserve(second, 3, NOW, &err));
}

TEST(a_large_vm_counts_as_several)
{
    struct error err = {0};
    unsigned slot = 0;
    AUTO(capacity) large = JOIN(.max_vms = 8, .extra_slots = 1);
    AUTO(capacity) usual = JOIN(.max_vms = 8);
    assert_ok(capacity_reserve(large, 3, NOW, &err));
    assert_fails(capacity_reserve(usual, 3, NOW, &err), ERR_TIMEOUT, "MAX_VMS");
    assert_ok(capacity_reserve(usual, 1, NOW, &err));
    assert_ok(capacity_take(large, 0, NOW, &slot, &err));
    assert_fails(capacity_take(large, 0, NOW, &slot, &err), ERR_TIMEOUT, "MAX_VMS");
}

TEST(a_vm_takes_its_tier_or_a_spare_but_no_other_tier)
{
    struct error err = {0};
    unsigned own = 0, spare = 0, other = 0;
    AUTO(capacity) c = JOIN(.max_vms = 3);
    assert_ok(capacity_reserve(c, 2, NOW, &err));
    assert_ok(capacity_take(c, 0, NOW, &own, &err));
    assert_ok(capacity_take(c, 0, NOW, &spare, &err));
    assert_fails(capacity_take(c, 0, NOW, &other, &err), ERR_TIMEOUT, "MAX_VMS");
    assert_ok(capacity_take(c, 1, NOW, &other, &err));
    capacity_release(c, spare);
    assert_ok(capacity_take(c, 1, NOW, &spare, &err));
}

TEST(memory_and_snapshots_hold_back_new_work_but_never_a_tier)
{
    struct error err = {0};
    unsigned slot = 0;
    struct sandbox_options limits = {
        .max_vms = 99, .max_memory_bytes = 3 * GIB, .max_snapshot_bytes = GIB};
    AUTO(capacity) busy = join(limits);
    AUTO(capacity) next = join(limits);
    assert_ok(capacity_reserve(busy, 2, NOW, &err));
    assert_fails(capacity_reserve(next, 2, NOW, &err), ERR_TIMEOUT, "MAX_MEMORY");
    capacity_count_snapshot(busy, 1, 0);
    assert_fails(capacity_reserve(next, 1, NOW, &err), ERR_TIMEOUT, "MAX_MEMORY");
    capacity_count_snapshot(busy, -1, GIB);
    assert_fails(capacity_reserve(next, 1, NOW, &err), ERR_TIMEOUT, "MAX_SNAPSHOT_DISK");
    assert_ok(capacity_take(busy, 1, NOW, &slot, &err));
    capacity_count_snapshot(busy, 0, -(int64_t)GIB);
    assert_ok(capacity_reserve(next, 1, NOW, &err));
}

static void *reserve_three(void *capacity)
{
    struct error err = {0};
    return capacity_reserve(capacity, 3, PATIENTLY, &err) ? capacity : NULL;
}

TEST(spares_do_not_overtake_a_reservation_that_waits)
{
    struct error err = {0};
    struct capacity *running = JOIN(.max_vms = 4);
    AUTO(capacity) waiting = JOIN(.max_vms = 4);
    pthread_t thread;
    assert_ok(capacity_reserve(running, 2, NOW, &err));
    assert_ok(thread_start(reserve_three, waiting, &thread, &err));
    struct deadline by = PATIENTLY;
    for (unsigned slot; !deadline_passed(by) && capacity_take(running, 9, NOW, &slot, &err);) {
        capacity_release(running, slot);
        deadline_sleep(deadline_in(5));
    }
    assert_non_null(strstr(err.message, "earlier work"));
    capacity_free(running);
    void *reserved = NULL;
    pthread_join(thread, &reserved);
    assert_non_null(reserved);
}

struct crowd {
    _Atomic int running;
    _Atomic int faults;
};

/* Holds a VM of each tier while it waits for the next, as a review does. */
static void review(void *context, size_t index)
{
    (void)index;
    struct crowd *crowd = context;
    struct error err = {0};
    unsigned slots[3];
    AUTO(capacity) c = JOIN(.max_vms = 7);
    crowd->faults += !capacity_reserve(c, 3, PATIENTLY, &err);
    for (unsigned tier = 0; tier < 3; tier++) {
        crowd->faults += !capacity_take(c, tier, PATIENTLY, &slots[tier], &err);
        crowd->faults += ++crowd->running > 7;
        deadline_sleep(deadline_in(5));
    }
    crowd->running -= 3;
}

TEST(many_reviews_neither_deadlock_nor_pass_the_limit)
{
    struct crowd crowd = {0};
    thread_for_each(12, 12, review, &crowd);
    assert_int_equal(crowd.faults, 0);
}

TEST(the_claim_of_a_killed_process_is_void)
{
    struct error err = {0};
    pid_t child = fork();
    if (child == 0)
        raise(capacity_reserve(JOIN(.max_vms = 3), 3, NOW, &err) ? SIGSTOP : SIGKILL);
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    AUTO(capacity) c = JOIN(.max_vms = 3);
    bool reserved = capacity_reserve(c, 1, NOW, &err);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_false(reserved);
    assert_ok(capacity_reserve(c, 3, NOW, &err));
    AUTO_STRLIST files = {0};
    assert_ok(fs_list(folder, &files, &err));
    assert_int_equal(files.len, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reservation_is_all_or_nothing),
        cmocka_unit_test(a_large_vm_counts_as_several),
        cmocka_unit_test(a_vm_takes_its_tier_or_a_spare_but_no_other_tier),
        cmocka_unit_test(memory_and_snapshots_hold_back_new_work_but_never_a_tier),
        cmocka_unit_test(spares_do_not_overtake_a_reservation_that_waits),
        cmocka_unit_test(many_reviews_neither_deadlock_nor_pass_the_limit),
        cmocka_unit_test(the_claim_of_a_killed_process_is_void),
    };
    struct error err = {0};
    return mkdtemp(folder) == NULL || cmocka_run_group_tests(tests, NULL, NULL) != 0 ||
           !fs_remove_tree(folder, &err);
}
