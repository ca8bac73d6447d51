#include "app/review/warm/prune.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "app/review/layers/layer.h"
#include "base/fs.h"

static bool survey(const char *root, struct kept_list *list, struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_list(root, &names, err))
        return false;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *folder = xasprintf("%s/%s", root, names.items[i]);
        if (!kept_list_add(list, folder, err))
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

    AUTO_KEPT_LIST list = {0};
    if (!survey(root, &list, err))
        return false;
    if (list.count > 1)
        qsort(list.entries, list.count, sizeof *list.entries, youngest_first);
    for (size_t i = 0; i < list.count; i++) {
        const struct kept_entry *entry = &list.entries[i];
        if (strcmp(entry->path, newest) == 0)
            continue;
        int64_t max_age_ms = entry->is_snapshot ? layer_max_age_ms(review) : LAYER_GUIDE_MS;
        uint64_t bytes = entry->is_snapshot ? kept_size(entry->path) : 0;
        if (entry->age_ms < max_age_ms && total + bytes <= limit)
            total += bytes;
        else if (!kept_remove(entry->path, err))
            return false;
    }
    return true;
}
