#include "sandbox/image/tree.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define BLOCK_SIZE (256 * KIB)

struct image_tree {
    char *directory;
    int fd;
    struct archive *disk;
    time_t newest;
};

DEFINE_CLEANUP(archive_entry)

bool image_tree_new(const char *directory, struct image_tree **out, struct error *err)
{
    AUTO(image_tree) tree = xcalloc(1, sizeof *tree);
    tree->fd = -1;
    tree->directory = xstrdup(directory);
    if (mkdir(directory, 0700) < 0 || chmod(directory, 0755) < 0 ||
        (tree->fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(err, "cannot create %s", directory);
    tree->disk = archive_write_disk_new();
    if (tree->disk == NULL)
        return error_set(err, ERR_SYSTEM, "out of memory");
    archive_write_disk_set_options(tree->disk, ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME |
                                                   ARCHIVE_EXTRACT_SECURE_SYMLINKS |
                                                   ARCHIVE_EXTRACT_SECURE_NODOTDOT);
    *out = TAKE(tree);
    return true;
}

void image_tree_free(struct image_tree *tree)
{
    if (tree == NULL)
        return;
    archive_write_free(tree->disk);
    fd_close(&tree->fd);
    free(tree->directory);
    free(tree);
}

const char *image_tree_directory(const struct image_tree *tree)
{
    return tree->directory;
}

time_t image_tree_newest(const struct image_tree *tree)
{
    return tree->newest;
}

/* The library's messages quote names from the archive. */
static bool fail(struct archive *archive, const char *path, struct error *err)
{
    AUTO_BUF line = BUF_INIT(MIB);
    text_add_line(&line, text_head(span_of(path), 300));
    buf_add_str(&line, ": ");
    text_add_line(&line, span_of(archive_error_string(archive)));
    return error_set(err, ERR_INVALID, "%s", buf_str(&line));
}

static const char *relative(const char *path)
{
    while (path[0] == '/' || (path[0] == '.' && (path[1] == '/' || path[1] == '\0')))
        path++;
    return path;
}

static bool is_dropped(const char *path, const char *const *patterns)
{
    for (; *patterns != NULL; patterns++) {
        if (fnmatch(*patterns, relative(path), FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    }
    return false;
}

static bool is_wanted(struct archive_entry *entry, const char *path, const char *const *drop)
{
    const char *original = archive_entry_hardlink(entry);
    mode_t type = archive_entry_filetype(entry);
    if (relative(path)[0] == '\0' || is_dropped(path, drop))
        return false;
    if (original != NULL)
        return !is_dropped(original, drop);
    return type == S_IFREG || type == S_IFDIR || type == S_IFLNK;
}

static mode_t guest_permissions(struct archive_entry *entry)
{
    mode_t mode = archive_entry_perm(entry) & 01777;
    if (archive_entry_uid(entry) == IMAGE_USER_ID)
        mode |= (mode & S_IRWXU) >> 3 | (mode & S_IRWXU) >> 6;
    else if (archive_entry_gid(entry) == IMAGE_USER_ID)
        mode |= (mode & S_IRWXG) >> 3;

    /* Without these, only root could read the tree and remove it. */
    return mode | (archive_entry_filetype(entry) == S_IFDIR ? S_IRWXU : S_IRUSR | S_IWUSR);
}

/* Files keep their dates because Python ignores bytecode whose source has
 * another date than it recorded, and would compile everything in every VM. */
static void settle_date(struct image_tree *tree, struct archive_entry *entry, time_t undated_from)
{
    time_t date = archive_entry_mtime(entry);
    archive_entry_unset_atime(entry);
    archive_entry_unset_birthtime(entry);
    if (archive_entry_filetype(entry) == S_IFDIR || (undated_from != 0 && date >= undated_from)) {
        archive_entry_unset_mtime(entry);
        return;
    }
    archive_entry_set_mtime(entry, date, 0);
    tree->newest = MAX_OF(tree->newest, date);
}

static bool begin_entry(struct image_tree *tree, struct archive_entry *entry, const char *path,
                        struct error *err)
{
    AUTO_FREE char *target = xasprintf("%s/%s", tree->directory, relative(path));
    archive_entry_copy_pathname(entry, target);
    if (archive_entry_hardlink(entry) != NULL) {
        AUTO_FREE char *original =
            xasprintf("%s/%s", tree->directory, relative(archive_entry_hardlink(entry)));
        archive_entry_copy_hardlink(entry, original);
        /* With contents of its own it would also get a mode, and libarchive sets that
         * through the original even if it is a symbolic link. */
        if (archive_entry_size(entry) > 0)
            return error_set(err, ERR_INVALID, "it has a hard link with contents of its own");
    }
    return archive_write_header(tree->disk, entry) == ARCHIVE_OK || fail(tree->disk, path, err);
}

static bool finish_entry(struct image_tree *tree, const char *path, struct error *err)
{
    return archive_write_finish_entry(tree->disk) == ARCHIVE_OK || fail(tree->disk, path, err);
}

static bool copy_contents(struct image_tree *tree, struct archive *tar, const char *path,
                          struct error *err)
{
    for (;;) {
        const void *block = NULL;
        size_t len = 0;
        la_int64_t offset = 0;
        int status = archive_read_data_block(tar, &block, &len, &offset);
        if (status == ARCHIVE_EOF)
            return true;
        if (status != ARCHIVE_OK)
            return fail(tar, path, err);
        if (archive_write_data_block(tree->disk, block, len, offset) < ARCHIVE_OK)
            return fail(tree->disk, path, err);
    }
}

static bool unpack_entries(struct image_tree *tree, struct archive *tar, struct image_filter filter,
                           struct error *err)
{
    for (;;) {
        struct archive_entry *entry = NULL;
        int status = archive_read_next_header(tar, &entry);
        /* The library takes a stream that stops between two files for a whole one. */
        if (status == ARCHIVE_EOF)
            return archive_filter_bytes(tar, 0) > archive_read_header_position(tar) ||
                   error_set(err, ERR_INVALID, "not a whole tar archive: it has no end mark");

        /* A name that is not ASCII brings a warning, and is kept as it is. */
        if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY)
            return fail(tar, "not a whole tar archive", err);
        AUTO_FREE char *path = span_dup(span_of(archive_entry_pathname(entry)));
        if (!is_wanted(entry, path, filter.drop))
            continue;
        archive_entry_set_perm(entry, guest_permissions(entry));
        settle_date(tree, entry, filter.undated_from);
        if (!begin_entry(tree, entry, path, err) || !copy_contents(tree, tar, path, err) ||
            !finish_entry(tree, path, err))
            return false;
    }
}

bool image_tree_unpack(struct image_tree *tree, int fd, struct image_filter filter,
                       struct error *err)
{
    struct archive *tar = archive_read_new();
    if (tar == NULL)
        return error_set(err, ERR_SYSTEM, "out of memory");
    archive_read_support_format_tar(tar);
    archive_read_support_filter_gzip(tar);
    archive_read_support_filter_bzip2(tar);
    archive_read_support_filter_xz(tar);
    archive_read_support_filter_zstd(tar);
    bool ok = archive_read_open_fd(tar, fd, BLOCK_SIZE) == ARCHIVE_OK
                  ? unpack_entries(tree, tar, filter, err)
                  : fail(tar, "not a tar archive", err);
    archive_read_free(tar);
    return ok;
}

static bool add(struct image_tree *tree, const char *path, mode_t mode, struct span contents,
                struct error *err)
{
    AUTO(archive_entry) entry = archive_entry_new();
    if (entry == NULL)
        return error_set(err, ERR_SYSTEM, "out of memory");
    archive_entry_set_mode(entry, mode);
    archive_entry_set_size(entry, (la_int64_t)contents.len);
    if (!begin_entry(tree, entry, path, err))
        return false;
    if (contents.len > 0 && archive_write_data(tree->disk, contents.data, contents.len) < 0)
        return fail(tree->disk, path, err);
    return finish_entry(tree, path, err);
}

bool image_tree_add_file(struct image_tree *tree, const char *path, struct span contents,
                         struct error *err)
{
    return add(tree, path, S_IFREG | 0644, contents, err);
}

bool image_tree_add_directory(struct image_tree *tree, const char *path, mode_t mode,
                              struct error *err)
{
    return add(tree, path, S_IFDIR | mode, span_of(""), err);
}

bool image_tree_finish(struct image_tree *tree, struct error *err)
{
    return archive_write_close(tree->disk) == ARCHIVE_OK || fail(tree->disk, tree->directory, err);
}

static int open_inside(const struct image_tree *tree, const char *path)
{
    struct open_how how = {.flags = O_RDONLY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return (int)syscall(SYS_openat2, tree->fd, path, &how, sizeof how);
}

bool image_tree_read(const struct image_tree *tree, const char *path, struct buf *out,
                     struct error *err)
{
    AUTO_FD fd = open_inside(tree, path);
    if (fd < 0)
        return error_errno(err, "cannot read /%s", path);
    return io_read_all(fd, DEADLINE_NEVER, out, err) || error_wrap(err, "cannot read /%s", path);
}

bool image_tree_has_program(const struct image_tree *tree, const char *path)
{
    AUTO_FD fd = open_inside(tree, path);
    struct stat st;
    return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && (st.st_mode & S_IXOTH) != 0;
}
