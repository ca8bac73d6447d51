/* A repository's manifests and lock files, through detection and comparison. */
#include <stdlib.h>

#include "app/review/observations/lockfile.h"
#include "app/review/plan/detect.h"
#include "app/review/plan/version.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_input(void *context, const char *path, struct buf *out)
{
    (void)path;
    buf_add(out, *(struct span *)context);
    return true;
}

static void check_move(void *context, const struct lock_move *move)
{
    (void)context;
    if (move->line == 0 || !span_contains(span_of(move->place), "://"))
        abort();
}

static void ignore_move(void *context, const struct lock_move *move)
{
    (void)context, (void)move;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const manifests[] = {"package.json", "pyproject.toml", "go.mod",
                                            "Cargo.toml",   "CMakeLists.txt", "Makefile",
                                            "meson.build"};
    struct span input = span_bytes(data, size);
    for (size_t i = 0; i < ARRAY_LEN(manifests); i++) {
        AUTO_STRLIST files = {0};
        AUTO_DETECTION found = {0};
        strlist_add_all(&files, manifests[i], ".nvmrc", "a/package.json", NULL);
        detect(&(struct tree){&files, read_input, &input}, false, &found);
    }
    version_is_outside(version_find(input), input);
    lockfile_compare("yarn.lock", span_head(input, size / 2), input, check_move, NULL);
    lockfile_compare("package-lock.json", span_head(input, size / 2), input, check_move, NULL);
    lockfile_compare("go.mod", span_head(input, size / 2), input, ignore_move, NULL);
    return 0;
}
