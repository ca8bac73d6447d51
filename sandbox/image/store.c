#include "sandbox/image/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/fs.h"
#include "base/log.h"
#include "sandbox/image/image.h"

#define VERSIONS ".versions"

struct image_store {
    char *directory;
    char *versions;
    char *scratch;
    char *draft;
    int lock_fd;
};

static bool list_named_versions(const struct image_store *store, struct strlist *out,
                                struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_list(store->directory, &names, err))
        return false;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *link = xasprintf("%s/%s", store->directory, names.items[i]);
        AUTO_FREE char *target = realpath(link, NULL);
        if (target != NULL)
            strlist_add(out, target);
    }
    return true;
}

static bool sweep(const struct image_store *store, struct error *err)
{
    AUTO_STRLIST named = {0};
    AUTO_STRLIST versions = {0};
    if (!list_named_versions(store, &named, err) || !fs_list(store->versions, &versions, err))
        return false;
    for (size_t i = 0; i < versions.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", store->versions, versions.items[i]);
        if (strlist_has(&named, path))
            continue;
        AUTO_FD fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && !fs_remove_tree(path, err))
            return false;
    }
    return true;
}

static bool lock(struct image_store *store, const char *image_dir, struct error *err)
{
    AUTO_FREE char *versions = xasprintf("%s/" VERSIONS, image_dir);
    if (!fs_make_dirs(versions, 0755, err))
        return false;
    if ((store->directory = realpath(image_dir, NULL)) == NULL ||
        (store->versions = realpath(versions, NULL)) == NULL ||
        (store->lock_fd = open(versions, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(err, "cannot open %s", versions);
    if (flock(store->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    log_warn("waiting for another build in %s", image_dir);
    return flock(store->lock_fd, LOCK_EX) == 0 || error_errno(err, "cannot lock %s", versions);
}

bool image_store_open(const char *image_dir, struct image_store **out, struct error *err)
{
    AUTO(image_store) store = xcalloc(1, sizeof *store);
    store->lock_fd = -1;
    if (!lock(store, image_dir, err) || !sweep(store, err))
        return false;

    char id[17];
    crypto_random_id(id, sizeof id);
    store->draft = xasprintf("%s/%s", store->versions, id);
    store->scratch = xasprintf("%s/scratch", store->versions);
    if (!fs_make_dirs(store->draft, 0755, err) || !fs_make_dirs(store->scratch, 0700, err))
        return false;
    *out = TAKE(store);
    return true;
}

void image_store_free(struct image_store *store)
{
    if (store == NULL)
        return;
    struct error err = {0};
    if (store->draft != NULL && !sweep(store, &err))
        log_warn("%s", err.message);
    fd_close(&store->lock_fd);
    free(store->directory);
    free(store->versions);
    free(store->scratch);
    free(store->draft);
    free(store);
}

const char *image_store_scratch(const struct image_store *store)
{
    return store->scratch;
}

const char *image_store_draft(const struct image_store *store)
{
    return store->draft;
}

bool image_store_check_free(const struct image_store *store, const char *name, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", store->directory, name);
    struct stat st;
    return lstat(path, &st) < 0 || S_ISLNK(st.st_mode) ||
           error_set(err, ERR_INVALID, "%s was not made by a build: move it away first", path);
}

static bool settle(const char *directory, const char *name, mode_t mode, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", directory, name);
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fchmod(fd, mode) == 0 && fsync(fd) == 0) ||
           error_errno(err, "cannot write %s", path);
}

bool image_store_publish(struct image_store *store, const char *name, struct error *err)
{
    static const char *const files[] = {IMAGE_KERNEL_FILE, IMAGE_ROOT_FILE, IMAGE_MODULES_FILE,
                                        IMAGE_MANIFEST_FILE};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        if (!settle(store->draft, files[i], 0444, err))
            return false;
    }
    if (!settle(store->draft, ".", 0755, err))
        return false;

    /* A relative link, so that the whole folder can be moved or copied. */
    AUTO_FREE char *target = xasprintf(VERSIONS "/%s", basename(store->draft));
    AUTO_FREE char *link = xasprintf("%s/link", store->scratch);
    AUTO_FREE char *path = xasprintf("%s/%s", store->directory, name);
    return (symlink(target, link) == 0 && rename(link, path) == 0) ||
           error_errno(err, "cannot replace %s", path);
}
