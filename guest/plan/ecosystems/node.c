/* package.json, with npm, pnpm, Yarn or Bun. */
#include <string.h>

#include "base/text.h"
#include "guest/plan/ecosystems/ecosystem.h"
#include "guest/plan/ecosystems/workspace.h"

enum node_manager { NPM, PNPM, YARN_CLASSIC, YARN_BERRY, BUN };

#define MAX_SCRIPT_DEPTH 4
#define MAX_SCRIPTS_READ 200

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

static char *setup_command(const struct node_project *node)
{
    static const char *const locks[] = {[PNPM] = "pnpm-lock.yaml",
                                        [YARN_CLASSIC] = "yarn.lock",
                                        [YARN_BERRY] = "yarn.lock",
                                        [BUN] = "bun.lock*"};
    if (node->manager == NPM) {
        static const char *const names[] = {"package-lock.json", "npm-shrinkwrap.json", NULL};
        bool locked = tree_first(node->tree, node->folder, names) != NULL;
        return xasprintf("npm %s --no-audit --no-fund", locked ? "ci" : "install");
    }
    const char *frozen = node->manager == YARN_BERRY ? " --immutable" : " --frozen-lockfile";
    bool locked = tree_find(node->tree, node->folder, locks[node->manager]) != NULL;
    return xasprintf("%s install%s", program(node), locked ? frozen : "");
}

/* The script that a command such as `npm run --silent lint` runs, for the caller to free. */
static char *script_called(const char *plain)
{
    struct span rest = span_of(plain);
    struct span word = {0};
    if (!shell_matches("@(npm|pnpm|yarn|bun) *", plain) || shell_matches("bun test?( *)", plain))
        return xstrdup("");
    span_take_field(&rest, ' ', &word);
    while (span_take_field(&rest, ' ', &word)) {
        if (!span_starts(word, "-") && !span_is(word, "run") && !span_is(word, "run-script"))
            return span_is(word, "t") ? xstrdup("test") : span_dup(word);
    }
    return xstrdup("");
}

/* Why a script, or one that it calls, must not run; or NULL. `budget` bounds the search. */
static const char *script_obstacle(const json_t *package, struct span script, bool lint,
                                   unsigned depth, unsigned *budget)
{
    if (lint && shell_repairs(script))
        return REPAIRS;
    for (struct span command; *budget > 0 && shell_take_command(&script, &command); --*budget) {
        AUTO_FREE char *plain = shell_plain(command);
        if (shell_matches("?(* )@(playwright test|cypress run|karma start|wdio|testcafe)*", plain))
            return NEEDS_BROWSER;
        AUTO_FREE char *name = script_called(plain);
        const char *found =
            depth == MAX_SCRIPT_DEPTH
                ? NULL
                : script_obstacle(package, package_script(package, name), lint, depth + 1, budget);
        if (found != NULL || *budget == 0)
            return found;
    }
    return NULL;
}

static const char *obstacle_in(const json_t *package, struct span script, bool lint)
{
    unsigned budget = MAX_SCRIPTS_READ;
    return script_obstacle(package, script, lint, 0, &budget);
}

/* Of a script such as `npm run unit && npm run e2e`, the calls that need no browser; or NULL. */
static char *without_browser(const json_t *package, struct span script)
{
    AUTO_BUF kept = BUF_INIT(SHELL_MAX_BYTES);
    for (struct span command; shell_take_command(&script, &command);) {
        AUTO_FREE char *plain = shell_plain(command);
        if (obstacle_in(package, command, false) != NULL)
            continue;
        if (!shell_matches("@(npm|pnpm|yarn|bun) *", plain))
            return NULL;
        buf_addf(&kept, "%s%.*s", kept.len == 0 ? "" : " && ", SPAN_ARG(command));
    }
    return kept.len == 0 ? NULL : buf_take(&kept);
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

static void add_test(const struct node_project *node, struct project *project)
{
    struct span script = package_script(node->package, "test");
    AUTO_FREE char *test = NULL;
    if (obstacle_in(node->package, script, false) != NULL)
        test = without_browser(node->package, script);
    if (test != NULL)
        strlist_addf(&project->notes,
                     "The parts of the `test` script in `%s` that need a browser "
                     "are left out.",
                     project->source);
    else
        test = script_command(node, "test");
    if (test == NULL && node->manager == BUN && tree_has_any(node->tree, node->folder, "*.test.*"))
        test = xstrdup("bun test");
    if (test != NULL)
        project_add_check(project, "test", test);
}

static void add_lint(const struct node_project *node, struct project *project)
{
    static const char *const names[] = {"lint", "lint:check"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (!package_has_script(node->package, names[i]) ||
            obstacle_in(node->package, package_script(node->package, names[i]), true) != NULL)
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
    project->build = script_command(&node, "build");
    add_test(&node, project);
    add_lint(&node, project);

    pin_manager(&node, project);
    project_pin(project, "node", json_span_at(package, "volta.node"), "package.json");
    project_pin(project, "node", json_span_at(package, "engines.node"), "package.json");
    return true;
}

static enum ci_role role_of_script(const char *name)
{
    if (shell_matches("*@(lint|format|fmt|prettier|check|types|tsc)*", name))
        return ROLE_LINT;
    if (shell_matches("*@(test|cover|spec|unit)*", name) || strcmp(name, "ci") == 0)
        return ROLE_TEST;
    return shell_matches("*@(build|compile)*", name) ? ROLE_BUILD : ROLE_OTHER;
}

/* What a script is for shows in its name, and whether it may run in what it calls. */
static void adapt_node(const struct tree *tree, struct ci_task *task)
{
    AUTO_JSON package = tree_json(tree, task->folder, "package.json");
    AUTO_FREE char *name = script_called(task->plain);
    struct span script = package_script(package, name);
    task->portable = script.len > 0;
    if (task->role != ROLE_OTHER || task->obstacle != NULL)
        return;
    task->role = role_of_script(script.len > 0 ? name : strrchr(task->plain, ' ') + 1);
    if (script.len > 0 && text_is_name(span_of(name), ":-_."))
        task->name = xstrdup(name);
    const char *obstacle = obstacle_in(package, script, task->role == ROLE_LINT);
    if (obstacle == NULL)
        return;
    char *rest = task->role == ROLE_TEST && !task->whole ? without_browser(package, script) : NULL;
    if (rest != NULL)
        ci_task_rewrite(task, rest);
    else
        ci_task_skip(task, obstacle);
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
    {"pnpm", .programs = "pnpm", .action = "pnpm/action-setup", .input = "version", .needs = "node",
     .origin = FROM_NPM, .package = "pnpm"},
    {"yarn", .programs = "yarn", .needs = "node", .origin = FROM_NPM, .package = "yarn"},
    {"bun", .programs = "bun bunx", .files = ".bun-version", .action = "oven-sh/setup-bun",
     .input = "bun-version", .needs = "node", .origin = FROM_NPM, .package = "bun"},
    {0},
};

const struct project_kind node_ecosystem = {
    "Node", {"package.json"}, detect_node, toolchains, rules, .adapt = adapt_node,
};
