/* kept.c: a snapshot in a folder, for later processes.
 *
 * A folder is filled under another name and then renamed, so readers need no lock.
 * Its writer keeps it locked, which tells it from what a dead one left.
 * The large files are not synced: what a power cut damages fails its checksum. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/remote.h"
#include "sandbox/vm/template_boot.h"

#define UNFINISHED ".unfinished-"
#define NOTE "note"

/* KEPT_CHECKSUMS has a line for the key, one for the note, and one for each of these. */
enum kept_part { PART_STATE, PART_MEMORY, PART_DISK, PARTS };
static const char *const part_names[PARTS] = {"state", "memory", "disk"};

static char *parent_of(const char *path)
{
    size_t len = (size_t)(path_name(path) - path);
    return len == 0 ? xstrdup("./") : xstrndup(path, len);
}

static char *unfinished_name(const char *path)
{
    AUTO_FREE char *parent = parent_of(path);
    char id[17];
    crypto_random_id(id, sizeof id);
    return xasprintf("%s" UNFINISHED "%s", parent, id);
}

static bool check_name(const char *path, struct error *err)
{
    char first = path_name(path)[0];
    return (first != '\0' && first != '.') ||
           error_set(err, ERR_INVALID, "%s is no name for a kept snapshot", path);
}

bool kept_remove(const char *path, struct error *err)
{
    if (!check_name(path, err))
        return false;

    /* A full disk may have no room for a new name. */
    AUTO_FREE char *aside = unfinished_name(path);
    return fs_remove_tree(rename(path, aside) == 0 ? aside : path, err);
}

void kept_sweep(const char *parent)
{
    struct error err = {0};
    AUTO_STRLIST names = {0};
    if (!fs_list(parent, &names, &err))
        return;
    for (size_t i = 0; i < names.len; i++) {
        if (!span_starts(span_of(names.items[i]), UNFINISHED))
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", parent, names.items[i]);
        AUTO_FD lock = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0 && !fs_remove_tree(path, &err))
            log_warn("%s", err.message);
    }
}

uint64_t kept_size(const char *path)
{
    struct error ignored = {0};
    AUTO_STRLIST names = {0};
    uint64_t bytes = 0;
    if (!fs_list(path, &names, &ignored))
        return 0;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *file = xasprintf("%s/%s", path, names.items[i]);
        struct stat st;
        if (lstat(file, &st) == 0)
            bytes += (uint64_t)st.st_blocks * S_BLKSIZE;
    }
    return bytes;
}

static bool add_checksum(struct buf *sums, int fd, struct error *err)
{
    uint64_t sum = 0;
    if (!scratch_checksum(fd, &sum, err))
        return false;
    buf_addf(sums, "%016jx\n", (uintmax_t)sum);
    return true;
}

/* A sweep may remove the folder before it is locked. */
static bool make_locked_folder(const char *path, int *out, struct error *err)
{
    for (;;) {
        if (mkdir(path, 0700) < 0)
            return error_errno(err, "cannot create a folder");
        AUTO_FD lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (lock >= 0 && flock(lock, LOCK_EX) == 0 && access(path, F_OK) == 0) {
            *out = TAKE_FD(lock);
            return true;
        }
        if (errno != ENOENT)
            return error_errno(err, "cannot lock a folder");
    }
}

static bool copy_part(const struct snapshot *snapshot, enum kept_part part, int to,
                      struct error *err)
{
    if (part == PART_DISK)
        return disk_copy(snapshot->disk, to, err);
    return scratch_copy(part == PART_STATE ? snapshot->saved.state : snapshot->saved.memory, to,
                        err);
}

static bool write_part(const struct snapshot *snapshot, enum kept_part part, const char *folder,
                       struct buf *sums, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, part_names[part]);
    AUTO_FD to = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0444);

    /* Whatever the umask: a jail may have another user id. */
    if (to < 0 || fchmod(to, 0444) < 0)
        return error_errno(err, "cannot create a file");
    return copy_part(snapshot, part, to, err) && add_checksum(sums, to, err);
}

static bool fill(const struct snapshot *snapshot, const char *folder, struct span note,
                 struct error *err)
{
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(note, digest);
    AUTO_BUF sums = BUF_INIT(KIB);
    buf_addf(&sums, "%s\n%s\n", snapshot->key, digest);
    for (enum kept_part part = 0; part < PARTS; part++) {
        if (!write_part(snapshot, part, folder, &sums, err))
            return false;
    }
    AUTO_FREE char *note_path = xasprintf("%s/" NOTE, folder);
    AUTO_FREE char *sums_path = xasprintf("%s/" KEPT_CHECKSUMS, folder);
    return fs_write(note_path, note, 0600, err) && fs_write(sums_path, buf_span(&sums), 0600, err);
}

static bool put_in_place(const char *unfinished, const char *path, struct error *err)
{
    while (rename(unfinished, path) < 0) {
        if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
            return error_errno(err, "cannot rename a folder");
        if (!kept_remove(path, err))
            return false;
    }
    return true;
}

