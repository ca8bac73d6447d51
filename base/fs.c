#include "base/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"

/* The path may name a pipe whose writer never finishes. */
#define READ_TIMEOUT_MS (30 * SECOND_MS)

bool fs_read(const char *path, struct buf *out, struct error *err)
{
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_errno(err, "cannot read %s", path);
    if (!io_read_all(fd, deadline_in(READ_TIMEOUT_MS), out, err))
        return buf_check(out, path, err) && error_wrap(err, "cannot read %s", path);
    return true;
}

static bool fill(int fd, struct span bytes, mode_t mode, struct error *err)
{
    if (!io_write_all(fd, bytes, DEADLINE_NEVER, err))
        return false;
    return (fchmod(fd, mode) == 0 && fsync(fd) == 0) || error_errno(err, "sync");
}

bool fs_write(const char *path, struct span bytes, mode_t mode, struct error *err)
{
    AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", path);
    AUTO_FD fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot write %s", path);
    if (fill(fd, bytes, mode, err) && (rename(temporary, path) == 0 || error_errno(err, "rename")))
        return true;
    unlink(temporary);
    return error_wrap(err, "cannot write %s", path);
}

bool fs_make_dirs(const char *path, mode_t mode, struct error *err)
{
    size_t len = strlen(path);
    for (size_t end = 1; end <= len; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        AUTO_FREE char *part = xstrndup(path, end);
        if (mkdir(part, mode) < 0 && errno != EEXIST)
            return error_errno(err, "cannot create %s", part);
    }
    struct stat st;
    if (stat(path, &st) < 0 || !S_ISDIR(st.st_mode))
        return error_set(err, ERR_INVALID, "%s is not a folder", path);
    return true;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *at)
{
    (void)st;
    (void)type;
    (void)at;
    return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

bool fs_remove_tree(const char *path, struct error *err)
{
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0 && errno != ENOENT)
        return error_errno(err, "cannot remove %s", path);
    return true;
}

bool fs_list(const char *path, struct strlist *out, struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return error_errno(err, "cannot list %s", path);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            strlist_add(out, name);
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool fs_find_program(const char *name, char **out, struct error *err)
{
    const char *path = getenv("PATH");
    AUTO_FREE char *folders =
        xasprintf("%s:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", path == NULL ? "" : path);
    struct span rest = span_of(folders);
    for (struct span folder; span_take_field(&rest, ':', &folder);) {
        /* A relative entry could lead into a repository under review. */
        if (!span_starts(folder, "/"))
            continue;
        AUTO_FREE char *candidate = xasprintf("%.*s/%s", SPAN_ARG(folder), name);
        struct stat st;
        if (stat(candidate, &st) == 0 && S_ISREG(st.st_mode) && access(candidate, X_OK) == 0) {
            *out = TAKE(candidate);
            return true;
        }
    }
    return error_set(err, ERR_NOT_FOUND, "the program %s is not installed", name);
}
