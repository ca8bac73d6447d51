/* view.c: the folders are taken as detached mounts first, and attached once the old root has gone.
 * So no link in a path can lead a mount point out of the new one. */
#include "app/confine/view.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fs.h"

#define INERT (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC)

struct detached {
    struct strlist paths;
    int *mounts; /* one for each */
};

void view_release(struct confine_view *view)
{
    strlist_release(&view->read_only);
    strlist_release(&view->writable);
}

static void detached_release(struct detached *detached)
{
    for (size_t i = 0; i < detached->paths.len; i++)
        fd_close(&detached->mounts[i]);
    free(detached->mounts);
    strlist_release(&detached->paths);
}

static bool take(const char *path, uint64_t attributes, struct detached *out, struct error *err)
{
    AUTO_FD tree = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    if (tree < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    struct mount_attr wanted = {.attr_set = attributes};
    if (tree < 0 ||
        mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &wanted, sizeof wanted) < 0)
        return error_errno(err, "cannot take a view of %s", path);
    size_t count = out->paths.len;
    *ARRAY_PUSH(out->mounts, count) = TAKE_FD(tree);
    strlist_add(&out->paths, path);
    return true;
}

static bool take_all(const struct strlist *paths, uint64_t attributes, struct detached *out,
                     struct error *err)
{
    for (size_t i = 0; i < paths->len; i++) {
        if (!take(paths->items[i], attributes, out, err))
            return false;
    }
    return true;
}

/* Only the tests' build: it needs a /proc, and the symbols of its libraries. */
static void add_for_sanitizers(struct strlist *paths)
{
#ifdef __SANITIZE_ADDRESS__
    strlist_add_all(paths, "/proc", "/usr/lib", "/lib", NULL);
#else
    (void)paths;
#endif
}

/* /proc only serves as a folder that is sure to exist. */
static bool change_root(struct error *err)
{
    const unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC;
    if (mount("none", "/proc", "tmpfs", flags, "size=4k,mode=755") < 0 || chdir("/proc") < 0)
        return error_errno(err, "cannot mount an empty root");
    if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0)
        return error_errno(err, "cannot change to an empty root");
    return true;
}

static bool attach(const struct detached *detached, struct error *err)
{
    for (size_t i = 0; i < detached->paths.len; i++) {
        const char *path = detached->paths.items[i];
        if (!fs_make_dirs(path, 0700, err))
            return false;
        if (move_mount(detached->mounts[i], "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) < 0)
            return error_errno(err, "cannot show %s", path);
    }
    struct mount_attr wanted = {.attr_set = MOUNT_ATTR_RDONLY};
    return mount_setattr(AT_FDCWD, "/", 0, &wanted, sizeof wanted) == 0 ||
           error_errno(err, "cannot make the root read-only");
}

bool view_enter(const struct confine_view *view, struct error *err)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return error_errno(err, "cannot detach from the host's mounts");

    __attribute__((cleanup(detached_release))) struct detached detached = {0};
    AUTO_STRLIST extras = {0};
    add_for_sanitizers(&extras);
    return take_all(&extras, INERT | MOUNT_ATTR_RDONLY, &detached, err) &&
           take_all(&view->read_only, INERT | MOUNT_ATTR_RDONLY, &detached, err) &&
           take_all(&view->writable, INERT, &detached, err) && change_root(err) &&
           attach(&detached, err);
}
