/* sandbox_jail.c: a look from inside a VMM's confinement. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/io.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/internal.h"
#include "tests/drivers/sandbox_fixture.h"

static const char all_that_it_may_do[] = "env PWD=/vmm\n"
                                         "see /etc/ld.so.cache\n"
                                         "see /dev/null\n"
                                         "see /dev/urandom\n"
                                         "see /proc/1\n"
                                         "read root\n"
                                         "read state\n"
                                         "read memory\n"
                                         "read parent-disk\n"
                                         "read own-disk\n"
                                         "write own-disk\n"
                                         "create new\n";

static char intruder[PATH_MAX];

/* It gets the parent's disk too, which no real VMM does. */
static void look_from_inside(const struct snapshot *parent)
{
    struct error err = {0};
    const char *data_dir = settings_get(settings, "DATA_DIR");
    AUTO_FREE char *key = xasprintf("%s/app.pem", data_dir);
    AUTO_FREE char *database = xasprintf("%s/glovebox.db", data_dir);
    assert_ok(fs_write(key, span_of("a key"), 0644, &err));
    assert_ok(fs_write(database, span_of("a database"), 0644, &err));
    AUTO_FD disk = -1;
    assert_ok(scratch_on_disk(sandbox->scratch_dir, "disk", &disk, &err));
    assert_ok(disk_copy(parent->disk, disk, &err));

    const char *const argv[] = {intruder, key, database, data_dir, sandbox->image_dir, NULL};
    const int fds[] = {parent->root, parent->saved.state, parent->saved.memory,
                       disk_file(parent->disk), disk};
    struct jail_spec spec = {.argv = argv,
                             .limits = backend_limits(&sandbox->machine),
                             .fds = fds,
                             .fd_count = ARRAY_LEN(fds)};
    AUTO(jail) jail = NULL;
    AUTO_BUF could = BUF_INIT(64 * KIB);
    assert_ok(jail_start(&spec, &jail, &err));
    assert_ok(io_read_all(jail_output_fd(jail), deadline_in(PATIENCE_MS), &could, &err));
    assert_string_equal(buf_str(&could), all_that_it_may_do);
    for (size_t i = 0; i < ARRAY_LEN(fds); i++)
        assert_true(fds[i] == disk || (fcntl(fds[i], F_GETFL) & O_NONBLOCK) == 0);
}

TEST(a_child_of_the_template_finds_nothing_and_changes_nothing)
{
    look_from_inside(template);
}

TEST(a_child_of_a_snapshot_finds_nothing_and_changes_nothing)
{
    struct vm *vm = start_with(template, (struct vm_options){.to_be_saved = true});
    assert_prints(vm, "echo so that its disk holds something >file", "");
    AUTO(snapshot) saved = save(vm);
    look_from_inside(saved);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_of_the_template_finds_nothing_and_changes_nothing),
        cmocka_unit_test(a_child_of_a_snapshot_finds_nothing_and_changes_nothing),
    };
    if (realpath("build/guest/tests/intruder", intruder) == NULL) {
        perror("build/guest/tests/intruder");
        return 2;
    }
    fixture_open(argc, argv);
    return fixture_close(cmocka_run_group_tests(tests, NULL, NULL));
}
