#include "sandbox/jail/command.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/fs.h"

/* A range that systemd's and Debian's rules leave to nobody. Each VMM draws one id. */
#define FIRST_OWN_ID UINT32_C(0x70000000)
#define OWN_IDS (UINT32_C(1) << 24)
#define NOBODY 65534

#define FOLDER_BYTES "1048576"

static bool add_program(struct strlist *argv, const char *name, struct error *err)
{
    AUTO_FREE char *path = NULL;
    if (!fs_find_program(name, &path, err))
        return false;
    strlist_add(argv, path);
    return true;
}

/* False in a container that was given too few ids. */
static bool is_mapped(const char *map, uint32_t id)
{
    struct error ignored = {0};
    AUTO_BUF text = BUF_INIT(16 * KIB);
    if (!fs_read(map, &text, &ignored))
        return false;
    for (struct span rest = buf_span(&text);;) {
        uint64_t range[3]; /* the first id inside, the first outside, and how many */
        for (size_t i = 0; i < ARRAY_LEN(range); i++) {
            rest = span_trim(rest);
            if (!span_take_decimal(&rest, &range[i]))
                return false;
        }
        if (id >= range[0] && id - range[0] < range[2])
            return true;
    }
}

static bool can_become(uint32_t id)
{
    return is_mapped("/proc/self/uid_map", id) && is_mapped("/proc/self/gid_map", id);
}

struct identity {
    uint32_t id; /* of the user and the group; 0 to stay as we are */
    bool joins_kvm_group;
    gid_t kvm_group;
};

static struct identity choose_identity(bool kvm)
{
    struct stat device = {0};
    if (geteuid() != 0 || (kvm && (stat("/dev/kvm", &device) < 0 || !(device.st_mode & S_IWGRP))))
        return (struct identity){0};
    uint32_t id = 0;
    crypto_random(&id, sizeof id);
    id = FIRST_OWN_ID + id % OWN_IDS;
    if (!can_become(id))
        id = can_become(NOBODY) ? NOBODY : 0;
    return (struct identity){.id = id, .joins_kvm_group = kvm, .kvm_group = device.st_gid};
}

bool jail_has_own_user(bool kvm)
{
    return choose_identity(kvm).id != 0;
}

static bool add_identity(struct strlist *argv, bool kvm, struct error *err)
{
    struct identity identity = choose_identity(kvm);
    if (identity.id == 0)
        return true;
    if (!add_program(argv, "setpriv", err))
        return false;
    strlist_addf(argv, "--reuid=%u", identity.id);
    strlist_addf(argv, "--regid=%u", identity.id);
    if (identity.joins_kvm_group)
        strlist_addf(argv, "--groups=%u", identity.kvm_group);
    else
        strlist_add(argv, "--clear-groups");
    strlist_add(argv, "--");
    return true;
}

static bool add_resource_limits(struct strlist *argv, const struct jail_limits *limits,
                                struct error *err)
{
    if (!add_program(argv, "prlimit", err))
        return false;
    strlist_addf(argv, "--fsize=%ju", (uintmax_t)limits->file_bytes);
    strlist_add_all(argv, "--core=0", "--nofile=1024", "--", NULL);
    return true;
}

static void show(struct strlist *argv, const char *path)
{
    strlist_add_all(argv, "--ro-bind-try", path, path, NULL);
}

/* Where /usr is merged these are links, and a link costs less than a mount. */
static void show_folder_or_link(struct strlist *argv, const char *path)
{
    char target[PATH_MAX] = "";
    if (readlink(path, target, sizeof target - 1) > 0)
        strlist_add_all(argv, "--symlink", target, path, NULL);
    else
        show(argv, path);
}

/* There, QEMU finds its firmware by its own path. */
static bool is_system_program(const struct jail_spec *spec)
{
    return span_starts(span_of(spec->argv[0]), "/usr/");
}

/* A user of its own may have no right to walk the path. Any other must get a
 * read-only mount: it may own the program, and could rewrite it for later VMs. */
bool jail_command_needs_program_fd(const struct jail_spec *spec)
{
    return !is_system_program(spec) && jail_has_own_user(spec->kvm);
}

/* Returns its path in the jail, for the caller to free. */
static char *show_program(struct strlist *argv, const struct jail_spec *spec)
{
    const char *outside = spec->argv[0];
    if (jail_command_needs_program_fd(spec))
        return xasprintf("/proc/self/fd/%d", JAIL_PROGRAM_FD);
    char *inside =
        is_system_program(spec) ? xstrdup(outside) : xasprintf("/program/%s", basename(outside));
    strlist_add_all(argv, "--ro-bind", outside, inside, NULL);
    return inside;
}

static void add_files(struct strlist *argv, const struct jail_spec *spec)
{
    static const char *const libraries[] = {"/usr/lib", "/usr/lib64", "/lib", "/lib64"};
    for (size_t i = 0; i < ARRAY_LEN(libraries); i++)
        show_folder_or_link(argv, libraries[i]);
    show(argv, "/etc/ld.so.cache");
    for (const char *const *path = spec->visible; path != NULL && *path != NULL; path++)
        show(argv, *path);
    strlist_add_all(argv, "--dev-bind", "/dev/null", "/dev/null", "--dev-bind", "/dev/urandom",
                    "/dev/urandom", NULL);
    if (spec->kvm)
        strlist_add_all(argv, "--dev-bind", "/dev/kvm", "/dev/kvm", NULL);

    /* A VMM that keeps id 0 needs no capability to change the host's /proc/sys. */
    strlist_add_all(argv, "--proc", "/proc", "--remount-ro", "/proc", NULL);
    strlist_add_all(argv, "--size", FOLDER_BYTES, "--tmpfs", JAIL_FOLDER, "--chdir", JAIL_FOLDER,
                    "--remount-ro", "/", NULL);
}

static void add_descriptor(struct strlist *argv, const char *option, int fd)
{
    strlist_add(argv, option);
    strlist_addf(argv, "%d", fd);
}

bool jail_command_build(const struct jail_spec *spec, struct strlist *argv, struct error *err)
{
    if (!add_resource_limits(argv, &spec->limits, err) || !add_identity(argv, spec->kvm, err) ||
        !add_program(argv, "bwrap", err))
        return false;

    /* Not --die-with-parent: it follows the thread that started the VM, and it
     * races with start-up. sandbox_contain() does that job. */
    strlist_add_all(argv, "--unshare-all", "--unshare-user", "--as-pid-1", "--new-session",
                    "--cap-drop", "ALL", "--hostname", "vmm", NULL);
    AUTO_FREE char *program = show_program(argv, spec);
    add_files(argv, spec);
    add_descriptor(argv, "--seccomp", JAIL_FILTER_FD);
    add_descriptor(argv, "--info-fd", JAIL_INFO_FD);
    add_descriptor(argv, "--block-fd", JAIL_BLOCK_FD);
    strlist_add_all(argv, "--", program, NULL);
    for (const char *const *arg = spec->argv + 1; *arg != NULL; arg++)
        strlist_add(argv, *arg);
    return true;
}
