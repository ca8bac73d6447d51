#include "guest/inputs/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40

static bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool is_at_or_under(const char *path, const char *folder)
{
    struct span rest = span_of(path);
    return span_skip(&rest, folder) && (rest.len == 0 || span_starts(rest, "/"));
}

static void note(const struct checkout_watch *watch, const char *path, enum input_use use)
{
    if (use == USE_MOVED && is_at_or_under(watch->root, path))
        watch->inputs->unknown = "moves the checkout";
    if (!is_at_or_under(path, watch->root))
        return;
    const char *inside = path + strlen(watch->root);
    inside += inside[0] == '/';
    /* The commit is another in every review, whichever files it changes. */
    if (!is_at_or_under(inside, ".git"))
        inputs_note(watch->inputs, inside, use);
    else if (use == USE_MOVED || (use == USE_OPENED && !is_folder(path)))
        watch->inputs->unknown = "uses the git repository";
}

/* NULL, with errno, unless it is a link. */
static char *read_link(const struct checkout_watch *watch, const char *path)
{
    char target[PATH_MAX];
    ssize_t len = readlink(path, target, sizeof target);
    if (len < 0 && (errno == ENAMETOOLONG || (errno == EACCES && is_at_or_under(path, "/proc"))))
        watch->inputs->unknown = "uses a path that cannot be followed";
    return len < 0 ? NULL : xstrndup(target, (size_t)len);
}

static void go_up(struct buf *at)
{
    const char *slash = strrchr(buf_str(at), '/');
    buf_truncate(at, slash == NULL ? 0 : (size_t)(slash - buf_str(at)));
}

static void go_down(struct buf *at, struct span name, pid_t thread)
{
    if (span_is(buf_span(at), "/proc") && (span_is(name, "self") || span_is(name, "thread-self")))
        buf_addf(at, "/%d", thread);
    else
        buf_addf(at, "/%.*s", SPAN_ARG(name));
}

/* Moves `at` along `path`. At a link it stops, and returns the way on from there. */
static char *walk(const struct checkout_watch *watch, pid_t thread, struct buf *at,
                  const char *path, enum input_use use)
{
    struct span rest = span_of(path);
    if (span_starts(rest, "/"))
        buf_truncate(at, 0);
    for (struct span name; span_take_field(&rest, '/', &name);) {
        if (span_is(name, ".."))
            go_up(at);
        if (name.len == 0 || span_is(name, ".") || span_is(name, ".."))
            continue;
        go_down(at, name, thread);
        note(watch, buf_str(at), USE_LOOKED);
        if (rest.len == 0 && use == USE_MOVED)
            break;
        AUTO_FREE char *target = read_link(watch, buf_str(at));
        if (target != NULL) {
            go_up(at);
            return xasprintf("%s/%.*s", target, SPAN_ARG(rest));
        }
    }
    note(watch, buf_str(at), use);
    return NULL;
}

void lookup_follow(const struct checkout_watch *watch, pid_t thread, int folder, const char *path,
                   enum input_use use)
{
    AUTO_BUF at = BUF_INIT(2 * MAX_LINKS * PATH_MAX);
    if (path[0] != '/') {
        AUTO_FREE char *link = folder == AT_FDCWD ? xasprintf("/proc/%d/cwd", thread)
                                                  : xasprintf("/proc/%d/fd/%d", thread, folder);
        AUTO_FREE char *start = read_link(watch, link);
        if (start == NULL)
            return;
        buf_add_str(&at, strcmp(start, "/") == 0 ? "" : start);
    }
    AUTO_FREE char *way = xstrdup(path);
    for (int links = 0; way != NULL && links <= MAX_LINKS; links++) {
        AUTO_FREE char *last = way;
        way = walk(watch, thread, &at, last, use);
    }
}
