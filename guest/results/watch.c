#include "guest/results/watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strlist.h"

#define EVENTS (IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE | IN_ONLYDIR)

static bool is_searched(const char *folder)
{
    return strcmp(folder, ".") != 0 && strcmp(folder, "..") != 0 && strcmp(folder, ".git") != 0 &&
           strcmp(folder, "node_modules") != 0;
}

static char **path_of(struct folder_watch *watch, int descriptor)
{
    return table_get(&watch->folders, span_bytes(&descriptor, sizeof descriptor), sizeof(char *));
}

static void note_file(struct folder_watch *watch, const char *folder, const char *name,
                      enum report_sighting sighting)
{
    if (!span_ends(span_of(name), ".xml") && !span_ends(span_of(name), ".trx"))
        return;
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    reports_note(watch->reports, path, sighting);
}

/* A folder that has moved keeps its descriptor, and gets its new path here. */
static void watch_folder(struct folder_watch *watch, const char *folder)
{
    int descriptor = watch->fd < 0 ? -1 : inotify_add_watch(watch->fd, folder, EVENTS);
    if (descriptor < 0)
        return;
    char **path = path_of(watch, descriptor);
    free(*path);
    *path = xstrdup(folder);
}

static bool is_folder(DIR *dir, const struct dirent *entry)
{
    struct stat st;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);
}

/* Each folder is watched before it is listed, so no file falls between the two. */
static void scan(struct folder_watch *watch, const char *top, enum report_sighting sighting)
{
    AUTO_STRLIST folders = {0};
    strlist_add(&folders, top);
    for (size_t i = 0; i < folders.len; i++) {
        const char *folder = folders.items[i];
        watch_folder(watch, folder);
        DIR *dir = opendir(folder);
        if (dir == NULL)
            continue;
        for (const struct dirent *entry; (entry = readdir(dir)) != NULL;) {
            if (!is_folder(dir, entry))
                note_file(watch, folder, entry->d_name, sighting);
            else if (is_searched(entry->d_name))
                strlist_addf(&folders, "%s/%s", folder, entry->d_name);
        }
        closedir(dir);
    }
}

void watch_start(struct folder_watch *watch, const char *root, struct reports *reports)
{
    *watch = (struct folder_watch){
        .fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
        .root = root,
        .reports = reports,
    };
    scan(watch, root, SIGHTING_OLD);
}

static void handle(struct folder_watch *watch, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW) {
        scan(watch, watch->root, SIGHTING_FOUND);
        return;
    }
    const char *folder = *path_of(watch, event->wd);
    if (folder == NULL || event->len == 0)
        return;
    if (event->mask & IN_ISDIR) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, event->name);
        if (is_searched(event->name))
            scan(watch, path, SIGHTING_FOUND);
    } else if (event->mask & IN_CLOSE_WRITE) {
        note_file(watch, folder, event->name, SIGHTING_WRITTEN);
    } else if (event->mask & IN_MOVED_TO) {
        note_file(watch, folder, event->name, SIGHTING_FOUND);
    }
}

/* Takes only what is queued now, as a background process may never stop writing. */
void watch_read(struct folder_watch *watch)
{
    int queued = 0;
    if (watch->fd < 0 || ioctl(watch->fd, FIONREAD, &queued) < 0)
        return;
    alignas(struct inotify_event) char events[16 * KIB];
    for (ssize_t got; queued > 0 && (got = read(watch->fd, events, sizeof events)) > 0;) {
        queued -= (int)got;
        for (size_t at = 0; at < (size_t)got;) {
            const struct inotify_event *event = (const void *)(events + at);
            handle(watch, event);
            at += sizeof *event + event->len;
        }
    }
}

void watch_finish(struct folder_watch *watch)
{
    watch_read(watch);
    fd_close(&watch->fd);
    scan(watch, watch->root, SIGHTING_FOUND);
}
