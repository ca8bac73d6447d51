/* check_sandbox.c: from the data folder up to a real VM. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "app/cli/doctor/doctor.h"
#include "app/review/context/sandbox_settings.h"
#include "base/fs.h"
#include "base/io.h"
#include "sandbox/image/image.h"
#include "sandbox/jail/jail.h"

#define JAIL_TIMEOUT_MS MINUTE_MS
#define VM_TIMEOUT_MS (5 * MINUTE_MS)
#define LEAST_FREE_BYTES (10 * GIB)

static const char namespace_remedy[] = "Install bubblewrap. " DOCTOR_NAMESPACE_REMEDY;

/* As one command that was run under plain `sudo` leaves them. */
static void check_for_closed_files(struct doctor *d, const char *folder)
{
    struct error ignored = {0};
    AUTO_STRLIST names = {0};
    if (!fs_list(folder, &names, &ignored))
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        if (strcmp(names.items[i], "lost+found") == 0 || access(path, R_OK | W_OK) == 0 ||
            errno != EACCES)
            continue;
        AUTO_FREE char *detail = xasprintf("this user cannot write to %s", path);
        doctor_warn(d, "Data files", detail,
                    "Give the data folder back to this user with `chown -R`, and run glovebox as "
                    "no other.");
        return;
    }
}

static bool check_data_dir(struct doctor *d)
{
    static const char subject[] = "Data folder";
    struct error err = {0};
    const char *path = NULL;
    struct stat status = {0};
    struct statvfs disk = {0};
    if (!settings_data_dir(d->settings, &path, &err) ||
        ((stat(path, &status) < 0 || statvfs(path, &disk) < 0) && !error_errno(&err, "%s", path)))
        return doctor_fail(d, subject, err.message,
                           "Set GLOVEBOX_DATA_DIR to a folder that this user can write to.");

    /* Root would pass checks that the service fails, and leave it files that it cannot read. */
    if (geteuid() == 0 && status.st_uid != 0) {
        AUTO_FREE char *detail = xasprintf("%s belongs to another user", path);
        return doctor_fail(d, subject, detail, "Run doctor as the user that the service runs as.");
    }
    uint64_t free_bytes = disk.f_bavail * disk.f_frsize;
    AUTO_FREE char *detail = xasprintf("%s, %.1f GiB free", path, (double)free_bytes / GIB);
    if (free_bytes < LEAST_FREE_BYTES)
        doctor_warn(d, subject, detail, "Make room: every VM writes its disk here.");
    else
        doctor_pass(subject, "%s", detail);
    check_for_closed_files(d, path);
    return true;
}

static bool run_confined(struct error *err)
{
    AUTO_FREE char *echo = NULL;
    AUTO(jail) jail = NULL;
    if (!sandbox_contain(err) || !fs_find_program("echo", &echo, err))
        return false;
    const struct jail_spec spec = {.argv = (const char *const[]){echo, "confined", NULL},
                                   .limits.file_bytes = MIB};
    AUTO_BUF output = BUF_INIT(16 * KIB);
    if (!jail_start(&spec, &jail, err) ||
        !io_read_all(jail_output_fd(jail), deadline_in(JAIL_TIMEOUT_MS), &output, err))
        return false;
    struct span said = span_trim(buf_span(&output));
    return span_is(said, "confined") ||
           error_set(err, ERR_SYSTEM, "a confined program did not run: %.*s", SPAN_ARG(said));
}

static bool check_confinement(struct doctor *d)
{
    struct error err = {0};
    if (!run_confined(&err))
        return doctor_fail(d, "Confinement", err.message, namespace_remedy);
    doctor_pass("Confinement", "namespaces and seccomp work");
    doctor_check_review(d);
    return true;
}

static bool check_kvm(struct doctor *d, bool works, bool emulation_allowed)
{
    if (works) {
        doctor_pass("KVM", "/dev/kvm works");
        return true;
    }
    const char *remedy = "Use a bare-metal host, or a VM with nested virtualization.";
    if (access("/dev/kvm", F_OK) == 0 && access("/dev/kvm", R_OK | W_OK) < 0)
        remedy = "Add this user to the group that owns /dev/kvm, and log in again.";
    if (!emulation_allowed) {
        AUTO_FREE char *either = xasprintf(
            "%s For a trial on code that you trust, set GLOVEBOX_SANDBOX_ALLOW_EMULATION=1.",
            remedy);
        return doctor_fail(d, "KVM", "it cannot be used, so no VM will start", either);
    }
    doctor_warn(d, "KVM", "VMs are emulated, which is slow and no security boundary", remedy);
    return true;
}

/* A guest is not told of it, but a VMM that was taken over could ask for it. */
static void check_nesting(struct doctor *d, bool nested)
{
    if (nested)
        doctor_warn(d, "Nesting",
                    "this host's KVM allows VMs inside VMs, which glovebox never needs",
                    "Put `options kvm_intel nested=0` and `options kvm_amd nested=0` in "
                    "/etc/modprobe.d/kvm.conf, and reboot.");
    else
        doctor_pass("Nesting", "this host's KVM allows no VM inside a VM");
}

