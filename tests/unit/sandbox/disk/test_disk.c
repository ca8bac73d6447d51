#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/process.h"
#include "sandbox/disk/drive.h"
#include "sandbox/jail/scratch.h"
#include "tests/unit/unit.h"

/* Its last block is not a whole one. */
#define SIZE (MIB + 512)
#define PATIENCE deadline_in(MINUTE_MS)

/* In memory, so that no fork of it is a reflink. */
static struct disk *base_disk(char *model)
{
    struct error err = {0};
    for (size_t i = 0; i < SIZE; i++)
        model[i] = (char)(i % 251);
    int fd = -1;
    struct disk *disk = NULL;
    assert_ok(scratch_in_memory("test", &fd, &err));
    assert_true(scratch_write_at(fd, 0, span_bytes(model, SIZE)));
    assert_ok(disk_from_file(fd, &disk, &err) && disk_freeze(disk, &err));
    return disk;
}

static struct disk *fork_of(struct disk *parent, bool may_overlay)
{
    struct error err = {0};
    struct disk *disk = NULL;
    assert_ok(disk_fork(parent, "/tmp", may_overlay, &disk, &err));
    return disk;
}

static void assert_holds(const struct disk *disk, const char *model)
{
    struct error err = {0};
    AUTO_FREE char *found = xcalloc(1, SIZE + 1);
    assert_ok(disk_read(disk, 0, found, SIZE, &err));
    assert_int_equal(memcmp(found, model, SIZE), 0);
    AUTO_FD copy = -1;
    assert_ok(scratch_in_memory("test", &copy, &err) && disk_copy(disk, copy, &err));
    assert_int_equal(pread(copy, found, SIZE + 1, 0), SIZE);
    assert_int_equal(memcmp(found, model, SIZE), 0);
}

static void scribble(struct disk *disk, char *model, uint64_t *seed)
{
    static const uint32_t units[] = {1, 512, 4096};
    struct error err = {0};
    size_t unit = units[unit_random(seed, ARRAY_LEN(units))];
    size_t at = unit_random(seed, 8) == 0 ? SIZE - unit : unit_random(seed, SIZE) / unit * unit;
    size_t len = unit_random(seed, 40) * unit;
    len = MIN_OF(len, SIZE - at);
    memset(model + at, unit_random(seed, 3) == 0 ? 0 : (int)unit_random(seed, 256), len);
    assert_ok(disk_write(disk, at, span_bytes(model + at, len), &err));

    char part[9000];
    at = unit_random(seed, SIZE - sizeof part);
    assert_ok(disk_read(disk, at, part, sizeof part, &err));
    assert_int_equal(memcmp(part, model + at, sizeof part), 0);
}

TEST(in_a_tree_of_forks_each_has_its_own_writes_and_its_ancestors)
{
    enum { COUNT = 24 };
    struct error err = {0};
    uint64_t seed = 1;
    struct disk *disks[COUNT];
    AUTO_FREE char *models = xcalloc(COUNT, SIZE);
    disks[0] = base_disk(models);
    for (size_t i = 1; i < COUNT; i++) {
        size_t parent = i - 1 - unit_random(&seed, (uint32_t)MIN_OF(i, 3));
        memcpy(models + i * SIZE, models + parent * SIZE, SIZE);
        disks[i] = fork_of(disks[parent], i % 11 != 0);
        for (int n = 0; n < 30; n++)
            scribble(disks[i], models + i * SIZE, &seed);
        assert_ok(disk_freeze(disks[i], &err));
    }
    for (size_t i = 0; i < COUNT; i++) {
        assert_holds(disks[i], models + i * SIZE);
        disk_free(disks[i]);
    }
}

TEST(an_overlay_starts_empty_and_never_grows_past_its_size)
{
    struct error err = {0};
    AUTO_FREE char *model = xcalloc(1, SIZE);
    AUTO(disk) base = base_disk(model);
    AUTO(disk) disk = fork_of(base, true);
    assert_fails(disk_write(disk, SIZE - 1, span_of("ab"), &err), ERR_PROTOCOL, "the end");
    assert_fails(disk_write(disk, UINT64_MAX, span_of("ab"), &err), ERR_PROTOCOL, "the end");
    assert_fails(disk_read(disk, SIZE, model, 1, &err), ERR_PROTOCOL, "the end");
    assert_int_equal(lseek(disk_file(disk), 0, SEEK_END), 0);
}

static struct drive *drive_of(struct disk *disk, enum drive_kind kind)
{
    struct error err = {0};
    struct drive *drive = NULL;
    assert_ok(drive_start(disk, kind, &drive, &err));
    return drive;
}

