#include "sandbox/vmm/backend.h"

#include <cpuid.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>

#include "base/fs.h"
#include "base/log.h"

#define CPUID_INTEL_VMX (1u << 5)
#define CPUID_AMD_SVM (1u << 2)

static bool cpu_can_virtualise(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & CPUID_INTEL_VMX) != 0) ||
           (__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (ecx & CPUID_AMD_SVM) != 0);
}

static bool kvm_works(void)
{
    /* Some clouds offer a /dev/kvm that is made in software (PVM). An ordinary
     * kernel never finishes booting on it. */
    AUTO_FD kvm = cpu_can_virtualise() ? open("/dev/kvm", O_RDWR | O_CLOEXEC) : -1;
    return kvm >= 0 && ioctl(kvm, KVM_GET_API_VERSION, 0) == KVM_API_VERSION;
}

bool backend_host_allows_nesting(const char *modules)
{
    static const char *const names[] = {"kvm_intel", "kvm_amd"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        struct error ignored = {0};
        AUTO_FREE char *path = xasprintf("%s/%s/parameters/nested", modules, names[i]);
        AUTO_BUF text = BUF_INIT(KIB);
        if (!fs_read(path, &text, &ignored))
            continue;
        struct span value = span_trim(buf_span(&text));
        if (!span_is(value, "N") && !span_is(value, "0"))
            return true;
    }
    return false;
}

/* False only for a Firecracker that the operator asked for, by name or by path. */
static bool try_firecracker(const struct sandbox_options *options, struct machine *machine,
                            bool *usable, struct error *err)
{
    *usable = firecracker_backend.probe(options, machine, err);
    if (!*usable && (options->backend == SANDBOX_FIRECRACKER || options->firecracker != NULL))
        return false;
    if (!*usable && err->kind != ERR_NOT_FOUND)
        log_warn("using QEMU: %s", err->message);
    return true;
}

bool backend_choose_for(const struct sandbox_options *options, struct machine *machine,
                        const struct backend **out, struct error *err)
{
    bool considered = options->backend == SANDBOX_FIRECRACKER ||
                      (options->backend == SANDBOX_AUTO && machine->kvm);
    bool usable = false;
    if (considered && !try_firecracker(options, machine, &usable, err))
        return false;
    *out = usable ? &firecracker_backend : &qemu_backend;
    return usable || qemu_backend.probe(options, machine, err);
}

bool backend_choose(const struct sandbox_options *options, struct machine *machine,
                    const struct backend **out, struct error *err)
{
    machine->kvm = kvm_works();
    return backend_choose_for(options, machine, out, err);
}

struct jail_limits backend_limits(const struct machine *machine)
{
    return (struct jail_limits){.cpus = machine->cpus,
                                .memory_bytes = machine->memory_bytes,
                                .file_bytes = MAX_OF(machine->memory_bytes, machine->disk_bytes),
                                .cgroup = machine->cgroup};
}
