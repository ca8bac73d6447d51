/* work_tree.h: what `glovebox review` compares when it is not told. The caller frees each *out. */
#pragma once

#include "app/cli/local/git_view.h"
#include "base/strlist.h"

/* The name of the branch that changes are for, as origin has it if there is an origin. */
MUST_USE bool work_tree_default_branch(const struct git_view *view, char **out, struct error *err);

/* Commits the files as they are on top of HEAD, in the view alone, and gives that commit, or
 * HEAD's if nothing differs. Ignored files are left out, and so are those that go into `left_out`:
 * untracked ones that are named like secrets, and those that git would pass through a filter. */
MUST_USE bool work_tree_commit(const struct git_view *view, char **out, struct strlist *left_out,
                               struct error *err);
