/* Emulation needs the consent of two guards. Each is tested with the other out of the way. */
#include "base/fs.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/internal.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static bool start_anything(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    (void)spec;
    (void)vmm;
    return error_set(err, ERR_UNAVAILABLE, "the backend was reached");
}

static bool request_vm(bool allow_emulation, struct error *err)
{
    static const struct backend unguarded = {.start = start_anything};
    char folder[] = "/tmp/glovebox-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct sandbox sandbox = {
        .scratch_dir = folder, .backend = &unguarded, .machine.allow_emulation = allow_emulation};
    assert_true(
        capacity_open(folder, &(struct sandbox_options){.max_vms = 1}, &sandbox.capacity, err));
    struct snapshot *parent = snapshot_new(&sandbox, "key");
    int disk = -1;
    assert_true(scratch_in_memory("root", &parent->root, err));
    assert_true(scratch_in_memory("disk", &disk, err));
    assert_true(disk_from_file(disk, &parent->disk, err));

    struct vm *vm = NULL;
    bool started = vm_start(parent, &(struct vm_options){.ttl_ms = MINUTE_MS}, &vm, err);
    snapshot_free(parent);
    capacity_free(sandbox.capacity);
    assert_true(fs_remove_tree(folder, err));
    return started;
}

TEST(the_request_for_a_vm_is_guarded)
{
    struct error err = {0};
    assert_fails(request_vm(false, &err), ERR_REFUSED, "GLOVEBOX_SANDBOX_ALLOW_EMULATION=1");
    assert_fails(request_vm(true, &err), ERR_UNAVAILABLE, "the backend was reached");
}

static bool start_qemu(bool allow_emulation, struct error *err)
{
    char program[] = "/nowhere/qemu";
    struct machine machine = {.program = program, .allow_emulation = allow_emulation};
    struct vmm vmm = VMM_INIT;
    bool started = qemu_backend.start(&(struct vmm_spec){.machine = &machine}, &vmm, err);
    fd_close(&vmm.calls);
    fd_close(&vmm.streams);
    fd_close(&vmm.control);
    fd_close(&vmm.memory);
    return started;
}

TEST(the_backend_is_guarded)
{
    struct error err = {0};
    assert_fails(start_qemu(false, &err), ERR_REFUSED, "without KVM");
    assert_fails(start_qemu(true, &err), ERR_NOT_FOUND, "cannot start /nowhere/qemu");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_request_for_a_vm_is_guarded),
        cmocka_unit_test(the_backend_is_guarded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
