#include "sandbox/image/build.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/thread.h"
#include "sandbox/image/kernel.h"
#include "sandbox/image/root.h"
#include "sandbox/image/store.h"

/* Raise it when a change to the builder should replace existing images. */
#define BUILDER_REVISION 2

#define KERNEL_LIMIT (256 * MIB)

#define IN_HOMES(path) "root/" path, "home/*/" path

enum { PART_KERNEL, PART_ROOT, PART_COUNT };

struct build {
    const struct image_recipe *recipe;
    struct strlist packages;
    int tarball_fd;
    struct image *kernel_image;
    struct image_store *store;
    char *mkfs;
    char digest[SHA256_HEX_SIZE]; /* of the recipe */
    json_t *installed;

    /* The parts are made side by side. */
    bool made[PART_COUNT];
    struct error errors[PART_COUNT];
};

static void build_release(struct build *b)
{
    strlist_release(&b->packages);
    fd_close(&b->tarball_fd);
    image_free(b->kernel_image);
    image_store_free(b->store);
    free(b->mkfs);
    json_decref(b->installed);
}

static const char *preset_of(const struct image_recipe *recipe)
{
    return recipe->preset == NULL ? "full" : recipe->preset;
}

/* A name, with a version if wanted. apt would also take options, files and patterns. */
static bool check_package(const char *package, struct error *err)
{
    struct span s = span_of(package);
    return (text_is_name(s, "+-.=:~") && text_is_name(span_head(s, 1), "")) ||
           error_set(err, ERR_INVALID, "\"%s\" is not the name of a Debian package", package);
}

static bool check_env(const struct strlist *env, struct error *err)
{
    size_t total = 0;
    for (size_t i = 0; i < env->len; i++) {
        struct span variable = span_of(env->items[i]);
        struct span name = span_head(variable, strcspn(variable.data, "="));
        if (name.len == variable.len || !text_is_name(name, "_") || text_has_control(variable))
            return error_set(err, ERR_INVALID, "a variable must be NAME=VALUE, on one line");
        total += variable.len + 1;
    }
    return total <= IMAGE_ENV_LIMIT ||
           error_set(err, ERR_INVALID, "the variables take more than %zu bytes", IMAGE_ENV_LIMIT);
}

bool image_check_recipe(const struct image_recipe *recipe, struct error *err)
{
    if (recipe->tarball != NULL && (recipe->preset != NULL || recipe->packages.len > 0))
        return error_set(err, ERR_INVALID,
                         "a tarball is taken as it is, so it cannot have a preset or packages");
    for (size_t i = 0; i < recipe->packages.len; i++) {
        if (!check_package(recipe->packages.items[i], err))
            return false;
    }
    AUTO_STRLIST packages = {0};
    return image_check_name(recipe->name, err) && check_env(&recipe->env, err) &&
           image_debian_preset(preset_of(recipe), &packages, err);
}

/* What cannot be read twice, such as a pipe, gets a digest that matches no other. */
static bool add_digest(struct buf *out, int fd, struct error *err)
{
    char digest[SHA256_HEX_SIZE];
    struct stat st;
    if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) || st.st_size == 0) {
        crypto_random_id(digest, sizeof digest);
    } else {
        void *bytes = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (bytes == MAP_FAILED)
            return error_errno(err, "mmap");
        crypto_sha256_hex(span_bytes(bytes, (size_t)st.st_size), digest);
        munmap(bytes, (size_t)st.st_size);
    }
    buf_addf(out, "%s\n", digest);
    return true;
}

