/* A bubblewrap that dies while it starts. A script stands in for it, since the real
 * one is in that state for less than a millisecond. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/io.h"
#include "sandbox/jail/command.h"
#include "tests/unit/unit.h"

static char folder[] = "/tmp/glovebox-test-XXXXXX";

/* The script's child holds the other end of a socket, as a VMM would. */
static void expect_failure_and_no_survivor(const char *script)
{
    struct error err = {0};
    AUTO_FREE char *path = xasprintf("%s/bwrap", folder);
    AUTO_FREE char *text = xasprintf("#!/bin/bash\ninfo=%d block=%d\n%s\nkill -9 $$\n",
                                     JAIL_INFO_FD, JAIL_BLOCK_FD, script);
    assert_ok(fs_write(path, span_of(text), 0755, &err));
    assert_int_equal(chmod(path, 0755), 0);

    AUTO_FD ours = -1;
    AUTO_FD theirs = -1;
    assert_ok(io_socketpair(&ours, &theirs, &err));
    struct jail_spec spec = {
        .argv = (const char *[]){"/usr/bin/true", NULL}, .fds = &theirs, .fd_count = 1};
    AUTO(jail) jail = NULL;
    assert_fails(jail_start(&spec, &jail, &err), ERR_UNAVAILABLE, "was killed");

    AUTO_BUF nothing = BUF_INIT(1);
    fd_close(&theirs);
    assert_ok(io_read_all(ours, deadline_in(MINUTE_MS), &nothing, &err));
}

TEST(a_death_after_naming_the_child_fails_the_start)
{
    expect_failure_and_no_survivor("read -u 3 {info}>&- &\n"
                                   "echo \"{\\\"child-pid\\\": $!}\" >&$info");
}

TEST(a_death_before_naming_the_child_fails_the_start)
{
    expect_failure_and_no_survivor("read -u $block {info}>&- &");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_death_after_naming_the_child_fails_the_start),
        cmocka_unit_test(a_death_before_naming_the_child_fails_the_start),
    };
    if (mkdtemp(folder) == NULL || chmod(folder, 0755) < 0)
        return 1;
    struct error err = {0};
    AUTO_FREE char *path = xasprintf("%s:/usr/bin:/bin", folder);
    setenv("PATH", path, 1);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return !fs_remove_tree(folder, &err) || failures != 0;
}
