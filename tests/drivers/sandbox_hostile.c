/* sandbox_hostile.c: guests whose root has turned on the host. */
#include "base/embed.h"
#include "base/thread.h"
#include "sandbox/image/cpio.h"
#include "sandbox/vm/programs.h"
#include "tests/drivers/sandbox_fixture.h"

EMBED(agent_program, "build/guest/agent")
EMBED(saboteur_program, "build/guest/tests/saboteur")
EMBED(cgroup_program, "build/guest/tests/delegated")

/* The linker takes this in place of the library's. */
void programs_add_archive(struct buf *out)
{
    cpio_add_directory(out, "dev");
    cpio_add_char_device(out, "dev/console", 5, 1);
    cpio_add_file(out, "init", 0755, agent_program());
    cpio_add_file(out, "proxy", 0755, saboteur_program());
    cpio_add_file(out, "results", 0755, span_of(""));
    cpio_finish(out);
}

struct sabotage {
    const char *order;
    int64_t timeout_ms;
    enum error_kind kind;
    const char *cause;

    struct vm *vm;
    bool succeeded;
    struct error err;
};

static void suffer(void *context, size_t index)
{
    struct sabotage *sabotage = (struct sabotage *)context + index;
    AUTO_FREE char *script = xasprintf("printf %s >/run/orders; sleep 9999", sabotage->order);
    struct vm_command command = SHELL(script);
    AUTO_VM_RESULT result = {0};
    command.timeout_ms = sabotage->timeout_ms;
    sabotage->succeeded = vm_run(sabotage->vm, &command, &result, &sabotage->err);
}

/* All at once, since some take a minute of waiting. */
static void expect_failures(struct sabotage *all, size_t count)
{
    AUTO(vm) bystander = start(template);
    for (size_t i = 0; i < count; i++)
        all[i].vm = start(template);
    thread_for_each(count, count, suffer, all);
    for (size_t i = 0; i < count; i++) {
        AUTO(vm) vm = all[i].vm;
        struct error err = all[i].err;
        assert_fails(all[i].succeeded, all[i].kind, all[i].cause);
        assert_fails(vm_write_file(vm, "a", span_of(""), &err), all[i].kind, all[i].cause);
    }
    assert_prints(bystander, "echo fine", "fine\n");
}

TEST(a_crash_or_a_bad_frame_is_named_at_once)
{
    struct sabotage all[] = {
        {"panic", PATIENCE_MS, ERR_CLOSED, .cause = "kernel panicked: sysrq triggered crash"},
        {"console", PATIENCE_MS, ERR_CLOSED, .cause = "agent gave up: lies"},
        {"garbage", PATIENCE_MS, ERR_PROTOCOL, .cause = "type 2989"},
        {"huge", PATIENCE_MS, ERR_PROTOCOL, .cause = "4294967295 bytes is past the limit"},
        {"streams", PATIENCE_MS, ERR_PROTOCOL, .cause = "4294967295 bytes is past the limit"},
    };
    expect_failures(all, ARRAY_LEN(all));
}

TEST(silence_or_stalling_ends_at_a_deadline)
{
    struct sabotage all[] = {
        {"freeze", PATIENCE_MS, ERR_TIMEOUT, .cause = "agent did not answer"},
        {"drip", PATIENCE_MS, ERR_TIMEOUT, .cause = "agent did not answer"},
        {"stall", 15 * SECOND_MS, ERR_TIMEOUT, .cause = "agent did not answer"},
    };
    expect_failures(all, ARRAY_LEN(all));
}

TEST(a_kernel_that_patches_itself_goes_on)
{
    AUTO(vm) vm = start(template);
    assert_prints(vm, "mkfifo output; printf patch >/run/orders; cat output", "600\n");
}

/* The machine that runs the tests may have no cgroup v2 to give away. A guest has. */
TEST(a_delegated_cgroup_limits_a_vmm)
{
    struct error err = {0};
    AUTO(vm) vm = start(template);
    assert_ok(vm_write_file(vm, "program", cgroup_program(), &err));
    assert_prints(vm, "chmod +x program; mkfifo output; printf run >/run/orders; cat output",
                  "before: none\n"
                  "delegated: /sys/fs/cgroup/unit\n"
                  "0::/unit/glovebox\n"
                  "again: /sys/fs/cgroup/unit\n"
                  "300000 100000\n1610612736\n130\n"
                  "out of memory: 0, then 1\n"
                  "left: 0\n");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_or_a_bad_frame_is_named_at_once),
        cmocka_unit_test(silence_or_stalling_ends_at_a_deadline),
        cmocka_unit_test(a_kernel_that_patches_itself_goes_on),
        cmocka_unit_test(a_delegated_cgroup_limits_a_vmm),
    };
    fixture_open(argc, argv);
    return fixture_close(cmocka_run_group_tests(tests, NULL, NULL));
}
