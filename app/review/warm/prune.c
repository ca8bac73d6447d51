#include "app/review/warm/prune.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "app/review/layers/layer.h"
#include "base/fs.h"

struct kept_entry {
    char *path;
    int64_t age_ms;
    uint64_t bytes;
};

struct kept_list {
    struct kept_entry *entries;
    size_t count;
};

static void kept_list_release(struct kept_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->entries[i].path);
    free(list->entries);
}

/* Lists the layers, and removes the other files once they guide nobody. */
static bool survey(const char *folder, struct kept_list *list, struct error *err)
{
    AUTO_STRLIST names = {0};
    kept_sweep(folder);
    if (!fs_list(folder, &names, err))
        return err->kind == ERR_NOT_FOUND;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        struct stat info;
        if (names.items[i][0] == '.' || lstat(path, &info) < 0)
            continue;
        int64_t age_ms = clock_unix_ms() - info.st_mtime * SECOND_MS;
        if (S_ISDIR(info.st_mode))
            *ARRAY_PUSH(list->entries, list->count) =
                (struct kept_entry){xstrdup(path), age_ms, kept_size(path)};
        else if (age_ms > LAYER_GUIDE_MS && !fs_remove_tree(path, err))
            return false;
    }
    return true;
}

static bool survey_all(const char *root, struct kept_list *list, struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_list(root, &names, err))
        return false;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *folder = xasprintf("%s/%s", root, names.items[i]);
        if (!survey(folder, list, err))
            return false;
    }
    return true;
}

static int youngest_first(const void *a, const void *b)
{
    const struct kept_entry *first = a, *second = b;
    return (first->age_ms > second->age_ms) - (first->age_ms < second->age_ms);
}

static uint64_t limit_bytes(const struct review *review, const char *root)
{
    struct statvfs disk;
    uint64_t quarter = statvfs(root, &disk) == 0 ? disk.f_blocks * disk.f_frsize / 4 : 0;
    return (uint64_t)settings_number_or(review->settings, "REVIEW_LAYER_DISK", (int64_t)quarter);
}

bool prune_layers(const struct review *review, const char *newest, struct error *err)
{
    AUTO_FREE char *root = layer_root(review);
    uint64_t limit = limit_bytes(review, root);
    uint64_t total = kept_size(newest);
    if (total > limit)
        return kept_remove(newest, err) &&
               error_set(err, ERR_TOO_BIG, "it is larger than GLOVEBOX_REVIEW_LAYER_DISK");

    __attribute__((cleanup(kept_list_release))) struct kept_list list = {0};
    if (!survey_all(root, &list, err))
        return false;
    if (list.count > 1)
        qsort(list.entries, list.count, sizeof *list.entries, youngest_first);
    for (size_t i = 0; i < list.count; i++) {
        const struct kept_entry *entry = &list.entries[i];
        if (strcmp(entry->path, newest) == 0)
            continue;
        if (entry->age_ms < layer_max_age_ms(review) && total + entry->bytes <= limit)
            total += entry->bytes;
        else if (!kept_remove(entry->path, err))
            return false;
    }
    return true;
}
