#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sandbox/jail/scratch.h"
#include "tests/unit/unit.h"

#define SIZE (MIB + 123)

static uint64_t checksum(int fd)
{
    struct error err = {0};
    uint64_t sum = 0;
    assert_ok(scratch_checksum(fd, &sum, &err));
    return sum;
}

static void scribble(int fd, char *model, uint64_t *seed)
{
    size_t at = unit_random(seed, SIZE);
    size_t len = unit_random(seed, unit_random(seed, 2) ? 300 * KIB : 10) + 1;
    len = MIN_OF(len, SIZE - at);
    memset(model + at, unit_random(seed, 3) == 0 ? 0 : (int)unit_random(seed, 256), len);
    assert_int_equal(pwrite(fd, model + at, len, (off_t)at), len);
}

TEST(a_copy_has_the_same_bytes_and_checksum_and_a_changed_bit_shows)
{
    struct error err = {0};
    for (uint64_t round = 0, seed = 1; round < 60; round++) {
        AUTO_FD from = -1;
        AUTO_FD to = -1;
        AUTO_FREE char *model = xcalloc(1, SIZE);
        AUTO_FREE char *copied = xcalloc(1, SIZE + 1);
        assert_ok(scratch_on_disk("/tmp", "test", &from, &err) &&
                  scratch_in_memory("test", &to, &err));
        assert_int_equal(ftruncate(from, SIZE), 0);
        for (uint64_t i = 0; i < round % 12; i++)
            scribble(from, model, &seed);
        assert_ok(scratch_copy(from, to, &err));
        assert_int_equal(pread(to, copied, SIZE + 1, 0), SIZE);
        assert_int_equal(memcmp(copied, model, SIZE), 0);
        assert_int_equal(checksum(from), checksum(to));

        size_t at = unit_random(&seed, SIZE);
        char flipped = (char)(model[at] ^ 1 << unit_random(&seed, 8));
        assert_int_equal(pwrite(to, &flipped, 1, (off_t)at), 1);
        assert_int_not_equal(checksum(from), checksum(to));
    }
}

TEST(a_copy_leaves_out_zeros)
{
    struct error err = {0};
    AUTO_FD from = -1;
    AUTO_FD to = -1;
    AUTO_FREE char *bytes = xcalloc(1, SIZE);
    bytes[SIZE / 2] = 1;
    assert_ok(scratch_in_memory("test", &from, &err) && scratch_in_memory("test", &to, &err));
    assert_int_equal(write(from, bytes, SIZE), SIZE);
    assert_ok(scratch_copy(from, to, &err));
    assert_int_equal(lseek(to, 0, SEEK_DATA), SIZE / 2 / 4096 * 4096);
}

TEST(memory_that_is_still_mapped_for_writing_cannot_be_frozen)
{
    struct error err = {0};
    AUTO_FD fd = -1;
    assert_ok(scratch_in_memory("test", &fd, &err));
    assert_int_equal(ftruncate(fd, 1), 0);
    void *mapping = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0);
    assert_fails(scratch_freeze(&fd, &err), ERR_SYSTEM, "read-only");
    munmap(mapping, 1);
    assert_ok(scratch_freeze(&fd, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_has_the_same_bytes_and_checksum_and_a_changed_bit_shows),
        cmocka_unit_test(a_copy_leaves_out_zeros),
        cmocka_unit_test(memory_that_is_still_mapped_for_writing_cannot_be_frozen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
