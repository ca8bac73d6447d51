/* workspace.h: package.json files, and the members of a Node workspace. */
#pragma once

#include "base/json.h"
#include "guest/plan/files/tree.h"

/* Empty if there is none. */
struct span package_script(const json_t *package, const char *name);

/* False too for the test script that `npm init` writes, which only fails. */
bool package_has_script(const json_t *package, const char *name);

struct workspace_scripts {
    struct strlist folders; /* of the members that have the script, from the workspace's root */
    bool placeholder;       /* some other member has npm's */
    bool unsure;            /* there were too many members to read */
};

/* `root` is the package.json in `folder`. Release out->folders. */
void workspace_find_script(const struct tree *tree, const char *folder, const json_t *root,
                           const char *name, struct workspace_scripts *out);
