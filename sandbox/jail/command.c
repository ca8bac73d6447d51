#include "sandbox/jail/command.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"

#define FOLDER_BYTES "1048576"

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
    AUTO_FREE char *bubblewrap = NULL;
    if (!fs_find_program("bwrap", &bubblewrap, err))
        return false;
    strlist_add(argv, bubblewrap);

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
