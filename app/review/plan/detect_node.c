/* package.json, with npm, pnpm or yarn. */
#include <string.h>

#include "app/review/plan/project.h"
#include "app/review/plan/workspace.h"
#include "base/text.h"

enum node_manager { NPM, PNPM, YARN_CLASSIC, YARN_BERRY };

struct node_project {
    const struct tree *tree;
    const char *folder;
    const json_t *package;
    enum node_manager manager;
    struct span version; /* of the manager, from `packageManager`; may be empty */
};

static void choose_manager(struct node_project *node)
{
    struct span field = json_span_at(node->package, "packageManager");
    struct span name = {0};
    struct span version = {0};
    span_take_field(&field, '@', &name);
    span_take_field(&field, '+', &version);
    if (text_is_name(version, ".-"))
        node->version = version;

    const struct tree *tree = node->tree;
    bool unnamed = name.len == 0;
    if (span_is(name, "pnpm") ||
        (unnamed && (tree_has(tree, node->folder, "pnpm-lock.yaml") ||
                     tree_has(tree, node->folder, "pnpm-workspace.yaml")))) {
        node->manager = PNPM;
    } else if (span_is(name, "yarn") || (unnamed && tree_has(tree, node->folder, "yarn.lock"))) {
        bool berry = node->version.len > 0 ? !span_starts(node->version, "1.")
                                           : tree_has(tree, node->folder, ".yarnrc.yml");
        node->manager = berry ? YARN_BERRY : YARN_CLASSIC;
    }
}

static const char *program(const struct node_project *node)
{
    return node->manager == NPM ? "npm" : node->manager == PNPM ? "pnpm" : "yarn";
}

/* pnpm refuses a frozen lock file of an older format, and after 10 it no longer reads
 * its settings from package.json. The shell looks, since the file can be very large. */
#define PNPM_FOR_LOCK                                                                            \
    "@$(case $(head -n1 pnpm-lock.yaml) in (*5.?*) echo 7;; (*6.?*) echo 8;; (*9.0*) echo 10;; " \
    "(*) echo latest;; esac)"

/* pnpm and yarn come from the registry, in the version that the project names. */
static char *setup_command(const struct node_project *node)
{
    if (node->manager == NPM) {
        static const char *const locks[] = {"package-lock.json", "npm-shrinkwrap.json", NULL};
        bool locked = tree_first(node->tree, node->folder, locks) != NULL;
        return xasprintf("npm %s --no-audit --no-fund", locked ? "ci" : "install");
    }
    const char *package = node->manager == YARN_BERRY ? "@yarnpkg/cli-dist" : program(node);
    const char *lock = node->manager == PNPM ? "pnpm-lock.yaml" : "yarn.lock";
    const char *frozen = node->manager == YARN_BERRY ? " --immutable" : " --frozen-lockfile";
    AUTO_FREE char *get = node->version.len > 0
                              ? xstrdup("")
                              : xasprintf("command -v %s >/dev/null || ", program(node));
    bool locked = tree_has(node->tree, node->folder, lock);
    AUTO_FREE char *version = node->version.len > 0
                                  ? xasprintf("@%.*s", SPAN_ARG(node->version))
                                  : xstrdup(node->manager == PNPM && locked ? PNPM_FOR_LOCK : "");
    return xasprintf("%snpm install --global --prefix ~/.local --no-audit --no-fund %s%s && "
                     "%s install%s",
                     get, package, version, program(node), locked ? frozen : "");
}

static bool has_workspaces(const struct node_project *node)
{
    return json_at(node->package, "workspaces") != NULL ||
           tree_has(node->tree, node->folder, "pnpm-workspace.yaml");
}

/* Only these members, since the placeholder of another would fail the check for ever. */
static char *npm_run_in(const struct strlist *folders, const char *name)
{
    AUTO_BUF command = BUF_INIT(32 * KIB);
    buf_addf(&command, "npm run %s --if-present", name);
    for (size_t i = 0; i < folders->len; i++) {
        AUTO_FREE char *option = xasprintf("--workspace=./%s", folders->items[i]);
        buf_add_byte(&command, ' ');
        text_add_shell_word(&command, span_of(option));
    }
    return command.overflowed ? NULL : buf_take(&command);
}

/* The root's script, or else that of each workspace. NULL if there is neither. */
static char *script_command(const struct node_project *node, const char *name)
{
    static const char *const in_each[] = {
        [NPM] = "npm run --workspaces --if-present",
        [PNPM] = "pnpm --recursive --if-present run",
        /* Yarn 1 stops at a workspace that lacks the script, and npm reads the same list. */
        [YARN_CLASSIC] = "npm run --workspaces --if-present",
        [YARN_BERRY] = "yarn workspaces foreach --all --topological run",
    };
    if (package_has_script(node->package, name))
        return xasprintf("%s %s%s", program(node), strcmp(name, "test") == 0 ? "" : "run ", name);
    if (!has_workspaces(node))
        return NULL;

    /* Where no member has the script, the command would pass and have run nothing. */
    struct workspace_scripts members = {0};
    workspace_find_script(node->tree, node->folder, node->package, name, &members);
    AUTO_STRLIST folders = members.folders;
    if (folders.len == 0 && !members.unsure)
        return NULL;
    bool by_npm = node->manager == NPM || node->manager == YARN_CLASSIC;
    if (members.placeholder && !members.unsure && by_npm)
        return npm_run_in(&folders, name);
    return xasprintf("%s %s", in_each[node->manager], name);
}

bool detect_node(const struct tree *tree, struct project *project)
{
    AUTO_FREE char *text = tree_text(tree, project->folder, "package.json");
    AUTO_JSON package = package_parse(span_of(text));
    if (package == NULL)
        return false;
    struct node_project node = {.tree = tree, .folder = project->folder, .package = package};
    choose_manager(&node);

    strlist_add_all(&project->tools, "node", "npm", NULL);
    project->workspace = has_workspaces(&node);
    project->setup = setup_command(&node);
    project->build = script_command(&node, "build");
    AUTO_FREE char *test = script_command(&node, "test");
    if (test != NULL)
        project_add_check(project, "test", test);
    if (package_has_script(package, "lint")) {
        AUTO_FREE char *lint = script_command(&node, "lint");
        project_add_check(project, "lint", lint);
    }

    project_pin_file(project, tree, "node", ".nvmrc");
    project_pin_file(project, tree, "node", ".node-version");
    project_pin(project, "node", json_span_at(package, "engines.node"), "package.json");
    if (span_starts(json_span_at(package, "packageManager"), "npm@"))
        project_pin(project, "npm", node.version, "package.json");
    return true;
}
