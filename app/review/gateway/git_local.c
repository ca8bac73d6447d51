#include "app/review/gateway/git_local.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

#define QUERY_MAX_MS MINUTE_MS
#define UPLOAD_MAX_MS (2 * HOUR_MS)
#define COMPLAINT_MAX_BYTES 600
#define ABANDONED_AFTER_S (24 * 3600)

#define CLEAN_ENV "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "LC_ALL=C"

struct git_local {
    char *git;
    char *view;
    char *own, *common; /* the first holds HEAD, and the second the objects and refs */
};

/* Replaces *folder with the path in its file `name`, after `label`, if there is
 * such a file. That is how linked work trees and submodules name their homes. */
static void follow(char **folder, const char *name, const char *label)
{
    struct error absent = {0};
    AUTO_FREE char *file = xasprintf("%s/%s", *folder, name);
    AUTO_BUF text = BUF_INIT(8 * KIB);
    if (!fs_read(file, &text, &absent))
        return;
    struct span path = span_trim(buf_span(&text));
    if (!span_skip(&path, label))
        return;
    AUTO_FREE char *from = *folder;
    *folder = span_starts(path, "/") ? span_dup(path) : xasprintf("%s/%.*s", from, SPAN_ARG(path));
}

static bool has(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return access(path, R_OK) == 0;
}

static bool locate(const char *path, char **own, char **common, struct error *err)
{
    AUTO_FREE char *top = realpath(path, NULL);
    if (top == NULL)
        return error_errno(err, "cannot open the repository %s", path);
    *own = has(top, ".git/HEAD") ? xasprintf("%s/.git", top) : xstrdup(top);
    follow(own, ".git", "gitdir: ");
    *common = xstrdup(*own);
    follow(common, "commondir", "");
    if (!has(*own, "HEAD") || !has(*common, "objects") || !has(*common, "refs"))
        return error_set(err, ERR_INVALID, "%s is not the top folder of a git repository", path);
    return true;
}

/* Carries over a setting that says how the repository is stored. With --file,
 * git only parses: it follows no include and acts on nothing. */
static bool copy_extension(const struct git_local *local, const char *name, struct buf *config,
                           struct error *err)
{
    AUTO_FREE char *file = xasprintf("--file=%s/config", local->common);
    AUTO_FREE char *key = xasprintf("extensions.%s", name);
    const char *argv[] = {local->git, "config", file, "--default=", "--get", key, NULL};
    const char *env[] = {CLEAN_ENV, "GIT_DIR=/dev/null", NULL};
    struct process_spec spec = {.argv = argv, .env = env, .directory = "/"};
    AUTO_BUF output = BUF_INIT(KIB);
    if (!process_run(&spec, deadline_in(QUERY_MAX_MS), &output, err))
        return false;
    struct span value = span_trim(buf_span(&output));
    if (text_is_name(value, ""))
        buf_addf(config, "[extensions]\n%s = %.*s\n", name, SPAN_ARG(value));
    return true;
}

static bool write_config(const struct git_local *local, struct error *err)
{
    AUTO_BUF config = BUF_INIT(4 * KIB);
    /* The pack crosses no network, so a search for new deltas would only cost time. */
    buf_add_str(&config, "[core]\nrepositoryFormatVersion = 1\nbare = true\n[pack]\nwindow = 0\n"
                         "[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n");
    AUTO_FREE char *path = xasprintf("%s/config", local->view);
    return copy_extension(local, "objectFormat", &config, err) &&
           copy_extension(local, "refStorage", &config, err) &&
           fs_write(path, buf_span(&config), 0600, err);
}

/* Git takes a HEAD that is a link for the name of a branch. */
static bool copy_head(const struct git_local *local, struct error *err)
{
    AUTO_FREE char *from = xasprintf("%s/HEAD", local->own);
    AUTO_FREE char *to = xasprintf("%s/HEAD", local->view);
    AUTO_BUF head = BUF_INIT(8 * KIB);
    return fs_read(from, &head, err) && fs_write(to, buf_span(&head), 0600, err);
}

static bool link_contents(const struct git_local *local, struct error *err)
{
    static const char *const names[] = {"objects", "refs", "packed-refs", "reftable", "shallow"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *target = xasprintf("%s/%s", local->common, names[i]);
        AUTO_FREE char *link = xasprintf("%s/%s", local->view, names[i]);
        if (symlink(target, link) < 0)
            return error_errno(err, "cannot create %s", link);
    }
    return true;
}

