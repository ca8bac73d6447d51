#include "app/review/context/sandbox_settings.h"

#include <sys/statvfs.h>
#include <unistd.h>

/* A review holds this many VMs at once. */
#define LEAST_VMS 3

static int64_t host_cpus(void)
{
    return MAX_OF(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

/* As many as fit in three quarters of the memory, and at most four for each CPU. */
static int64_t default_max_vms(uint64_t vm_memory_bytes)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    int64_t fitting = MIN_OF((int64_t)(memory / 4 * 3 / vm_memory_bytes), 4 * host_cpus());
    return MAX_OF(fitting, LEAST_VMS);
}

static int64_t half_of_file_system(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 ? (int64_t)(disk.f_blocks * disk.f_frsize / 2) : 0;
}

static uint64_t whole_mebibytes(const struct settings *s, const char *name)
{
    return (uint64_t)settings_number(s, name) / MIB * MIB;
}

bool sandbox_settings_load(const struct settings *s, struct sandbox_options *out, struct error *err)
{
    const char *data_dir = NULL;
    if (!settings_check(s, "SANDBOX_", err) || !settings_data_dir(s, &data_dir, err))
        return false;
    uint64_t memory_bytes = whole_mebibytes(s, "SANDBOX_MEMORY");
    *out = (struct sandbox_options){
        .data_dir = data_dir,
        .image_dir = settings_get(s, "IMAGE_DIR"),
        .backend = (enum sandbox_backend)settings_choice(s, "SANDBOX_BACKEND"),
        .firecracker = settings_get(s, "SANDBOX_FIRECRACKER"),
        .allow_emulation = settings_switch(s, "SANDBOX_ALLOW_EMULATION"),
        .cpus = (unsigned)settings_number_or(s, "SANDBOX_CPUS", MIN_OF(host_cpus(), 2)),
        .memory_bytes = memory_bytes,
        .disk_bytes = whole_mebibytes(s, "SANDBOX_DISK"),
        .cgroup = settings_get(s, "SANDBOX_CGROUP"),
        .max_vms =
            (unsigned)settings_number_or(s, "SANDBOX_MAX_VMS", default_max_vms(memory_bytes)),
        .max_memory_bytes = (uint64_t)settings_number(s, "SANDBOX_MAX_MEMORY"),
        .max_snapshot_bytes = (uint64_t)settings_number_or(s, "SANDBOX_MAX_SNAPSHOT_DISK",
                                                           half_of_file_system(data_dir)),
    };
    if (out->firecracker != NULL && out->firecracker[0] != '/')
        return error_set(err, ERR_INVALID, "GLOVEBOX_SANDBOX_FIRECRACKER must be an absolute path");
    if (out->max_memory_bytes != 0 && out->max_memory_bytes < LEAST_VMS * memory_bytes)
        return error_set(
            err, ERR_INVALID,
            "GLOVEBOX_SANDBOX_MAX_MEMORY must be at least %d times GLOVEBOX_SANDBOX_MEMORY",
            LEAST_VMS);
    return true;
}

static uint64_t enlarged(const struct settings *s, const char *name, uint64_t computed,
                         uint64_t usual, uint64_t wanted, struct strlist *advice)
{
    uint64_t most = MAX_OF((uint64_t)settings_number_or(s, name, (int64_t)computed), usual);
    if (wanted <= most)
        return MAX_OF(wanted, usual);
    AUTO_FREE char *shown = settings_format_size(most);
    strlist_addf(advice,
                 "The config's `vm` asks for more than the %s that " SETTINGS_PREFIX "%s allows.",
                 shown, name);
    return most;
}

void sandbox_settings_enlarge(const struct settings *s, struct vm_size wanted,
                              struct sandbox_options *options, struct strlist *advice)
{
    uint64_t slot_bytes = options->memory_bytes;
    uint64_t most_slots = options->max_vms / LEAST_VMS;
    uint64_t fitting = most_slots * slot_bytes;
    if (options->max_memory_bytes != 0)
        fitting = MIN_OF(fitting, options->max_memory_bytes / LEAST_VMS / MIB * MIB);

    options->cpus = (unsigned)enlarged(s, "SANDBOX_LARGEST_CPUS", (uint64_t)MIN_OF(host_cpus(), 8),
                                       options->cpus, wanted.cpus, advice);
    uint64_t memory =
        enlarged(s, "SANDBOX_LARGEST_MEMORY", fitting, slot_bytes, wanted.memory_bytes, advice);
    uint64_t disk = enlarged(s, "SANDBOX_LARGEST_DISK", 2 * options->disk_bytes,
                             options->disk_bytes, wanted.disk_bytes, advice);
    options->memory_bytes = memory / MIB * MIB;
    options->disk_bytes = disk / MIB * MIB;
    /* Where the operator allows more than fits, such a review has the host to itself. */
    uint64_t slots = (options->memory_bytes + slot_bytes - 1) / slot_bytes;
    options->extra_slots = (unsigned)MIN_OF(slots, most_slots) - 1;
}
