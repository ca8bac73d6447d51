#include <stdio.h>
#include <stdlib.h>

#include "base/fs.h"
#include "sandbox/jail/cgroup.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/internal.h"
#include "sandbox/vm/remote.h"

/* In the data folder. */
#define TEMPLATES "templates"
#define SCRATCH "scratch"
#define SLOTS "slots"

bool sandbox_check_isolation(const struct sandbox *sandbox, struct error *err)
{
    if (sandbox->machine.kvm || sandbox->machine.allow_emulation)
        return true;
    return error_set(err, ERR_REFUSED,
                     "/dev/kvm cannot be used, and emulation is no security boundary; for code "
                     "that you trust, set GLOVEBOX_SANDBOX_ALLOW_EMULATION=1");
}

void sandbox_sweep(const char *data_dir)
{
    AUTO_FREE char *templates = xasprintf("%s/" TEMPLATES, data_dir);
    AUTO_FREE char *scratch = xasprintf("%s/" SCRATCH, data_dir);
    AUTO_FREE char *slots = xasprintf("%s/" SLOTS, data_dir);
    kept_sweep(templates);
    scratch_sweep(scratch);
    capacity_sweep(slots);
}

bool sandbox_open(const struct sandbox_options *options, struct sandbox **out, struct error *err)
{
    AUTO(sandbox) sandbox = xcalloc(1, sizeof *sandbox);
    sandbox->image_dir = xstrdup(options->image_dir);
    sandbox->template_dir = xasprintf("%s/" TEMPLATES, options->data_dir);
    sandbox->scratch_dir = xasprintf("%s/" SCRATCH, options->data_dir);
    if (!cgroup_find(options->cgroup, &sandbox->cgroup, err))
        return false;
    sandbox->machine = (struct machine){.scratch_dir = sandbox->scratch_dir,
                                        .cpus = options->cpus,
                                        .memory_bytes = options->memory_bytes,
                                        .disk_bytes = options->disk_bytes,
                                        .cgroup = sandbox->cgroup,
                                        .allow_emulation = options->allow_emulation};
    AUTO_FREE char *slots = xasprintf("%s/" SLOTS, options->data_dir);
    if (!backend_choose(options, &sandbox->machine, &sandbox->backend, err) ||
        !sandbox_check_isolation(sandbox, err) || !fs_make_dirs(sandbox->template_dir, 0700, err) ||
        !fs_make_dirs(sandbox->scratch_dir, 0700, err) ||
        !capacity_open(slots, options, &sandbox->capacity, err))
        return false;
    sandbox->can_overlay = drive_probe(sandbox->backend->overlay_drive, &sandbox->why_no_overlay);
    sandbox_sweep(options->data_dir);
    *out = TAKE(sandbox);
    return true;
}

void sandbox_free(struct sandbox *sandbox)
{
    if (sandbox == NULL)
        return;
    if (sandbox->is_remote)
        remote_close(sandbox);
    capacity_free(sandbox->capacity);
    free(sandbox->machine.program);
    free(sandbox->cgroup);
    free(sandbox->scratch_dir);
    free(sandbox->template_dir);
    free(sandbox->image_dir);
    free(sandbox);
}

void sandbox_describe(const struct sandbox *sandbox, struct sandbox_facts *out)
{
    *out = (struct sandbox_facts){.backend = sandbox->backend->name,
                                  .program = sandbox->machine.program,
                                  .kvm = sandbox->machine.kvm,
                                  .nested = backend_host_allows_nesting("/sys/module"),
                                  .own_user = jail_has_own_user(sandbox->machine.kvm),
                                  .cgroups = sandbox->cgroup != NULL,
                                  .reflinks = scratch_has_reflinks(sandbox->scratch_dir)};
    if (sandbox->machine.untested)
        out->untested_version = sandbox->machine.version;
    const char *forks =
        out->reflinks ? "share disk blocks by reflink" : "share disk blocks by overlay";
    if (!out->reflinks && !sandbox->can_overlay) {
        out->why_forks_copy = sandbox->why_no_overlay.message;
        forks = "copy the disk";
    }
    snprintf(out->summary, sizeof out->summary,
             "%s %s; confined by bubblewrap and seccomp, %s; %s; forks %s", out->backend,
             out->kvm ? "with KVM" : "emulated, which is no security boundary",
             out->own_user ? "under a user id of its own" : "under this user id",
             out->cgroups ? "limited by cgroup v2" : "no cgroup v2 is delegated", forks);
}

bool sandbox_reserve(struct sandbox *sandbox, unsigned tiers, struct deadline by, struct error *err)
{
    if (sandbox->is_remote)
        return remote_reserve(sandbox, tiers, by, err);
    return capacity_reserve(sandbox->capacity, tiers, by, err);
}
