#include "app/cli/local/git_view.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

#define GIT_MAX_MS (10 * MINUTE_MS)
#define INDEX_MAX_BYTES (512 * MIB)
#define ABANDONED_AFTER_S (24 * 3600)

struct git_view {
    char *git;
    char *top;
    char *own;    /* the real folder with HEAD and the index */
    char *common; /* and the one with the objects and refs */
    char *path;
    struct strlist settings; /* "name=value" */
};

static bool has(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

bool git_view_find_top(char **out, struct error *err)
{
    AUTO_FREE char *folder = realpath(".", NULL);
    if (folder == NULL)
        return error_errno(err, "cannot find the current folder");
    while (!has(folder, ".git")) {
        char *slash = strrchr(folder, '/');
        if (slash == NULL)
            return error_set(err, ERR_INVALID, "this folder is in no git repository; give --repo");
        *slash = '\0';
    }
    /* Whoever can write to a folder above could otherwise have this one's files sent to a model. */
    AUTO_FREE char *path = xasprintf("%s/.git", folder);
    struct stat st;
    if (lstat(path, &st) < 0 || st.st_uid != geteuid())
        return error_set(err, ERR_REFUSED, "%s belongs to another user; give --repo to use it",
                         path);
    *out = folder[0] == '\0' ? xstrdup("/") : TAKE(folder);
    return true;
}

/* The folder that the file `name` points to, as in a linked work tree, or else `fallback`. */
static char *pointed_to(const char *folder, const char *name, const char *label,
                        const char *fallback)
{
    struct error absent = {0};
    AUTO_FREE char *file = xasprintf("%s/%s", folder, name);
    AUTO_BUF text = BUF_INIT(8 * KIB);
    if (!fs_read(file, &text, &absent))
        return xstrdup(fallback);
    struct span path = span_trim(buf_span(&text));
    span_skip(&path, label);
    return span_starts(path, "/") ? span_dup(path) : xasprintf("%s/%.*s", folder, SPAN_ARG(path));
}

static bool locate(struct git_view *view, struct error *err)
{
    AUTO_FREE char *usual = xasprintf("%s%s", view->top, has(view->top, ".git") ? "/.git" : "");
    view->own = pointed_to(view->top, ".git", "gitdir: ", usual);
    view->common = pointed_to(view->own, "commondir", "", view->own);
    if (!has(view->own, "HEAD") || !has(view->common, "objects") || !has(view->common, "refs"))
        return error_set(err, ERR_INVALID, "%s is not the top folder of a git repository",
                         view->top);
    if (text_has_control(span_of(view->common)))
        return error_set(err, ERR_INVALID, "the repository's path holds a control character");
    return true;
}

/* The user's own config, and the usual list of ignored files, are found by these. */
static void add_home(struct strlist *env)
{
    static const char *const names[] = {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        const char *value = getenv(names[i]);
        if (value != NULL)
            strlist_addf(env, "%s=%s", names[i], value);
    }
}

/* NULL if it is not set. `where` is an option that names a file, or else "--includes" for all the
 * files that the user's own git would read. Git only parses them, and acts on none of it. */
static char *read_setting(const struct git_view *view, const char *where, const char *key)
{
    AUTO_STRLIST env = {0};
    strlist_addf(&env, "GIT_DIR=%s", view->own);
    strlist_add(&env, "LC_ALL=C");
    add_home(&env);
    const char *argv[] = {view->git, "--no-pager", "config", where, "--get", key, NULL};
    struct process_spec spec = {.argv = argv, .env = strlist_vector(&env), .directory = "/"};
    AUTO_BUF output = BUF_INIT(8 * KIB);
    struct error absent = {0};
    if (!process_run(&spec, deadline_in(MINUTE_MS), &output, &absent))
        return NULL;
    return span_dup(span_trim(buf_span(&output)));
}

/* Only settings that say how things are stored, or which files count. None names a program. */
static bool carry_settings(struct git_view *view, struct error *err)
{
    static const char *const keys[] = {"core.excludesFile", "core.autocrlf", "core.eol",
                                       "core.fileMode",     "core.symlinks", "core.ignoreCase"};
    static const char *const extensions[] = {"objectFormat", "refStorage"};
    AUTO_FREE char *file = xasprintf("--file=%s/config", view->common);
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        AUTO_FREE char *value = read_setting(view, "--includes", keys[i]);
        if (value != NULL)
            strlist_addf(&view->settings, "%s=%s", keys[i], value);
    }

    AUTO_BUF config = BUF_INIT(32 * KIB);
    buf_add_str(&config, "[core]\nrepositoryFormatVersion = 1\nsplitIndex = false\n");
    for (size_t i = 0; i < ARRAY_LEN(extensions); i++) {
        AUTO_FREE char *key = xasprintf("extensions.%s", extensions[i]);
        AUTO_FREE char *value = read_setting(view, file, key);
        if (text_is_name(span_of(value), ""))
            buf_addf(&config, "[extensions]\n%s = %s\n", extensions[i], value);
    }
    AUTO_FREE char *path = xasprintf("%s/config", view->path);
    return fs_write(path, buf_span(&config), 0600, err);
}