static bool add_file_digest(struct buf *out, const char *path, struct error *err)
{
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? add_digest(out, fd, err) : error_errno(err, "cannot read %s", path);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool gather_inputs(struct build *b, const char *image_dir, struct error *err)
{
    const struct image_recipe *recipe = b->recipe;
    if (recipe->kernel_from != NULL &&
        !image_open(image_dir, recipe->kernel_from, &b->kernel_image, err))
        return false;
    if (recipe->tarball != NULL) {
        b->tarball_fd = strcmp(recipe->tarball, "-") == 0
                            ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(recipe->tarball, O_RDONLY | O_CLOEXEC);
        return b->tarball_fd >= 0 || error_errno(err, "cannot read %s", recipe->tarball);
    }
    if (!image_debian_preset(preset_of(recipe), &b->packages, err))
        return false;
    for (size_t i = 0; i < recipe->packages.len; i++) {
        if (!strlist_has(&b->packages, recipe->packages.items[i]))
            strlist_add(&b->packages, recipe->packages.items[i]);
    }
    qsort(b->packages.items, b->packages.len, sizeof *b->packages.items, compare_strings);
    return true;
}

static bool digest_recipe(struct build *b, struct error *err)
{
    AUTO_BUF text = BUF_INIT(MIB);
    buf_addf(&text, "%d " IMAGE_DEBIAN_SUITE "\n", BUILDER_REVISION);
    for (size_t i = 0; i < b->packages.len; i++)
        buf_addf(&text, "package %s\n", b->packages.items[i]);
    for (size_t i = 0; i < b->recipe->env.len; i++)
        buf_addf(&text, "env %s\n", b->recipe->env.items[i]);
    if ((b->tarball_fd >= 0 && !add_digest(&text, b->tarball_fd, err)) ||
        (b->kernel_image != NULL && !add_file_digest(&text, b->kernel_image->kernel, err)))
        return false;
    crypto_sha256_hex(buf_span(&text), b->digest);
    return buf_check(&text, "the list of packages", err);
}

static bool is_up_to_date(const struct build *b, const char *image_dir)
{
    AUTO(image) image = NULL;
    struct error ignored = {0};
    return image_open(image_dir, b->recipe->name, &image, &ignored) &&
           strcmp(image->recipe, b->digest) == 0;
}

static char *draft_path(const struct build *b, const char *file)
{
    return xasprintf("%s/%s", image_store_draft(b->store), file);
}

static bool write_draft(const struct build *b, const char *file, const struct buf *contents,
                        struct error *err)
{
    AUTO_FREE char *path = draft_path(b, file);
    return buf_check(contents, file, err) && fs_write(path, buf_span(contents), 0644, err);
}

static bool new_tree(const struct build *b, const char *name, struct image_tree **out,
                     struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", image_store_scratch(b->store), name);
    return image_tree_new(path, out, err);
}

static bool get_kernel(const struct build *b, struct buf *kernel, struct buf *modules,
                       struct error *err)
{
    if (b->kernel_image != NULL)
        return fs_read(b->kernel_image->kernel, kernel, err) &&
               fs_read(b->kernel_image->modules, modules, err);
    AUTO(image_tree) tree = NULL;
    return new_tree(b, "kernel", &tree, err) &&
           image_debian_unpack_kernel(&b->recipe->debian, tree, err) &&
           image_kernel_convert(image_tree_directory(tree), kernel, modules, err);
}

static bool make_kernel(const struct build *b, struct error *err)
{
    AUTO_BUF kernel = BUF_INIT(KERNEL_LIMIT);
    AUTO_BUF modules = BUF_INIT(KERNEL_LIMIT);
    return get_kernel(b, &kernel, &modules, err) &&
           write_draft(b, IMAGE_KERNEL_FILE, &kernel, err) &&
           write_draft(b, IMAGE_MODULES_FILE, &modules, err);
}

static bool fill_root(const struct build *b, struct image_tree *tree, struct error *err)
{
    /* What a guest has no use for, and the places where a system and its users keep secrets. */
    static const char *const drop[] = {".dockerenv",
                                       "boot/*",
                                       "dev/*",
                                       "proc/*",
                                       "sys/*",
                                       "lib/modules",
                                       "usr/lib/modules",
                                       "etc/*shadow*",
                                       "etc/apt/auth.conf*",
                                       "etc/ssh/ssh_host_*",
                                       "run/secrets",
                                       IN_HOMES(".ssh"),
                                       IN_HOMES(".netrc"),
                                       IN_HOMES(".git-credentials"),
                                       IN_HOMES(".pypirc"),
                                       IN_HOMES(".aws"),
                                       IN_HOMES(".docker/config.json"),
                                       IN_HOMES(".cargo/credentials*"),
                                       NULL};

    const struct image_recipe *recipe = b->recipe;
    if (recipe->tarball == NULL)
        return image_debian_install(&recipe->debian, &b->packages, tree, err) &&
               image_root_adapt(tree, &recipe->env, err);
    return (image_tree_unpack(tree, b->tarball_fd, (struct image_filter){.drop = drop}, err) &&
            image_root_adapt(tree, &recipe->env, err)) ||
           error_wrap(err, "cannot use the tarball %s", recipe->tarball);
}

static bool make_root(struct build *b, struct error *err)
{
    AUTO(image_tree) tree = NULL;
    if (!new_tree(b, "root", &tree, err) || !fill_root(b, tree, err))
        return false;
    b->installed = image_root_packages(tree);
    AUTO_FREE char *path = draft_path(b, IMAGE_ROOT_FILE);
    return image_root_write(tree, b->mkfs, path, err);
}

static void make_part(void *context, size_t part)
{
    struct build *b = context;
    struct error *err = &b->errors[part];
    b->made[part] = part == PART_KERNEL ? make_kernel(b, err) : make_root(b, err);
}

static bool make_parts(struct build *b, struct error *err)
{
    /* Now, and not after minutes of installing. */
    if (!fs_find_program("mkfs.erofs", &b->mkfs, err))
        return error_wrap(err, "an image needs erofs-utils");
    thread_for_each(PART_COUNT, PART_COUNT, make_part, b);
    for (size_t part = 0; part < PART_COUNT; part++) {
        if (!b->made[part]) {
            *err = b->errors[part];
            return false;
        }
    }
    return true;
}

/* Snapshots hold cached blocks of the root disk, so the id covers every byte. */
static bool compute_id(const struct build *b, char id[static SHA256_HEX_SIZE], struct error *err)
{
    static const char *const files[] = {IMAGE_KERNEL_FILE, IMAGE_MODULES_FILE, IMAGE_ROOT_FILE};
    AUTO_BUF digests = BUF_INIT(KIB);
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        AUTO_FREE char *path = draft_path(b, files[i]);
        if (!add_file_digest(&digests, path, err))
            return false;
    }
    crypto_sha256_hex(buf_span(&digests), id);
    return true;
}

