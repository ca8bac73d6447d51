/* kept_list.c: what a folder of kept snapshots holds, for those who limit its age and size. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "sandbox/sandbox.h"

void kept_list_release(struct kept_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->entries[i].path);
    free(list->entries);
    *list = (struct kept_list){0};
}

bool kept_list_add(struct kept_list *list, const char *parent, struct error *err)
{
    AUTO_STRLIST names = {0};
    kept_sweep(parent);
    if (!fs_list(parent, &names, err))
        return err->kind == ERR_NOT_FOUND;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", parent, names.items[i]);
        struct stat info;
        if (names.items[i][0] == '.' || lstat(path, &info) < 0)
            continue;
        *ARRAY_PUSH(list->entries, list->count) = (struct kept_entry){
            .path = TAKE(path),
            .age_ms = clock_unix_ms() - info.st_mtime * SECOND_MS,
            .is_snapshot = S_ISDIR(info.st_mode),
        };
    }
    return true;
}