bool snapshot_keep(const struct snapshot *snapshot, const char *path, struct span note,
                   struct error *err)
{
    if (snapshot->sandbox->is_remote)
        return remote_keep(snapshot, path, note, err);
    AUTO_FREE char *parent = parent_of(path);
    if (!check_name(path, err) || !fs_make_dirs(parent, 0700, err))
        return false;
    kept_sweep(parent);
    AUTO_FREE char *unfinished = unfinished_name(path);
    AUTO_FD lock = -1;
    if (make_locked_folder(unfinished, &lock, err) && fill(snapshot, unfinished, note, err) &&
        put_in_place(unfinished, path, err))
        return true;
    struct error cleaning = {0};
    if (!fs_remove_tree(unfinished, &cleaning))
        log_warn("%s", cleaning.message);
    return error_wrap(err, "cannot keep a snapshot in %s", path);
}

static bool damaged(const char *path, struct error *err)
{
    return error_set(err, ERR_INVALID, "the snapshot in %s is damaged", path);
}

/* The views lead into `text`. */
struct checksums {
    struct span key;
    struct span note;
    struct span parts;
};

static bool read_checksums(const char *path, struct buf *text, struct checksums *out,
                           struct error *err)
{
    AUTO_FREE char *file = xasprintf("%s/" KEPT_CHECKSUMS, path);
    if (!fs_read(file, text, err))
        return err->kind == ERR_TOO_BIG ? damaged(path, err) : false;
    out->parts = buf_span(text);
    if (!span_take_line(&out->parts, &out->key) || !span_take_line(&out->parts, &out->note))
        return damaged(path, err);
    return true;
}

static bool read_note(const char *path, struct span expected, struct buf *out, struct error *err)
{
    AUTO_FREE char *file = xasprintf("%s/" NOTE, path);
    AUTO_BUF note = BUF_INIT(out->limit - out->len);
    if (!fs_read(file, &note, err))
        return err->kind == ERR_NOT_FOUND ? damaged(path, err) : false;
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(buf_span(&note), digest);
    if (!span_is(expected, digest))
        return damaged(path, err);
    buf_add(out, buf_span(&note));
    return true;
}

bool kept_read_note(const char *path, struct buf *note, struct error *err)
{
    AUTO_BUF text = BUF_INIT(KIB);
    struct checksums expected;
    return read_checksums(path, &text, &expected, err) && read_note(path, expected.note, note, err);
}

static bool open_parts(struct snapshot *snapshot, const char *path, struct span expected,
                       struct error *err)
{
    AUTO_FD disk = -1;
    int *const fds[PARTS] = {&snapshot->saved.state, &snapshot->saved.memory, &disk};
    AUTO_BUF found = BUF_INIT(KIB);
    for (enum kept_part part = 0; part < PARTS; part++) {
        AUTO_FREE char *file = xasprintf("%s/%s", path, part_names[part]);
        if (!scratch_open_shared(file, fds[part], err))
            return err->kind == ERR_NOT_FOUND ? damaged(path, err) : false;
        if (!add_checksum(&found, *fds[part], err))
            return error_wrap(err, "%s", file);
    }
    if (!span_is(expected, buf_str(&found)))
        return damaged(path, err);
    return disk_from_file(TAKE_FD(disk), &snapshot->disk, err);
}

static bool seal_memory(struct snapshot *snapshot, struct error *err)
{
    AUTO_FD on_disk = TAKE_FD(snapshot->saved.memory);
    return scratch_in_memory("memory", &snapshot->saved.memory, err) &&
           scratch_copy(on_disk, snapshot->saved.memory, err) &&
           scratch_freeze(&snapshot->saved.memory, err);
}

bool kept_load(struct sandbox *sandbox, const struct image *image, const char *key,
               const char *path, struct buf *note, struct snapshot **out, struct error *err)
{
    AUTO_BUF text = BUF_INIT(KIB);
    struct checksums expected;
    if (!read_checksums(path, &text, &expected, err))
        return false;
    if (!span_is(expected.key, key))
        return error_set(err, ERR_INVALID,
                         "the snapshot in %s was made with another image, VM size, VMM, guest "
                         "agent or host",
                         path);
    AUTO(snapshot) snapshot = snapshot_new(sandbox, key);
    snapshot->is_kept = true;
    if (!open_parts(snapshot, path, expected.parts, err) ||
        !scratch_open_shared(image->root, &snapshot->root, err))
        return false;
    if (sandbox->backend->needs_sealed_memory && !seal_memory(snapshot, err))
        return false;
    if (note != NULL && !read_note(path, expected.note, note, err))
        return false;
    snapshot_count(snapshot);
    *out = TAKE(snapshot);
    return true;
}

bool sandbox_load(struct sandbox *sandbox, const char *name, const char *path, struct buf *note,
                  struct snapshot **out, struct error *err)
{
    if (sandbox->is_remote)
        return remote_load(sandbox, name, path, note, out, err);
    AUTO(image) image = NULL;
    if (!image_open(sandbox->image_dir, name, &image, err))
        return false;
    char key[SHA256_HEX_SIZE];
    template_key(sandbox, image, key);
    return kept_load(sandbox, image, key, path, note, out, err);
}
