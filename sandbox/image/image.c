#include "sandbox/image/image.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "base/fs.h"
#include "base/json.h"
#include "base/text.h"

#define NAME_LIMIT 64

static bool is_name(const char *name)
{
    return text_is_name(span_of(name), "._-") && strlen(name) <= NAME_LIMIT &&
           strchr("._-", name[0]) == NULL;
}

bool image_check_name(const char *name, struct error *err)
{
    return is_name(name) ||
           error_set(err, ERR_INVALID,
                     "an image's name is up to %d letters, digits, '.', '_' and '-', and starts "
                     "with a letter or a digit",
                     NAME_LIMIT);
}

void image_free(struct image *image)
{
    if (image == NULL)
        return;
    fd_close(&image->lock_fd);
    free(image->name);
    free(image->id);
    free(image->recipe);
    free(image->source);
    free(image->directory);
    free(image->kernel);
    free(image->root);
    free(image->modules);
    free(image);
}

static bool lock_version(struct image *image, const char *path, struct error *err)
{
    fd_close(&image->lock_fd);
    free(image->directory);
    image->directory = realpath(path, NULL);
    if (image->directory == NULL)
        return error_errno(err, "cannot open %s", path);
    image->lock_fd = open(image->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (image->lock_fd < 0 || flock(image->lock_fd, LOCK_SH) < 0)
        return error_errno(err, "cannot open %s", path);

    /* A rebuild removes a version only after the name has moved on from it. */
    AUTO_FREE char *now = realpath(path, NULL);
    return (now != NULL && strcmp(now, image->directory) == 0) ||
           error_set(err, ERR_UNAVAILABLE, "%s was replaced while it was being opened", path);
}

/* The second try is for one that loses a race with a rebuild. */
static bool pin(struct image *image, const char *path, struct error *err)
{
    struct error first = {0};
    return lock_version(image, path, &first) || lock_version(image, path, err);
}

static bool read_manifest(struct image *image, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/" IMAGE_MANIFEST_FILE, image->directory);
    AUTO_BUF text = BUF_INIT(IMAGE_MANIFEST_LIMIT);
    AUTO_JSON manifest = NULL;
    if (!fs_read(path, &text, err))
        return false;
    if (!json_parse(buf_span(&text), &manifest, err))
        return error_wrap(err, "%s", path);
    if (json_int_at(manifest, "version", 0) != IMAGE_FORMAT_VERSION)
        return error_set(err, ERR_INVALID, "%s is for another version of glovebox", path);

    struct span id = json_span_at(manifest, "id");
    if (id.len != SHA256_HEX_SIZE - 1 || !text_is_name(id, ""))
        return error_set(err, ERR_INVALID, "%s has no valid id", path);
    image->id = span_dup(id);
    image->recipe = span_dup(json_span_at(manifest, "recipe"));
    image->source = span_dup(json_span_at(manifest, "source"));
    return true;
}

static bool find_file(struct image *image, const char *file, char **path, struct error *err)
{
    struct stat st;
    *path = xasprintf("%s/%s", image->directory, file);
    if (stat(*path, &st) < 0)
        return error_errno(err, "%s", *path);
    if (!S_ISREG(st.st_mode) || st.st_size == 0)
        return error_set(err, ERR_INVALID, "%s is empty or not a file", *path);
    image->bytes += (uint64_t)st.st_size;
    return true;
}

bool image_open(const char *image_dir, const char *name, struct image **out, struct error *err)
{
    if (!image_check_name(name, err))
        return false;
    AUTO(image) image = xcalloc(1, sizeof *image);
    image->lock_fd = -1;
    image->name = xstrdup(name);

    AUTO_FREE char *path = xasprintf("%s/%s", image_dir, name);
    if (!pin(image, path, err)) {
        if (err->kind != ERR_NOT_FOUND)
            return false;
        return error_set(err, ERR_NOT_FOUND,
                         "there is no image \"%s\" in %s: build it with `glovebox image build %s`",
                         name, image_dir, name);
    }
    if (!read_manifest(image, err) || !find_file(image, IMAGE_KERNEL_FILE, &image->kernel, err) ||
        !find_file(image, IMAGE_ROOT_FILE, &image->root, err) ||
        !find_file(image, IMAGE_MODULES_FILE, &image->modules, err)) {
        err->kind = ERR_INVALID;
        return error_wrap(err, "the image \"%s\" needs `glovebox image build %s`", name, name);
    }
    *out = TAKE(image);
    return true;
}

bool image_list(const char *image_dir, struct strlist *out, struct error *err)
{
    AUTO_STRLIST entries = {0};
    if (!fs_list(image_dir, &entries, err))
        return err->kind == ERR_NOT_FOUND;
    for (size_t i = 0; i < entries.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", image_dir, entries.items[i]);
        struct stat st;
        if (is_name(entries.items[i]) && stat(path, &st) == 0 && S_ISDIR(st.st_mode))
            strlist_add(out, entries.items[i]);
    }
    return true;
}