static void await_failure(const struct drive *drive, struct error *err)
{
    for (struct deadline by = PATIENCE; drive_check(drive, err); deadline_sleep(deadline_in(1)))
        assert_false(deadline_passed(by));
}

static void send_request(const struct drive *drive, uint32_t command, uint64_t at, uint32_t len)
{
    struct error err = {0};
    AUTO_BUF request = BUF_INIT(KIB);
    buf_add_be32(&request, 0x25609513);
    buf_add_be32(&request, command);
    buf_add_be64(&request, 7);
    buf_add_be64(&request, at);
    buf_add_be32(&request, len);
    buf_add_str(&request, "data");
    assert_ok(io_write_all(drive_fd(drive), buf_span(&request), PATIENCE, &err));
}

TEST(a_bad_nbd_request_is_named_and_half_of_one_holds_nothing_up)
{
    static const struct {
        uint32_t command;
        uint32_t len;
        uint64_t at;
    } bad[] = {{0, 1, SIZE}, {1, 4, UINT64_MAX}, {0, UINT32_MAX, 0}, {4, 4, 0}, {0x10001, 4, 0}};
    AUTO_FREE char *model = xcalloc(1, SIZE);
    AUTO(disk) base = base_disk(model);
    AUTO(disk) disk = fork_of(base, true);
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        struct error err = {0};
        AUTO(drive) drive = drive_of(disk, DRIVE_NBD);
        send_request(drive, bad[i].command, bad[i].at, bad[i].len);
        await_failure(drive, &err);
        assert_int_equal(err.kind, ERR_PROTOCOL);
    }
    AUTO(drive) drive = drive_of(disk, DRIVE_NBD);
    send_request(drive, 1, 0, 5);
    drive_stop(drive);
    assert_holds(disk, model);
}

TEST(a_write_that_the_host_cannot_make_is_not_the_guests_fault)
{
    struct error err = {0};
    AUTO_FREE char *model = xcalloc(1, SIZE);
    AUTO(disk) base = base_disk(model);
    AUTO(disk) disk = fork_of(base, true);
    assert_ok(disk_freeze(disk, &err));
    AUTO(drive) drive = drive_of(disk, DRIVE_NBD);
    send_request(drive, 1, 0, 4);
    await_failure(drive, &err);
    assert_int_equal(err.kind, ERR_UNAVAILABLE);
}

/* In another process, as fuse.h demands. */
static int run_on_file(const struct drive *drive, const char *script)
{
    struct error err = {0};
    const char *const argv[] = {"/bin/sh", "-ec", script, NULL};
    const char *const env[] = {"PATH=/usr/bin:/bin", "f=/proc/self/fd/3", NULL};
    const int fds[] = {-1, -1, -1, drive_fd(drive)};
    struct process_spec spec = {.argv = argv, .env = env, .fds = fds, .fd_count = ARRAY_LEN(fds)};
    AUTO(process) process = NULL;
    int status = 0;
    assert_ok(process_start(&spec, &process, &err) &&
              process_wait(process, PATIENCE, &status, &err));
    return status;
}

TEST(through_fuse_it_is_a_file_of_a_fixed_size)
{
    struct error err = {0};
    if (!drive_probe(DRIVE_FUSE, &err)) {
        print_message("this takes root and FUSE: %s\n", err.message);
        skip();
    }
    AUTO_FREE char *model = xcalloc(1, SIZE);
    AUTO(disk) base = base_disk(model);
    AUTO(disk) disk = fork_of(base, true);
    AUTO(drive) drive = drive_of(disk, DRIVE_FUSE);
    assert_int_equal(
        run_on_file(
            drive,
            "test $(stat -Lc %s $f) = 1049088; test $(cat $f | wc -c) = 1049088;"
            "dd if=$f of=$f bs=300000 count=1 seek=2 conv=notrunc,fsync; ! truncate -s 0 $f"),
        0);
    assert_ok(drive_check(drive, &err));

    assert_int_not_equal(run_on_file(drive, "echo more >>$f"), 0);
    assert_fails(drive_check(drive, &err), ERR_PROTOCOL, "the end");
    drive_stop(drive);
    memcpy(model + 600000, model, 300000);
    assert_holds(disk, model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_a_tree_of_forks_each_has_its_own_writes_and_its_ancestors),
        cmocka_unit_test(an_overlay_starts_empty_and_never_grows_past_its_size),
        cmocka_unit_test(a_bad_nbd_request_is_named_and_half_of_one_holds_nothing_up),
        cmocka_unit_test(a_write_that_the_host_cannot_make_is_not_the_guests_fault),
        cmocka_unit_test(through_fuse_it_is_a_file_of_a_fixed_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
