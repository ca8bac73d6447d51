#include "sandbox/image/root.h"

#include <elf.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/process.h"
#include "base/text.h"
#include "sandbox/wire/layout.h"

#define TEXT_LIMIT (32 * MIB)
#define MKFS_TIMEOUT_MS (2 * HOUR_MS)
#define ENV_FILE "etc/glovebox/env"
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static bool has_git(const struct image_tree *tree, struct span env)
{
    struct span folders = span_of(DEFAULT_PATH);
    for (struct span variable; span_take_line(&env, &variable);) {
        if (span_skip(&variable, "PATH="))
            folders = variable;
    }
    for (struct span folder; span_take_field(&folders, ':', &folder);) {
        AUTO_FREE char *path = xasprintf("%.*s/git", SPAN_ARG(folder));
        if (image_tree_has_program(tree, path))
            return true;
    }
    return false;
}

static bool is_for_another_processor(const struct image_tree *tree, const char *program)
{
    AUTO_BUF bytes = BUF_INIT(TEXT_LIMIT);
    struct error ignored = {0};
    const size_t machine = offsetof(Elf64_Ehdr, e_machine);
    return image_tree_read(tree, program, &bytes, &ignored) && bytes.len > machine &&
           span_starts(buf_span(&bytes), ELFMAG) && bytes.data[machine] != EM_X86_64;
}

static bool check_programs(const struct image_tree *tree, struct error *err)
{
    AUTO_BUF env = BUF_INIT(IMAGE_ENV_LIMIT);
    if (!image_tree_read(tree, ENV_FILE, &env, err) && err->kind != ERR_NOT_FOUND)
        return false;
    if (!image_tree_has_program(tree, "bin/sh"))
        return error_set(err, ERR_INVALID,
                         "it has no /bin/sh: it must be a root file system, as `docker export` "
                         "writes, and not the layers that `docker save` writes");
    if (is_for_another_processor(tree, "bin/sh"))
        return error_set(
            err, ERR_INVALID,
            "its /bin/sh is not for x86-64: create the container with `--platform linux/amd64`");
    return has_git(tree, text_skip_bom(buf_span(&env))) ||
           error_set(err, ERR_INVALID, "it has no git on its PATH, and a review fetches with git");
}

/* Lines of passwd and group both start "name:password:id". */
static bool clashes_with_user(struct span line)
{
    struct span name = {0}, password, id;
    uint64_t number = 0;
    bool has_id = span_take_field(&line, ':', &name) && span_take_field(&line, ':', &password) &&
                  span_take_field(&line, ':', &id) && span_to_number(id, UINT32_MAX, &number);
    return span_is(name, GUEST_USER) || (has_id && number == IMAGE_USER_ID);
}

static bool put_account(struct image_tree *tree, const char *path, const char *rest_of_line,
                        struct error *err)
{
    AUTO_BUF old = BUF_INIT(TEXT_LIMIT);
    if (!image_tree_read(tree, path, &old, err) && err->kind != ERR_NOT_FOUND)
        return false;
    AUTO_BUF new = BUF_INIT(TEXT_LIMIT);
    struct span rest = buf_span(&old);
    for (struct span line; span_take_line(&rest, &line);) {
        if (!clashes_with_user(line))
            buf_addf(&new, "%.*s\n", SPAN_ARG(line));
    }
    buf_addf(&new, GUEST_USER ":x:%d:%s\n", IMAGE_USER_ID, rest_of_line);
    return buf_check(&new, path, err) && image_tree_add_file(tree, path, buf_span(&new), err);
}

static bool add_user(struct image_tree *tree, struct error *err)
{
    AUTO_FREE char *details = xasprintf("%d::" GUEST_HOME ":/bin/sh", IMAGE_USER_ID);
    return put_account(tree, "etc/passwd", details, err) && put_account(tree, "etc/group", "", err);
}

static bool add_directories(struct image_tree *tree, struct error *err)
{
    static const char *const plain[] = {"/dev",  "/proc",    "/sys",     "/run",
                                        "/home", GUEST_HOME, GUEST_WORK, "/etc/glovebox"};
    for (size_t i = 0; i < ARRAY_LEN(plain); i++) {
        if (!image_tree_add_directory(tree, plain[i] + 1, 0755, err))
            return false;
    }
    return image_tree_add_directory(tree, "tmp", 01777, err);
}

/* mmdebstrap and container engines both put the host's own in their place. */
static bool add_names(struct image_tree *tree, struct error *err)
{
    static const char hosts[] = "127.0.0.1 localhost glovebox\n::1 localhost\n";
    return image_tree_add_file(tree, "etc/hostname", span_of("glovebox\n"), err) &&
           image_tree_add_file(tree, "etc/hosts", span_of(hosts), err) &&
           image_tree_add_file(tree, "etc/resolv.conf", span_of("nameserver 127.0.0.1\n"), err);
}

static bool add_environment(struct image_tree *tree, const struct strlist *env, struct error *err)
{
    if (env->len == 0)
        return true;
    AUTO_BUF text = BUF_INIT(TEXT_LIMIT);
    for (size_t i = 0; i < env->len; i++)
        buf_addf(&text, "%s\n", env->items[i]);
    return buf_check(&text, "the environment", err) &&
           image_tree_add_file(tree, ENV_FILE, buf_span(&text), err);
}

bool image_root_adapt(struct image_tree *tree, const struct strlist *env, struct error *err)
{
    return add_directories(tree, err) && add_user(tree, err) && add_names(tree, err) &&
           add_environment(tree, env, err) && check_programs(tree, err);
}

json_t *image_root_packages(const struct image_tree *tree)
{
    json_t *packages = json_object();
    AUTO_BUF status = BUF_INIT(TEXT_LIMIT);
    struct error ignored = {0};
    if (!image_tree_read(tree, "var/lib/dpkg/status", &status, &ignored))
        return packages;

    AUTO_FREE char *name = NULL;
    struct span rest = buf_span(&status);
    for (struct span line; span_take_line(&rest, &line);) {
        if (span_skip(&line, "Package: ")) {
            free(name);
            name = span_dup(line);
        } else if (name != NULL && span_skip(&line, "Version: ")) {
            json_put(packages, name, json_text(line));
        }
    }
    return packages;
}

bool image_root_write(struct image_tree *tree, const char *mkfs, const char *path,
                      struct error *err)
{
    /* Later dates, which are those of this build, are lowered to this one. */
    AUTO_FREE char *date = xasprintf("SOURCE_DATE_EPOCH=%lld", (long long)image_tree_newest(tree));
    const char *const env[] = {date, NULL};

    /* Not compressed: every VM would pay for unpacking what the host's page cache
     * can share. Extended attributes (-x) could only be the host's labels. */
    const char *const argv[] = {mkfs,
                                "--quiet",
                                "-x-1",
                                "--all-root",
                                "--preserve-mtime",
                                "-U00000000-0000-4000-8000-000000000001",
                                path,
                                image_tree_directory(tree),
                                NULL};
    struct process_spec spec = {.argv = argv, .env = env};
    return image_tree_finish(tree, err) &&
           process_run(&spec, deadline_in(MKFS_TIMEOUT_MS), NULL, err);
}
