/* git_view.h: git on a work tree of this host, without the repository's say.
 *
 * A repository's config and hooks can make git run programs, or read another folder as its work
 * tree. So git is shown a repository of ours, which borrows the real one's objects and refs and
 * has a copy of its index. What git writes goes there, and ends with the view. */
#pragma once

#include "base/buf.h"

struct git_view;

/* The top folder of the work tree that holds the current folder, for the caller to free. */
MUST_USE bool git_view_find_top(char **out, struct error *err);

/* `top` is an absolute path, of a work tree or a bare repository. The view is made under `folder`.
 */
MUST_USE bool git_view_new(const char *top, const char *folder, struct git_view **out,
                           struct error *err);
void git_view_free(struct git_view *view);
DEFINE_CLEANUP(git_view)

/* It can be fetched from, as a bare repository. */
NONNULL_RESULT const char *git_view_path(const struct git_view *view);

bool git_view_has_work_tree(const struct git_view *view);

/* Runs git in the top folder, and appends its output to `out`, which may be NULL.
 * Use plumbing only: `git add` and `git status` run git inside submodules, with their config. */
MUST_USE bool git_view_run(const struct git_view *view, const char *const *arguments,
                           struct buf *out, struct error *err);