static void remove_view(const char *view)
{
    struct error err = {0};
    if (!fs_remove_tree(view, &err))
        log_warn("%s", err.message);
}

/* A review that is killed leaves its view behind. */
static bool sweep(const char *folder, struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_list(folder, &names, err))
        return false;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *view = xasprintf("%s/%s", folder, names.items[i]);
        struct stat st;
        if (lstat(view, &st) == 0 && st.st_mtime < time(NULL) - ABANDONED_AFTER_S)
            remove_view(view);
    }
    return true;
}

bool git_local_new(const char *path, const char *folder, struct git_local **out, struct error *err)
{
    AUTO(git_local) local = xcalloc(1, sizeof *local);
    if (!locate(path, &local->own, &local->common, err) ||
        !fs_find_program("git", &local->git, err) || !fs_make_dirs(folder, 0700, err) ||
        !sweep(folder, err))
        return false;
    AUTO_FREE char *view = xasprintf("%s/XXXXXX", folder);
    if (mkdtemp(view) == NULL)
        return error_errno(err, "cannot create a folder in %s", folder);
    local->view = TAKE(view);
    if (!write_config(local, err) || !copy_head(local, err) || !link_contents(local, err))
        return error_wrap(err, "reading the repository %s", path);
    *out = TAKE(local);
    return true;
}

bool git_local_new_module(const struct git_local *parent, const char *module, const char *folder,
                          struct git_local **out, struct error *err)
{
    struct span rest = span_of(module);
    for (struct span part; span_take_field(&rest, '/', &part);) {
        if (span_is(part, ".."))
            return error_set(err, ERR_INVALID, "a submodule's name leads out of the repository");
    }
    AUTO_FREE char *path = xasprintf("%s/modules/%s", parent->own, module);
    return git_local_new(path, folder, out, err);
}

const char *git_local_folder(const struct git_local *local)
{
    return local->common;
}

void git_local_free(struct git_local *local)
{
    if (local == NULL)
        return;
    if (local->view != NULL)
        remove_view(local->view);
    free(local->view);
    free(local->own);
    free(local->common);
    free(local->git);
    free(local);
}

/* Files in memory, unlike pipes, never make git and us wait for each other. */
static bool memory_file(struct span contents, int *out, struct error *err)
{
    *out = memfd_create("upload-pack", MFD_CLOEXEC);
    if (*out < 0)
        return error_errno(err, "memfd_create");
    return io_write_all(*out, contents, DEADLINE_NEVER, err) &&
           (lseek(*out, 0, SEEK_SET) == 0 || error_errno(err, "lseek"));
}

static bool quote_complaint(int fd, struct error *err)
{
    char text[COMPLAINT_MAX_BYTES];
    ssize_t got = pread(fd, text, sizeof text, 0);
    struct span complaint = span_trim(span_bytes(text, (size_t)MAX_OF(got, 0)));
    return error_set(err, ERR_SYSTEM, "git upload-pack failed: %.*s", SPAN_ARG(complaint));
}

bool git_local_serve(const struct git_local *local, const struct buf *request, struct exchange *x,
                     struct error *err)
{
    AUTO_FD input = -1;
    AUTO_FD complaints = -1;
    AUTO_FD from_git = -1;
    AUTO_FD output = -1;
    if (!memory_file(request == NULL ? span_of("") : buf_span(request), &input, err) ||
        !memory_file(span_of(""), &complaints, err) || !io_pipe(&from_git, &output, err))
        return false;

    const char *mode = request == NULL ? "--advertise-refs" : "--stateless-rpc";
    const char *argv[] = {local->git, "upload-pack", "--strict", mode, "--", local->view, NULL};
    const char *env[] = {CLEAN_ENV, "GIT_PROTOCOL=version=2", NULL};
    const int fds[] = {input, output, complaints};
    struct process_spec spec = {
        .argv = argv, .env = env, .directory = "/", .fds = fds, .fd_count = ARRAY_LEN(fds)};
    AUTO(process) git = NULL;
    if (!process_start(&spec, &git, err))
        return false;
    fd_close(&output);

    struct deadline by = deadline_in(UPLOAD_MAX_MS);
    int status = 0;
    if (!exchange_send_from(x, from_git, by, err) || !process_wait(git, by, &status, err))
        return false;
    return status == 0 || quote_complaint(complaints, err);
}