static void check_comforts(struct doctor *d, const struct sandbox_facts *facts)
{
    if (facts->untested_version != NULL) {
        AUTO_FREE char *detail =
            xasprintf("%s is untested, so each snapshot writes all of a VM's memory",
                      facts->untested_version);
        doctor_warn(d, "VMM version", detail,
                    "Install the version that docs/developers/firecracker.md names.");
    }
    if (facts->cgroups)
        doctor_pass("Cgroups", "each VMM's CPU, memory and threads are limited");
    else
        doctor_warn(d, "Cgroups", "no cgroup v2 is delegated to this process",
                    "The package's systemd unit gets one. Elsewhere, use Delegate=yes.");
    if (facts->why_forks_copy == NULL) {
        doctor_pass("Forks", "a fork shares its parent's disk blocks");
        return;
    }
    AUTO_FREE char *detail = xasprintf("each copies its parent's disk: %s", facts->why_forks_copy);
    doctor_warn(d, "Forks", detail,
                "Let this user open /dev/fuse, or put the data folder on XFS or Btrfs.");
}

static bool check_image(struct doctor *d, const char *image_dir)
{
    struct error err = {0};
    AUTO(image) image = NULL;
    if (!image_open(image_dir, IMAGE_DEFAULT, &image, &err))
        return doctor_fail(d, "Image", err.message,
                           "Build it, or set GLOVEBOX_IMAGE_DIR to the folder that has it.");
    doctor_pass("Image", "%s/%s, %zu MiB", image_dir, image->name, image->bytes / MIB);
    return true;
}

static bool run_in_vm(struct sandbox *sandbox, struct vm_result *result, struct error *err)
{
    const struct vm_options options = {.start_by = deadline_in(VM_TIMEOUT_MS),
                                       .ttl_ms = VM_TIMEOUT_MS};
    const struct vm_command command = {.argv = (const char *const[]){"uname", "-sr", NULL},
                                       .timeout_ms = VM_TIMEOUT_MS,
                                       .output_limit = KIB};
    AUTO(snapshot) template = NULL;
    AUTO(vm) vm = NULL;
    if (!sandbox_reserve(sandbox, 1, options.start_by, err) ||
        !sandbox_template(sandbox, IMAGE_DEFAULT, &template, err) ||
        !vm_start(template, &options, &vm, err) || !vm_run(vm, &command, result, err))
        return false;
    return result->exit_code == 0 ||
           error_set(err, ERR_SYSTEM, "uname exited with status %d", result->exit_code);
}

static void check_vm(struct doctor *d, struct sandbox *sandbox)
{
    struct error err = {0};
    AUTO_VM_RESULT result = {0};
    if (run_in_vm(sandbox, &result, &err))
        doctor_pass("VM", "one started, and runs %.*s",
                    SPAN_ARG(span_trim(buf_span(&result.output))));
    else
        doctor_fail(d, "VM", err.message,
                    "Check that GLOVEBOX_SANDBOX_MEMORY fits this host, then try "
                    "`glovebox image build --force`.");
}

/* Opened as if emulation were allowed, so that a lack of KVM hides no other fault.
 * No VM starts unless check_kvm() agrees. */
static struct sandbox *open_for_diagnosis(struct doctor *d, struct sandbox_options options)
{
    struct error err = {0};
    struct sandbox *sandbox = NULL;
    options.allow_emulation = true;
    if (!sandbox_open(&options, &sandbox, &err))
        doctor_fail(d, "VMM", err.message,
                    "Install qemu-system-x86 or Firecracker's own release, and check "
                    "GLOVEBOX_SANDBOX_BACKEND.");
    return sandbox;
}

void doctor_check_sandbox(struct doctor *d)
{
    struct error err = {0};
    struct sandbox_options options;
    if (!check_data_dir(d))
        return;
    if (!sandbox_settings_load(d->settings, &options, &err)) {
        doctor_fail(d, "Sandbox settings", err.message, "Correct that setting.");
        return;
    }
    bool can_boot = check_confinement(d);
    can_boot = check_image(d, options.image_dir) && can_boot;
    AUTO(sandbox) sandbox = open_for_diagnosis(d, options);
    if (sandbox == NULL)
        return;

    struct sandbox_facts facts;
    sandbox_describe(sandbox, &facts);
    doctor_pass("VMM", "%s, up to %u VMs", facts.program, options.max_vms);
    can_boot = check_kvm(d, facts.kvm, options.allow_emulation) && can_boot;
    if (facts.kvm)
        check_nesting(d, facts.nested);
    check_comforts(d, &facts);
    if (can_boot)
        check_vm(d, sandbox);
}
