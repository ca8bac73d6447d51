#include "guest/results/reports.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/results/formats/junit.h"

#define CHUNK (64 * KIB)

struct report_copy {
    char *path;
    size_t order;
    size_t offset, len; /* in the spool */
};

/* What was last seen of a file, wherever it has moved since. */
struct report_file {
    struct timespec modified;
    off_t size;
    struct report_copy *copy; /* NULL if it is old, or no report */
};

void reports_init(struct reports *reports)
{
    *reports = (struct reports){0};
    spool_open(&reports->spool);
}

static struct span bytes_of(const struct reports *reports, const struct report_copy *copy)
{
    return span_bytes(spool_span(&reports->spool).data + copy->offset, copy->len);
}

static struct span read_at(int fd, size_t offset, char chunk[static CHUNK])
{
    ssize_t got = pread(fd, chunk, CHUNK, (off_t)offset);
    return span_bytes(chunk, got < 0 ? 0 : (size_t)got);
}

static bool extends(const struct reports *reports, int fd, const struct report_copy *copy)
{
    if (copy == NULL)
        return false;
    char chunk[CHUNK];
    struct span held = bytes_of(reports, copy);
    for (size_t at = 0; at < held.len;) {
        struct span got = span_head(read_at(fd, at, chunk), held.len - at);
        if (got.len == 0 || memcmp(got.data, held.data + at, got.len) != 0)
            return false;
        at += got.len;
    }
    return true;
}

/* The file starts with what the copy holds. */
static void fill(struct reports *reports, int fd, size_t size, struct report_copy *copy)
{
    struct spool *spool = &reports->spool;
    if (size <= copy->len)
        return;
    if (copy->offset + copy->len != spool->len) {
        copy->offset = spool->len;
        copy->len = 0;
    }
    char chunk[CHUNK];
    while (copy->len < size && !spool->has_lost) {
        struct span got = read_at(fd, copy->len, chunk);
        if (got.len == 0)
            return;
        spool_add(spool, got);
        copy->len = spool->len - copy->offset;
    }
}

static struct report_copy **latest_at(struct reports *reports, const char *path)
{
    return table_get(&reports->by_path, span_of(path), sizeof(struct report_copy *));
}

static void set_path(struct reports *reports, struct report_copy *copy, const char *path)
{
    if (copy->path != NULL && *latest_at(reports, copy->path) == copy)
        *latest_at(reports, copy->path) = NULL;
    line_keep(&copy->path, span_of(path));
    *latest_at(reports, path) = copy;
}

/* The copy that this version of the file supersedes, or a new one. */
static struct report_copy *copy_for(struct reports *reports, int fd, const char *path,
                                    const struct report_file *file)
{
    if (extends(reports, fd, file->copy))
        return file->copy;
    struct report_copy *copy = *latest_at(reports, path);
    if (copy != file->copy && extends(reports, fd, copy))
        return copy;
    copy = xcalloc(1, sizeof *copy);
    copy->order = reports->count;
    *ARRAY_PUSH(reports->copies, reports->count) = copy;
    return copy;
}

void reports_note(struct reports *reports, const char *path, enum report_sighting sighting)
{
    struct stat st;
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
        return;
    const uint64_t inode[] = {st.st_dev, st.st_ino};
    struct report_file *file =
        table_get(&reports->by_inode, span_bytes(inode, sizeof inode), sizeof *file);
    bool is_unchanged = file->size == st.st_size && file->modified.tv_sec == st.st_mtim.tv_sec &&
                        file->modified.tv_nsec == st.st_mtim.tv_nsec;
    file->modified = st.st_mtim;
    file->size = st.st_size;
    if (sighting == SIGHTING_OLD || (is_unchanged && file->copy == NULL))
        return;

    if (!is_unchanged || sighting == SIGHTING_WRITTEN) {
        char chunk[CHUNK];
        bool is_report = junit_is_report(read_at(fd, 0, chunk));
        file->copy = is_report ? copy_for(reports, fd, path, file) : NULL;
        if (!is_report)
            return;
        fill(reports, fd, (size_t)st.st_size, file->copy);
    }
    set_path(reports, file->copy, path);
}

static int by_path(const void *left, const void *right)
{
    const struct report_copy *a = *(struct report_copy *const *)left;
    const struct report_copy *b = *(struct report_copy *const *)right;
    int order = strcmp(a->path, b->path);
    return order != 0 ? order : (a->order > b->order) - (a->order < b->order);
}

struct span *reports_list(struct reports *reports)
{
    if (reports->count > 0)
        qsort(reports->copies, reports->count, sizeof *reports->copies, by_path);
    struct span *list = xcalloc(reports->count, sizeof *list);
    for (size_t i = 0; i < reports->count; i++)
        list[i] = bytes_of(reports, reports->copies[i]);
    return list;
}
