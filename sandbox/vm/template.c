/* template.c: templates on disk, one folder for each key.
 *
 * A folder is filled under another name and then renamed, so readers need no lock.
 * Whoever builds or removes one holds the lock of the folder of all templates.
 * Nothing is synced: what a power cut damages fails its checksum, and is rebuilt. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/log.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/template_boot.h"

#define UNFINISHED "unfinished"
#define CHECKSUMS "checksums"
#define TEMPLATES_KEPT 8
#define WAIT_PATIENCE_MS HOUR_MS
#define LOCK_RETRY_MS 100

static char *path_of(const struct sandbox *sandbox, const char *folder, const char *file)
{
    return xasprintf("%s/%s/%s", sandbox->template_dir, folder, file);
}

static bool list_checksums(const struct snapshot *snapshot, struct buf *out, struct error *err)
{
    const int files[] = {snapshot->saved.state, snapshot->saved.memory, snapshot->disk};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        uint64_t sum = 0;
        if (!scratch_checksum(files[i], &sum, err))
            return false;
        buf_addf(out, "%016jx\n", (uintmax_t)sum);
    }
    return true;
}

static bool open_part(const struct snapshot *snapshot, const char *file, int *out,
                      struct error *err)
{
    AUTO_FREE char *path = path_of(snapshot->sandbox, snapshot->key, file);
    return scratch_open_shared(path, out, err);
}

static bool verify(const struct snapshot *snapshot, struct error *err)
{
    AUTO_FREE char *path = path_of(snapshot->sandbox, snapshot->key, CHECKSUMS);
    AUTO_BUF expected = BUF_INIT(KIB);
    AUTO_BUF found = BUF_INIT(KIB);
    if (!fs_read(path, &expected, err) || !list_checksums(snapshot, &found, err))
        return false;

    /* Its time says when the template was last used. */
    utimensat(AT_FDCWD, path, NULL, 0);
    return span_is(buf_span(&expected), buf_str(&found)) ||
           error_set(err, ERR_INVALID, "the template %s is damaged", snapshot->key);
}

static bool seal_memory(struct snapshot *snapshot, struct error *err)
{
    AUTO_FD on_disk = TAKE_FD(snapshot->saved.memory);
    return scratch_in_memory("memory", &snapshot->saved.memory, err) &&
           scratch_copy(on_disk, snapshot->saved.memory, err) &&
           scratch_freeze(&snapshot->saved.memory, err);
}

static bool load(struct sandbox *sandbox, const struct image *image, const char *key,
                 struct snapshot **out, struct error *err)
{
    AUTO(snapshot) snapshot = snapshot_new(sandbox, key);
    snapshot->is_template = true;
    if (!open_part(snapshot, "state", &snapshot->saved.state, err) ||
        !open_part(snapshot, "memory", &snapshot->saved.memory, err) ||
        !open_part(snapshot, "disk", &snapshot->disk, err) || !verify(snapshot, err) ||
        !scratch_open_shared(image->root, &snapshot->root, err) ||
        (sandbox->backend->needs_sealed_memory && !seal_memory(snapshot, err)))
        return false;
    snapshot_count(snapshot);
    *out = TAKE(snapshot);
    return true;
}

static bool store_part(const struct sandbox *sandbox, const char *file, int from, struct error *err)
{
    AUTO_FREE char *path = path_of(sandbox, UNFINISHED, file);
    AUTO_FD to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    if (to < 0)
        return error_errno(err, "cannot write %s", path);
    return scratch_copy(from, to, err) || error_wrap(err, "cannot write %s", path);
}

static bool store(const struct snapshot *snapshot, struct error *err)
{
    const struct sandbox *sandbox = snapshot->sandbox;
    AUTO_FREE char *unfinished = path_of(sandbox, UNFINISHED, "");
    AUTO_FREE char *checksums = path_of(sandbox, UNFINISHED, CHECKSUMS);
    AUTO_FREE char *finished = path_of(sandbox, snapshot->key, "");
    AUTO_BUF sums = BUF_INIT(KIB);
    return fs_remove_tree(unfinished, err) && fs_make_dirs(unfinished, 0700, err) &&
           store_part(sandbox, "state", snapshot->saved.state, err) &&
           store_part(sandbox, "memory", snapshot->saved.memory, err) &&
           store_part(sandbox, "disk", snapshot->disk, err) &&
           list_checksums(snapshot, &sums, err) &&
           fs_write(checksums, buf_span(&sums), 0600, err) && fs_remove_tree(finished, err) &&
           (rename(unfinished, finished) == 0 || error_errno(err, "cannot create %s", finished));
}

static time_t last_use(const struct sandbox *sandbox, const char *name)
{
    AUTO_FREE char *path = path_of(sandbox, name, CHECKSUMS);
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
    return template_boot(sandbox, image, key, &booted, err) && store(booted, err) &&
           prune(sandbox, err) && load(sandbox, image, key, out, err);
}

bool sandbox_template(struct sandbox *sandbox, const char *name, struct snapshot **out,
                      struct error *err)
{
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

void template_sweep(const char *template_dir)
{
    struct error err = {0};
    AUTO_FD lock = -1;
    AUTO_FREE char *unfinished = xasprintf("%s/" UNFINISHED, template_dir);
    if (lock_templates(template_dir, deadline_in(0), &lock, &err) &&
        !fs_remove_tree(unfinished, &err))
        log_warn("%s", err.message);
}

void template_discard(const struct snapshot *snapshot)
{
    AUTO_FREE char *path = path_of(snapshot->sandbox, snapshot->key, CHECKSUMS);
    unlink(path);
}