static bool write_manifest(const struct build *b, struct error *err)
{
    char id[SHA256_HEX_SIZE];
    if (!compute_id(b, id, err))
        return false;
    AUTO_JSON manifest = json_object();
    json_put_int(manifest, "version", IMAGE_FORMAT_VERSION);
    json_put_str(manifest, "id", id);
    json_put_str(manifest, "recipe", b->digest);
    json_put_str(manifest, "source", b->recipe->tarball ? "tarball" : preset_of(b->recipe));
    json_object_set(manifest, "packages", b->installed);

    AUTO_BUF text = BUF_INIT(IMAGE_MANIFEST_LIMIT);
    json_add_to_buf(&text, manifest);
    buf_add_byte(&text, '\n');
    return write_draft(b, IMAGE_MANIFEST_FILE, &text, err);
}

bool image_build(const char *image_dir, const struct image_recipe *recipe, bool force, bool *built,
                 struct error *err)
{
    __attribute__((cleanup(build_release))) struct build b = {.recipe = recipe, .tarball_fd = -1};
    umask(022);
    if (!image_check_recipe(recipe, err) || !gather_inputs(&b, image_dir, err) ||
        !digest_recipe(&b, err) || !image_store_open(image_dir, &b.store, err))
        return false;

    /* libarchive opens the current folder, which `sudo -u` often leaves closed to us. */
    if (chdir("/") < 0)
        return error_errno(err, "cannot change to /");
    *built = force || !is_up_to_date(&b, image_dir);
    if (!*built)
        return true;
    return image_store_check_free(b.store, recipe->name, err) && make_parts(&b, err) &&
           write_manifest(&b, err) && image_store_publish(b.store, recipe->name, err);
}
