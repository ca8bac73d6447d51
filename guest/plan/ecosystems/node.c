/* package.json, with npm, pnpm, Yarn or Bun. */
#include <string.h>

#include "base/text.h"
#include "guest/plan/ecosystems/ecosystem.h"
#include "guest/plan/ecosystems/node_scripts.h"
#include "guest/plan/ecosystems/workspace.h"

enum node_manager { NPM, PNPM, YARN_CLASSIC, YARN_BERRY, BUN };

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
    } else if (span_is(name, "bun") ||
               (unnamed && tree_find(tree, node->folder, "bun.lock*") != NULL &&
                !tree_has(tree, node->folder, "package-lock.json"))) {
        node->manager = BUN;
    }
}

static const char *program(const struct node_project *node)
{
    static const char *const names[] = {"npm", "pnpm", "yarn", "yarn", "bun"};
    return names[node->manager];
}

/* pnpm refuses a frozen lock file of an older format, and after 10 it no longer reads
 * its settings from package.json. */
static void pin_manager(const struct node_project *node, struct project *project)
{
    static const char *const pnpm_for_lock[][2] = {{"5.", "7"}, {"6.", "8"}, {"9.0", "10"}};
    if (node->manager != NPM)
        project_pin(project, program(node), node->version, "package.json");
    if (node->manager == YARN_BERRY)
        project_pin(project, "yarn", span_of("4"), ".yarnrc.yml");
    if (node->manager != PNPM || node->version.len > 0)
        return;
    AUTO_FREE char *lock = tree_text(node->tree, node->folder, "pnpm-lock.yaml");
    for (size_t i = 0; i < ARRAY_LEN(pnpm_for_lock); i++) {
        if (span_contains(span_before(span_of(lock), "\n"), pnpm_for_lock[i][0]))
            project_pin(project, "pnpm", span_of(pnpm_for_lock[i][1]), "pnpm-lock.yaml");
    }
}

static bool is_locked(const struct node_project *node)
{
    static const char *const locks[] = {[NPM] = "package-lock.json",
                                        [PNPM] = "pnpm-lock.yaml",
                                        [YARN_CLASSIC] = "yarn.lock",
                                        [YARN_BERRY] = "yarn.lock",
                                        [BUN] = "bun.lock*"};
    return tree_find(node->tree, node->folder, locks[node->manager]) != NULL ||
           (node->manager == NPM && tree_has(node->tree, node->folder, "npm-shrinkwrap.json"));
}

static char *setup_command(const struct node_project *node)
{
    if (node->manager == NPM)
        return xasprintf("npm %s --no-audit --no-fund", is_locked(node) ? "ci" : "install");
    const char *frozen = node->manager == YARN_BERRY ? " --immutable" : " --frozen-lockfile";
    return xasprintf("%s install%s", program(node), is_locked(node) ? frozen : "");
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
        [BUN] = "bun run --filter '*'",
    };
    /* `bun test` is Bun's own runner. */
    bool brief = strcmp(name, "test") == 0 && node->manager != BUN;
    if (package_has_script(node->package, name))
        return xasprintf("%s %s%s", program(node), brief ? "" : "run ", name);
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

static struct node_scripts scripts_of(const struct node_project *node)
{
    return (struct node_scripts){node->package, program(node), node->manager != YARN_BERRY};
}

static char *note_left_out(const char *folder, const char *name, const char *obstacle, bool all)
{
    return xasprintf("%s `%s` script in `%spackage.json` is left out: %s.",
                     all ? "The" : "A part of the", name, folder, obstacle);
}

/* As script_command(), less what must not run. */
static char *safe_command(const struct node_project *node, struct project *project,
                          const char *name, struct buf *linters)
{
    const struct node_scripts scripts = scripts_of(node);
    const char *obstacle = script_obstacle(node->package, name, script_role(name));
    char *rest = script_without_obstacles(&scripts, name, script_role(name), linters);
    if (rest == NULL && linters != NULL)
        buf_truncate(linters, 0);
    if (obstacle == NULL)
        return rest != NULL ? rest : script_command(node, name);
    AUTO_FREE char *note = note_left_out(node->folder, name, obstacle, rest == NULL);
    strlist_add(&project->notes, note);
    return rest;
}

