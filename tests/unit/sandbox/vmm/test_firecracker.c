/* The backend and the real jail, against the stand-in in tests/standins/firecracker.
 * That shows what is asked of Firecracker. `make test-kvm` shows that it works. */
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/io.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vmm/backend.h"
#include "tests/unit/unit.h"

#define PATIENCE deadline_in(MINUTE_MS)
#define AUTO_VMM __attribute__((cleanup(vmm_end))) struct vmm

static struct machine machine = {
    .scratch_dir = "/tmp", .cpus = 1, .memory_bytes = 4 * MIB, .disk_bytes = MIB};
static int read_only = -1;

static void vmm_end(struct vmm *vmm)
{
    jail_free(vmm->jail);
    int *fds[] = {&vmm->calls, &vmm->streams, &vmm->control, &vmm->state, &vmm->memory};
    for (size_t i = 0; i < ARRAY_LEN(fds); i++)
        fd_close(fds[i]);
}

static bool start(const struct vmm *parent, bool to_be_saved, struct vmm *vmm, struct error *err)
{
    struct vmm_saved saved = {parent ? parent->state : -1, parent ? parent->memory : -1};
    AUTO_FD disk = -1;
    if (!scratch_on_disk(machine.scratch_dir, "disk", &disk, err))
        return false;
    struct vmm_spec spec = {.machine = &machine,
                            .root = read_only,
                            .disk = disk,
                            .parent = parent ? &saved : NULL,
                            .kernel = parent ? -1 : read_only,
                            .initrd = parent ? -1 : read_only,
                            .to_be_saved = to_be_saved,
                            .by = PATIENCE};
    return firecracker_backend.start(&spec, vmm, err) || jail_explain(vmm->jail, err);
}

static void save(struct vmm *vmm)
{
    struct error err = {0};
    assert_ok(firecracker_backend.save(vmm, PATIENCE, &err));
    jail_stop(vmm->jail);
    assert_ok(scratch_freeze(&vmm->state, &err) && scratch_freeze(&vmm->memory, &err));
}

/* Stores `value` in the guest's memory unless it is 0, and returns what is there. */
static char poke(const struct vmm *vmm, char address, char value)
{
    struct error err = {0};
    char ask[] = {address, value};
    assert_ok(io_write_all(vmm->calls, span_bytes(ask, sizeof ask), PATIENCE, &err));
    assert_ok(io_read_exact(vmm->calls, &value, 1, PATIENCE, &err));
    return value;
}

static void assert_memory_flows_down(void)
{
    struct error err = {0};
    AUTO_VMM template = VMM_INIT;
    assert_ok(start(NULL, true, &template, &err));
    poke(&template, 1, 't');
    save(&template);

    AUTO_VMM prepared = VMM_INIT;
    assert_ok(start(&template, true, &prepared, &err));
    poke(&prepared, 2, 'p');
    save(&prepared);

    AUTO_VMM child = VMM_INIT;
    assert_ok(start(&prepared, false, &child, &err));
    assert_int_equal(poke(&child, 1, 0), 't');
    assert_int_equal(poke(&child, 2, 0), 'p');

    AUTO_VMM later = VMM_INIT;
    assert_ok(start(&template, false, &later, &err));
    assert_int_equal(poke(&later, 1, 0), 't');
    assert_int_equal(poke(&later, 2, 0), 0);
}

TEST(memory_flows_down_the_generations_and_never_across)
{
    assert_memory_flows_down();
}

/* A diff of a guest that has written nothing would be empty. */
TEST(an_untested_version_saves_all_of_memory)
{
    struct error err = {0};
    machine.untested = true;
    assert_memory_flows_down();
    AUTO_VMM vmm = VMM_INIT;
    assert_ok(start(NULL, true, &vmm, &err));
    machine.untested = false;
    save(&vmm);
    assert_int_not_equal(scratch_size(vmm.memory), 0);
}

TEST(a_refusal_and_a_failed_restore_name_their_cause)
{
    struct error err = {0};
    AUTO_VMM unsaveable = VMM_INIT;
    assert_ok(start(NULL, false, &unsaveable, &err));
    assert_fails(firecracker_backend.save(&unsaveable, PATIENCE, &err), ERR_PROTOCOL,
                 "PUT /snapshot/create: without dirty page tracking");

    const struct vmm damaged = {.state = read_only, .memory = read_only};
    AUTO_VMM child = VMM_INIT;
    assert_fails(start(&damaged, false, &child, &err), ERR_UNAVAILABLE, "cannot be restored");
}

static const char *choice(enum sandbox_backend wanted, const char *firecracker, bool kvm,
                          struct error *err)
{
    struct sandbox_options options = {.backend = wanted, .firecracker = firecracker};
    struct machine probed = {.cpus = 1, .kvm = kvm};
    const struct backend *backend = NULL;
    bool found = backend_choose_for(&options, &probed, &backend, err);
    free(probed.program);
    return found ? backend->name : NULL;
}

TEST(auto_takes_firecracker_only_where_it_can_run)
{
    struct error err = {0};
    const char *fine = machine.program;
    assert_string_equal(choice(SANDBOX_AUTO, fine, true, &err), "firecracker");
    assert_string_equal(choice(SANDBOX_AUTO, fine, false, &err), "qemu");
    assert_string_equal(choice(SANDBOX_QEMU, fine, true, &err), "qemu");
    assert_fails(choice(SANDBOX_FIRECRACKER, fine, false, &err), ERR_REFUSED, "/dev/kvm");

    /* An operator who named a program does not silently get another. */
    assert_fails(choice(SANDBOX_AUTO, "/nonexistent", true, &err), ERR_NOT_FOUND, "/nonexistent");
    assert_fails(choice(SANDBOX_AUTO, "/bin/true", true, &err), ERR_INVALID, "version");
}

TEST(nesting_is_read_as_each_vendor_writes_it)
{
    static const struct {
        const char *module, *value;
        bool allowed;
    } cases[] = {{"kvm_intel", "Y\n", true},
                 {"kvm_intel", "N\n", false},
                 {"kvm_amd", "1\n", true},
                 {"kvm_amd", "0\n", false}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct error err = {0};
        char modules[] = "/tmp/glovebox-test-XXXXXX";
        assert_non_null(mkdtemp(modules));
        AUTO_FREE char *folder = xasprintf("%s/%s/parameters", modules, cases[i].module);
        AUTO_FREE char *file = xasprintf("%s/nested", folder);
        assert_ok(fs_make_dirs(folder, 0700, &err) &&
                  fs_write(file, span_of(cases[i].value), 0400, &err));
        assert_int_equal(backend_host_allows_nesting(modules), cases[i].allowed);
        assert_ok(fs_remove_tree(modules, &err));
    }
}

static int set_up(__attribute__((unused)) void **state)
{
    struct error err = {0};
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    machine.program = xasprintf("%s/../../../../../standins/firecracker", dirname(self));
    return !scratch_in_memory("file", &read_only, &err) || !scratch_freeze(&read_only, &err);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_flows_down_the_generations_and_never_across),
        cmocka_unit_test(an_untested_version_saves_all_of_memory),
        cmocka_unit_test(a_refusal_and_a_failed_restore_name_their_cause),
        cmocka_unit_test(nesting_is_read_as_each_vendor_writes_it),
        cmocka_unit_test(auto_takes_firecracker_only_where_it_can_run),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