/* With its time, by which git knows the files that changed just after the index was written. */
static bool copy_in(const struct git_view *view, const char *name, struct error *err)
{
    AUTO_FREE char *from = xasprintf("%s/%s", view->own, name);
    AUTO_FREE char *to = xasprintf("%s/%s", view->path, name);
    AUTO_BUF bytes = BUF_INIT(INDEX_MAX_BYTES);
    struct stat st;
    if (stat(from, &st) < 0 || !S_ISREG(st.st_mode))
        return error_set(err, ERR_INVALID, "%s is not a file", from);
    if (!fs_read(from, &bytes, err) || !fs_write(to, buf_span(&bytes), 0600, err))
        return false;
    const struct timespec times[] = {st.st_atim, st.st_mtim};
    return utimensat(AT_FDCWD, to, times, 0) == 0 ||
           error_errno(err, "cannot set the time of %s", to);
}

static bool copy_head_and_index(const struct git_view *view, struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_list(view->own, &names, err))
        return false;
    for (size_t i = 0; i < names.len; i++) {
        struct span name = span_of(names.items[i]);
        bool wanted =
            span_is(name, "HEAD") || span_is(name, "index") || span_starts(name, "sharedindex.");
        if (wanted && !copy_in(view, names.items[i], err))
            return false;
    }
    return true;
}

static bool borrow_contents(const struct git_view *view, struct error *err)
{
    static const char *const names[] = {"refs", "packed-refs", "reftable", "shallow", "info"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *target = xasprintf("%s/%s", view->common, names[i]);
        AUTO_FREE char *link = xasprintf("%s/%s", view->path, names[i]);
        if (symlink(target, link) < 0)
            return error_errno(err, "cannot create %s", link);
    }
    AUTO_FREE char *folder = xasprintf("%s/objects/info", view->path);
    AUTO_FREE char *file = xasprintf("%s/alternates", folder);
    AUTO_FREE char *objects = xasprintf("%s/objects\n", view->common);
    return fs_make_dirs(folder, 0700, err) && fs_write(file, span_of(objects), 0600, err);
}

static void remove_view(const char *path)
{
    struct error err = {0};
    if (!fs_remove_tree(path, &err))
        log_warn("%s", err.message);
}

/* It also removes the views of commands that were killed. */
static bool make_folder(struct git_view *view, const char *folder, struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_make_dirs(folder, 0700, err) || !fs_list(folder, &names, err))
        return false;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *old = xasprintf("%s/%s", folder, names.items[i]);
        struct stat st;
        if (lstat(old, &st) == 0 && st.st_mtime < time(NULL) - ABANDONED_AFTER_S)
            remove_view(old);
    }
    AUTO_FREE char *path = xasprintf("%s/XXXXXX", folder);
    if (mkdtemp(path) == NULL)
        return error_errno(err, "cannot create a folder in %s", folder);
    view->path = TAKE(path);
    return true;
}

bool git_view_new(const char *top, const char *folder, struct git_view **out, struct error *err)
{
    AUTO(git_view) view = xcalloc(1, sizeof *view);
    view->top = xstrdup(top);
    if (!locate(view, err) || !fs_find_program("git", &view->git, err) ||
        !make_folder(view, folder, err))
        return false;
    if (!carry_settings(view, err) || !copy_head_and_index(view, err) ||
        !borrow_contents(view, err))
        return error_wrap(err, "reading the repository %s", top);
    *out = TAKE(view);
    return true;
}

void git_view_free(struct git_view *view)
{
    if (view == NULL)
        return;
    if (view->path != NULL)
        remove_view(view->path);
    free(view->git);
    free(view->top);
    free(view->own);
    free(view->common);
    free(view->path);
    strlist_release(&view->settings);
    free(view);
}

const char *git_view_path(const struct git_view *view)
{
    return view->path;
}

bool git_view_has_work_tree(const struct git_view *view)
{
    return has(view->top, ".git");
}

bool git_view_run(const struct git_view *view, const char *const *arguments, struct buf *out,
                  struct error *err)
{
    AUTO_STRLIST argv = {0};
    strlist_add_all(&argv, view->git, "-c", "user.name=glovebox", "-c",
                    "user.email=glovebox@localhost", NULL);
    for (size_t i = 0; i < view->settings.len; i++)
        strlist_add_all(&argv, "-c", view->settings.items[i], NULL);
    for (; *arguments != NULL; arguments++)
        strlist_add(&argv, *arguments);

    /* The user's config is left out too: .gitattributes could pick any filter that it defines. */
    AUTO_STRLIST env = {0};
    strlist_add_all(&env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "LC_ALL=C", NULL);
    strlist_addf(&env, "GIT_DIR=%s", view->path);
    strlist_addf(&env, "GIT_WORK_TREE=%s", view->top);
    add_home(&env);
    struct process_spec spec = {
        .argv = strlist_vector(&argv), .env = strlist_vector(&env), .directory = view->top};
    return process_run(&spec, deadline_in(GIT_MAX_MS), out, err);
}