/* With no lock file, a new release of a linter can turn base red, and the tests after it would
 * never run. So there it becomes a check of its own. */
static void add_test(const struct node_project *node, struct project *project, struct buf *linters)
{
    AUTO_FREE char *test = safe_command(node, project, "test", is_locked(node) ? NULL : linters);
    if (test == NULL && node->manager == BUN &&
        (tree_has_any(node->tree, node->folder, "*[._]test.*[jt]s*") ||
         tree_has_any(node->tree, node->folder, "*[._]spec.*[jt]s*")))
        test = xstrdup("bun test");
    if (test != NULL)
        project_add_check(project, "test", test);
}

static void add_lint(const struct node_project *node, struct project *project, const char *of_tests)
{
    static const char *const names[] = {"lint", "lint:check"};
    if (of_tests[0] != '\0') {
        project_add_check(project, "lint", of_tests);
        return;
    }
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (!package_has_script(node->package, names[i]) ||
            script_obstacle(node->package, names[i], ROLE_LINT) != NULL)
            continue;
        AUTO_FREE char *lint = script_command(node, names[i]);
        project_add_check(project, "lint", lint);
        return;
    }
}

static bool detect_node(const struct tree *tree, struct project *project)
{
    AUTO_JSON package = tree_json(tree, project->folder, "package.json");
    if (package == NULL)
        return false;
    struct node_project node = {.tree = tree, .folder = project->folder, .package = package};
    choose_manager(&node);

    strlist_add_all(&project->programs, "node", program(&node), NULL);
    project->workspace = has_workspaces(&node);
    project->setup = setup_command(&node);
    project->build = safe_command(&node, project, "build", NULL);
    AUTO_BUF linters = BUF_INIT(SHELL_MAX_BYTES);
    add_test(&node, project, &linters);
    add_lint(&node, project, buf_str(&linters));

    pin_manager(&node, project);
    project_pin(project, "node", json_span_at(package, "volta.node"), "package.json");
    project_pin(project, "node", json_span_at(package, "engines.node"), "package.json");
    return true;
}

/* What a script is for shows in its name, and whether it may run in what it calls. */
static void adapt_node(const struct tree *tree, struct ci_task *task)
{
    AUTO_JSON package = tree_json(tree, task->folder, "package.json");
    AUTO_FREE char *name = script_called(task->plain);
    bool known = package_script(package, name).len > 0;
    task->portable = known;
    /* The image's own prefix is root's. */
    if (!task->whole && shell_matches("npm @(i|install) ?(* )@(-g|--global)?( *)", task->plain))
        ci_task_rewrite(task, shell_add_option(task->text, "npm", "--prefix ~/.local"));
    if (task->role != ROLE_OTHER || task->obstacle != NULL)
        return;
    task->role = script_role(known ? name : strrchr(task->plain, ' ') + 1);
    if (known && text_is_name(span_of(name), ":-_."))
        task->name = xstrdup(name);

    struct node_project node = {.tree = tree, .folder = task->folder, .package = package};
    choose_manager(&node);
    const struct node_scripts scripts = scripts_of(&node);
    const char *obstacle = script_obstacle(package, name, task->role);
    /* Arguments are for the script as a whole. */
    bool divisible = !task->whole && task->role != ROLE_LINT && task->name != NULL &&
                     shell_matches("+([a-z]) ?(run )+([!\\ ])", task->text);
    AUTO_BUF linters = BUF_INIT(SHELL_MAX_BYTES);
    struct buf *apart = task->role == ROLE_TEST && !is_locked(&node) ? &linters : NULL;
    char *rest = divisible ? script_without_obstacles(&scripts, name, task->role, apart) : NULL;
    if (rest != NULL) {
        ci_task_rewrite(task, rest);
        task->lint = linters.len > 0 ? buf_take(&linters) : NULL;
        task->note = obstacle != NULL ? note_left_out(task->folder, name, obstacle, false) : NULL;
    } else if (obstacle != NULL) {
        ci_task_skip(task, obstacle);
    }
}

