/* template.c: templates, as one kept snapshot for each key. Whoever builds or
 * removes one holds the lock of the folder of all templates. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/log.h"
#include "sandbox/vm/remote.h"
#include "sandbox/vm/template_boot.h"

#define TEMPLATES_KEPT 8
#define WAIT_PATIENCE_MS HOUR_MS
#define LOCK_RETRY_MS 100

static char *path_of(const struct sandbox *sandbox, const char *folder, const char *file)
{
    return xasprintf("%s/%s/%s", sandbox->template_dir, folder, file);
}

static bool load(struct sandbox *sandbox, const struct image *image, const char *key,
                 struct snapshot **out, struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", sandbox->template_dir, key);
    if (!kept_load(sandbox, image, key, folder, NULL, out, err))
        return false;
    (*out)->is_template = true;

    /* Its time says when the template was last used. */
    AUTO_FREE char *checksums = path_of(sandbox, key, KEPT_CHECKSUMS);
    utimensat(AT_FDCWD, checksums, NULL, 0);
    return true;
}

static time_t last_use(const struct sandbox *sandbox, const char *name)
{
    AUTO_FREE char *path = path_of(sandbox, name, KEPT_CHECKSUMS);
    struct stat st;
    return stat(path, &st) == 0 ? st.st_mtime : 0;
}

/* Keeps those that were used last. A process that has one open loses nothing. */
static bool prune(const struct sandbox *sandbox, struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_list(sandbox->template_dir, &names, err))
        return false;
    for (size_t i = 0; i < names.len; i++) {
        time_t used = last_use(sandbox, names.items[i]);
        size_t newer = 0;
        for (size_t j = 0; j < names.len; j++)
            newer += last_use(sandbox, names.items[j]) > used;
        AUTO_FREE char *folder = path_of(sandbox, names.items[i], "");
        if (newer >= TEMPLATES_KEPT && !fs_remove_tree(folder, err))
            return false;
    }
    return true;
}

static bool lock_templates(const char *template_dir, struct deadline by, int *out,
                           struct error *err)
{
    AUTO_FD fd = open(template_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || deadline_passed(by))
            return error_errno(err, "cannot lock %s", template_dir);
        deadline_sleep(deadline_in(LOCK_RETRY_MS));
    }
    *out = TAKE_FD(fd);
    return true;
}

static bool build(struct sandbox *sandbox, const struct image *image, const char *key,
                  struct snapshot **out, struct error *err)
{
    AUTO_FD lock = -1;
    if (!lock_templates(sandbox->template_dir, deadline_in(WAIT_PATIENCE_MS), &lock, err))
        return false;

    /* Whoever held the lock may have built this one. */
    if (load(sandbox, image, key, out, err))
        return true;
    if (err->kind != ERR_NOT_FOUND)
        log_warn("%s; building it again", err->message);
    log_info("booting a template of the image %s", image->name);
    AUTO(snapshot) booted = NULL;
    AUTO_FREE char *folder = xasprintf("%s/%s", sandbox->template_dir, key);
    return template_boot(sandbox, image, key, &booted, err) &&
           snapshot_keep(booted, folder, span_of(""), err) && prune(sandbox, err) &&
           load(sandbox, image, key, out, err);
}

bool sandbox_key(struct sandbox *sandbox, const char *name, char key[static SHA256_HEX_SIZE],
                 struct error *err)
{
    if (sandbox->is_remote)
        return remote_key(sandbox, name, key, err);
    AUTO(image) image = NULL;
    if (!image_open(sandbox->image_dir, name, &image, err))
        return false;
    template_key(sandbox, image, key);
    return true;
}

bool sandbox_template(struct sandbox *sandbox, const char *name, struct snapshot **out,
                      struct error *err)
{
    if (sandbox->is_remote)
        return remote_template(sandbox, name, out, err);
    AUTO(image) image = NULL;
    if (!image_open(sandbox->image_dir, name, &image, err))
        return false;
    char key[SHA256_HEX_SIZE];
    template_key(sandbox, image, key);
    struct error ignored = {0};
    if (load(sandbox, image, key, out, &ignored))
        return true;

    /* The slot comes first: the lock's next holder may have every slot, and wait for us. */
    unsigned slot = 0;
    if (!capacity_take(sandbox->capacity, CAPACITY_NO_TIER, deadline_in(WAIT_PATIENCE_MS), &slot,
                       err))
        return false;
    bool built = build(sandbox, image, key, out, err);
    capacity_release(sandbox->capacity, slot);
    return built;
}

void template_discard(const struct snapshot *snapshot)
{
    AUTO_FREE char *path = path_of(snapshot->sandbox, snapshot->key, KEPT_CHECKSUMS);
    unlink(path);
}
