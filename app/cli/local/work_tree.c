#include "app/cli/local/work_tree.h"

#include <string.h>

#define LIST_MAX_BYTES (64 * MIB)
#define PATHS_AT_ONCE 200

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Nobody has chosen to share these, and they would reach a guest and the model. */
static const char *const secret_names[] = {
    ".env",  ".env.*",  "*.env",     ".envrc",      "*.pem",  "*.key",  "*.p12",
    "*.pfx", "id_rsa*", "id_ecdsa*", "id_ed25519*", ".netrc", ".npmrc", ".pypirc",
};

static bool ask_git(const struct git_view *view, const char *const *arguments, char **out,
                    struct error *err)
{
    AUTO_BUF output = BUF_INIT(8 * KIB);
    if (!git_view_run(view, arguments, &output, err))
        return false;
    *out = span_dup(span_trim(buf_span(&output)));
    return true;
}

bool work_tree_default_branch(const struct git_view *view, char **out, struct error *err)
{
    static const char *const names[] = {"refs/remotes/origin/HEAD", "refs/remotes/origin/main",
                                        "refs/remotes/origin/master", "refs/heads/main",
                                        "refs/heads/master"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (ask_git(view, ARGUMENTS("rev-parse", "--verify", "--abbrev-ref", names[i]), out, err))
            return true;
    }
    return error_set(err, ERR_INVALID,
                     "there is no origin/HEAD, main or master to compare with; give --base");
}

/* A repository within this one is listed with a slash, and is no file of it. */
static bool list_changed(const struct git_view *view, bool only_safe, struct strlist *paths,
                         struct error *err)
{
    AUTO_STRLIST arguments = {0};
    strlist_add_all(&arguments, "ls-files", "-z", "--modified", "--others", "--exclude-standard",
                    NULL);
    for (size_t i = 0; only_safe && i < ARRAY_LEN(secret_names); i++)
        strlist_addf(&arguments, "--exclude=%s", secret_names[i]);
    /* No filter is run, and without it a file that is committed encrypted would be in the clear. */
    if (only_safe)
        strlist_add_all(&arguments, "--", ":(attr:!filter)", ":(attr:-filter)", NULL);
    AUTO_BUF output = BUF_INIT(LIST_MAX_BYTES);
    if (!git_view_run(view, strlist_vector(&arguments), &output, err))
        return false;
    struct span rest = buf_span(&output);
    for (struct span path; span_take_field(&rest, '\0', &path);) {
        if (!span_ends(path, "/"))
            strlist_add_span(paths, path);
    }
    return true;
}

static bool update_index(const struct git_view *view, const struct strlist *paths,
                         struct error *err)
{
    for (size_t next = 0; next < paths->len;) {
        AUTO_STRLIST arguments = {0};
        strlist_add_all(&arguments, "update-index", "--add", "--remove", "--replace", "--", NULL);
        for (size_t end = MIN_OF(next + PATHS_AT_ONCE, paths->len); next < end; next++)
            strlist_add(&arguments, paths->items[next]);
        if (!git_view_run(view, strlist_vector(&arguments), NULL, err))
            return false;
    }
    return true;
}

static bool stage_changes(const struct git_view *view, struct strlist *left_out, struct error *err)
{
    AUTO_STRLIST all = {0};
    AUTO_STRLIST safe = {0};
    if (!list_changed(view, false, &all, err) || !list_changed(view, true, &safe, err))
        return false;
    /* Both are in the same order. */
    for (size_t i = 0, next = 0; i < all.len; i++) {
        if (next < safe.len && strcmp(all.items[i], safe.items[next]) == 0)
            next++;
        else
            strlist_add(left_out, all.items[i]);
    }
    return update_index(view, &safe, err);
}

bool work_tree_commit(const struct git_view *view, char **out, struct strlist *left_out,
                      struct error *err)
{
    AUTO_FREE char *head = NULL;
    AUTO_FREE char *head_tree = NULL;
    AUTO_FREE char *tree = NULL;
    if (!ask_git(view, ARGUMENTS("rev-parse", "--verify", "HEAD^{commit}"), &head, err))
        return error_set(err, ERR_INVALID, "the current branch has no commit yet");
    if (!ask_git(view, ARGUMENTS("rev-parse", "--verify", "HEAD^{tree}"), &head_tree, err))
        return false;
    if (!stage_changes(view, left_out, err) ||
        !ask_git(view, ARGUMENTS("write-tree", "--missing-ok"), &tree, err))
        return error_wrap(err, "reading the uncommitted work");
    if (strcmp(tree, head_tree) != 0)
        return ask_git(view, ARGUMENTS("commit-tree", "-p", head, "-m", "Uncommitted work", tree),
                       out, err);
    *out = TAKE(head);
    return true;
}