static const struct command_rule rules[] = {
    {"@(node|npm|pnpm|yarn|bun) @(-v|--version|ls|list|audit|config|cache|store|whoami)?( *)",
     ROLE_NOISE, NULL},
    /* The tools step provides these. */
    {"@(corepack *|npm @(i|install) *(-g |--global )@(npm|pnpm|yarn|corepack)?(@*)?( -g))",
     ROLE_NOISE, NULL},
    {"?(npm |pnpm |yarn |exec )@(playwright|cypress|karma|puppeteer) *", ROLE_SKIP, NEEDS_BROWSER},
    {"@(npm|pnpm|yarn|bun) *@(e2e|:browser)*", ROLE_SKIP, NEEDS_BROWSER},
    {"@(yarn?( -*)|@(npm?(@+([0-9.]))|pnpm|yarn|bun) @(ci|clean-install|install|i)?( *))",
     ROLE_INSTALL, NULL},
    {"@(pnpm|yarn|bun) add *", ROLE_OTHER, "it changes the project's dependencies"},
    {"npm @(*test* --workspace[ =]*|--workspace[ =]*test*)", ROLE_TEST, NARROWED},
    {"@(npm ?(* )-w|pnpm ?(* )-F|yarn workspace) *test*", ROLE_TEST, NARROWED},
    {"@(@(jest|vitest) ?(* )-t|mocha ?(* )-@(g|-grep)) !(*--invert*)", ROLE_TEST, NARROWED},
    {"@(jest|vitest|mocha|ava|tap|c8|nyc|bun test|node ?(* )--test)?( *)", ROLE_TEST, NULL},
    {"@(eslint|tsc *--noEmit|prettier *@(--check|-c)|biome @(check|ci|lint)|xo)?( *)", ROLE_LINT,
     NULL},
    {"@(npm|pnpm|yarn|bun) *", ROLE_OTHER, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"node", .aliases = "nodejs", .programs = "node npm npx", .files = ".nvmrc .node-version",
     .action = "actions/setup-node", .input = "node-version", .package = "nodejs", .series = 1,
     .prefer = "node-lts", .ages_fast = true,
     /* Or node-gyp would download the headers that are already there. */
     .env = "npm_config_nodedir=" TOOLS_DIR "/node",
     .project_env = "PUPPETEER_SKIP_DOWNLOAD=1 PUPPETEER_SKIP_CHROMIUM_DOWNLOAD=1 "
                    "CYPRESS_INSTALL_BINARY=0 PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD=1 "
                    "CHROMEDRIVER_SKIP_DOWNLOAD=true ELECTRON_SKIP_BINARY_DOWNLOAD=1"},
    {"pnpm", .programs = "pnpm", .action = "pnpm/?(action-)setup", .input = "version",
     .needs = "node", .origin = FROM_NPM, .package = "pnpm"},
    {"yarn", .programs = "yarn", .needs = "node", .origin = FROM_NPM, .package = "yarn",
     /* Base's `yarn test` must run in a change that names another package manager. */
     .project_env = "SKIP_YARN_COREPACK_CHECK=1"},
    {"bun", .programs = "bun bunx", .files = ".bun-version", .action = "oven-sh/setup-bun",
     .input = "bun-version", .needs = "node", .origin = FROM_NPM, .package = "bun"},
    {0},
};

const struct project_kind node_ecosystem = {
    "Node", {"package.json"}, detect_node, toolchains, rules, .adapt = adapt_node,
};
