#include "app/review/plan/survey.h"

#include <string.h>

#include "app/review/context/quote.h"
#include "app/review/repo/reader.h"
#include "base/path.h"

#define MAX_ATTRIBUTE_FILES 10
#define LFS_POINTER "^version https://git-lfs\\.github\\.com/spec/v1$"

static bool uses_lfs(const struct review *review, const struct strlist *files)
{
    for (size_t i = 0, tried = 0; i < files->len && tried < MAX_ATTRIBUTE_FILES; i++) {
        if (strcmp(path_name(files->items[i]), ".gitattributes") != 0)
            continue;
        tried++;
        AUTO_BUF text = BUF_INIT(MIB);
        struct error ignored = {0};
        if (reader_read(review->reader, review->commits[SIDE_HEAD], files->items[i], &text,
                        &ignored) &&
            span_contains(buf_span(&text), "filter=lfs"))
            return true;
    }
    return false;
}

static void find_lfs_files(const struct review *review, struct strlist *paths)
{
    AUTO_BUF matches = BUF_INIT(256 * KIB);
    struct error ignored = {0};
    if (!reader_search(review->reader, review->commits[SIDE_HEAD], LFS_POINTER, NULL, &matches,
                       &ignored))
        return;
    struct span rest = buf_span(&matches);
    for (struct span line; span_take_line(&rest, &line);) {
        static const char first_line[] = ":1:version ";
        const char *end = memmem(line.data, line.len, first_line, sizeof first_line - 1);
        if (end != NULL)
            strlist_add_span(paths, span_head(line, (size_t)(end - line.data)));
    }
}

/* The gateway serves this one repository, and git's protocol only. */
bool survey_unfetched(const struct review *review, struct strlist *gaps, struct error *err)
{
    AUTO_STRLIST files = {0};
    AUTO_STRLIST submodules = {0};
    AUTO_STRLIST lfs_files = {0};
    if (!reader_list(review->reader, review->commits[SIDE_HEAD], &files, &submodules, err))
        return false;
    if (uses_lfs(review, &files))
        find_lfs_files(review, &lfs_files);
    if (submodules.len > 0) {
        AUTO_FREE char *names = quote_names(&submodules);
        strlist_addf(gaps,
                     "Submodules are not fetched, so the contents of %s were unavailable. An empty "
                     "folder there does not mean that code is missing.",
                     names);
    }
    if (lfs_files.len > 0) {
        AUTO_FREE char *names = quote_names(&lfs_files);
        strlist_addf(gaps,
                     "Git LFS files are not fetched, so the contents of %s were unavailable: the "
                     "checkout has only their pointers.",
                     names);
    }
    return true;
}
