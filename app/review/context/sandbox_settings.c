#include "app/review/context/sandbox_settings.h"

#include <sys/statvfs.h>
#include <unistd.h>

/* A review holds this many VMs at once. */
#define LEAST_VMS 3
#define MOST_VMS 4096
#define TIB (KIB * GIB)

static int64_t host_cpus(void)
{
    return MAX_OF(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

static bool load_backend(const struct settings *s, struct sandbox_options *out, struct error *err)
{
    static const char *const names[] = {[SANDBOX_AUTO] = "auto",
                                        [SANDBOX_FIRECRACKER] = "firecracker",
                                        [SANDBOX_QEMU] = "qemu",
                                        NULL};
    int backend = SANDBOX_AUTO;
    if (!settings_choice(s, "SANDBOX_BACKEND", names, &backend, err) ||
        !settings_flag(s, "SANDBOX_ALLOW_EMULATION", &out->allow_emulation, err))
        return false;
    out->backend = (enum sandbox_backend)backend;
    out->firecracker = settings_get(s, "SANDBOX_FIRECRACKER", NULL);
    out->cgroup = settings_get(s, "SANDBOX_CGROUP", NULL);
    if (out->firecracker != NULL && out->firecracker[0] != '/')
        return error_set(err, ERR_INVALID, "GLOVEBOX_SANDBOX_FIRECRACKER must be an absolute path");
    return true;
}

static bool load_size(const struct settings *s, struct sandbox_options *out, struct error *err)
{
    int64_t cpus = MIN_OF(host_cpus(), 2);
    out->memory_bytes = 2 * GIB;
    out->disk_bytes = 20 * GIB;
    if (!settings_number(s, "SANDBOX_CPUS", 1, 32, &cpus, err) ||
        !settings_size(s, "SANDBOX_MEMORY", 256 * MIB, TIB, &out->memory_bytes, err) ||
        !settings_size(s, "SANDBOX_DISK", 64 * MIB, TIB, &out->disk_bytes, err))
        return false;
    out->cpus = (unsigned)cpus;
    out->memory_bytes -= out->memory_bytes % MIB;
    out->disk_bytes -= out->disk_bytes % MIB;
    return true;
}

/* As many as fit in three quarters of the memory, and at most four for each CPU. */
static int64_t default_max_vms(uint64_t vm_memory_bytes)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    int64_t fitting = MIN_OF((int64_t)(memory / 4 * 3 / vm_memory_bytes), 4 * host_cpus());
    return MAX_OF(fitting, LEAST_VMS);
}

static bool load_capacity(const struct settings *s, struct sandbox_options *out, struct error *err)
{
    int64_t max_vms = default_max_vms(out->memory_bytes);
    struct statvfs disk;
    if (statvfs(out->data_dir, &disk) == 0)
        out->max_snapshot_bytes = disk.f_blocks * disk.f_frsize / 2;
    if (!settings_number(s, "SANDBOX_MAX_VMS", LEAST_VMS, MOST_VMS, &max_vms, err) ||
        !settings_size(s, "SANDBOX_MAX_MEMORY", LEAST_VMS * out->memory_bytes, KIB * TIB,
                       &out->max_memory_bytes, err) ||
        !settings_size(s, "SANDBOX_MAX_SNAPSHOT_DISK", MIB, KIB * TIB, &out->max_snapshot_bytes,
                       err))
        return false;
    out->max_vms = (unsigned)max_vms;
    return true;
}

bool sandbox_settings_load(const struct settings *settings, struct sandbox_options *out,
                           struct error *err)
{
    struct sandbox_options options = {.image_dir = settings_get(settings, "IMAGE_DIR", NULL)};
    if (!load_backend(settings, &options, err) || !load_size(settings, &options, err) ||
        !settings_data_dir(settings, &options.data_dir, err) ||
        !load_capacity(settings, &options, err))
        return false;
    *out = options;
    return true;
}
