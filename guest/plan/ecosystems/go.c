/* Go: one tool fetches, builds and tests, workspaces included. */
#include <string.h>

#include "base/embed.h"
#include "guest/plan/ecosystems/ecosystem.h"

EMBED(go_script, "guest/tools/toolchains/go.sh")

#define UNVETTED "-exec true -vet=off"

/* This compiles and vets the tests once, for all the VMs that will run them.
 * What vet alone objects to is left for the check to report. */
static char *compile_tests(const char *test)
{
    AUTO_FREE char *vetted = shell_add_option(test, "test", "-exec true");
    AUTO_FREE char *unvetted = shell_add_option(test, "test", UNVETTED);
    return xasprintf("%s || %s", vetted, unvetted);
}

bool go_only_fills_cache(const char *command)
{
    return strstr(command, "go test " UNVETTED) != NULL;
}

/* It needs no variable, and its status and output are its own. A pipe may only pick packages. */
static bool is_plain_test(const char *command)
{
    struct span rest = span_of(command);
    if (!span_skip(&rest, "go test "))
        return false;
    for (struct span word; shell_take_word(&rest, &word);) {
        AUTO_FREE char *text = span_dup(word);
        bool lists_packages = span_starts(word, "$(go list ") && strchr(text + 1, '$') == NULL;
        if ((!lists_packages && strpbrk(text, "|>$`") != NULL) ||
            shell_matches("-@(fuzz|bench|failfast|update)*", text))
            return false;
    }
    return true;
}

static bool is_whole_suite(const char *command)
{
    return strstr(command, " ./...") != NULL && strstr(command, " -run") == NULL;
}

/* A manifest cannot say which packages and tags are tested, so a project may keep that in a
 * script. Its commands are taken if it does nothing else, and its first does not pick tests. */
static void read_test_script(const struct tree *tree, struct project *project,
                             struct strlist *tests)
{
    static const char *const paths[] = {"scripts/test.sh", "scripts/test", "script/test",
                                        "hack/test.sh",    "test.sh",      NULL};
    const char *path = tree_first(tree, project->folder, paths);
    AUTO_FREE char *text = path == NULL ? NULL : tree_text(tree, project->folder, path);
    struct span rest = span_of(text);
    for (struct span command; shell_take_command(&rest, &command);) {
        AUTO_FREE char *line = span_dup(command);
        if (shell_matches("@(set -*|echo !(*[>$`]*))", line))
            continue;
        if (!is_plain_test(line) || (tests->len == 0 && !is_whole_suite(line))) {
            strlist_release(tests);
            return;
        }
        strlist_add(tests, line);
    }
    if (tests->len > 0)
        strlist_addf(&project->notes, "The tests are those that `%s%s` runs.", project->folder,
                     path);
}

static void add_tests(struct project *project, const struct strlist *tests)
{
    AUTO_BUF all = BUF_INIT(4 * SHELL_MAX_BYTES);
    for (size_t i = 0; i < tests->len; i++) {
        AUTO_FREE char *as_json = shell_add_option(tests->items[i], "test", "-json");
        buf_addf(&all, "%s%s", i == 0 ? "" : " && ", as_json);
    }
    project->build = compile_tests(tests->items[0]);
    project_add_check(project, "test", buf_str(&all));
}

static bool detect_go(const struct tree *tree, struct project *project)
{
    bool workspace = tree_has(tree, project->folder, "go.work");
    const char *manifest = workspace ? "go.work" : "go.mod";
    const char *test = workspace ? "go test $(go list -m -f '{{.Path}}/...')" : "go test ./...";
    project->stands_alone = !workspace;
    strlist_add(&project->programs, "go");
    if (!tree_has(tree, project->folder, "vendor/modules.txt"))
        project->setup = xstrdup("go mod download");
    AUTO_STRLIST tests = {0};
    read_test_script(tree, project, &tests);
    if (tests.len == 0)
        strlist_add(&tests, test);
    add_tests(project, &tests);

    AUTO_FREE char *text = tree_text(tree, project->folder, manifest);
    struct span rest = span_of(text);
    for (struct span line; span_take_line(&rest, &line);) {
        if (span_skip(&line, "go "))
            project_pin_at_least(project, "go", span_before(line, "/"), manifest);
    }
    return true;
}

static void adapt_go(const struct tree *tree, struct ci_task *task)
{
    task->portable = shell_matches("@(go vet|gofmt) *", task->plain);
    if (task->whole || !shell_matches("go test?( !(*[|>]*))", task->plain))
        return;
    ci_task_count_test_files(tree, task, "*_test.go");
    /* One red test on base would hide the rest. */
    if (strstr(task->plain, "-failfast") != NULL)
        ci_task_rewrite(task, shell_remove_option(task->text, "?(-)-failfast", false));
    task->warm = compile_tests(task->text);
    if (strstr(task->plain, "-json") == NULL)
        ci_task_rewrite(task, shell_add_option(task->text, "test", "-json"));
}

static const struct command_rule rules[] = {
    {"go test *-@(fuzz|bench)[= ]*", ROLE_SKIP, "it fuzzes or measures"},
    {"go test ?(* )-run[= ]*", ROLE_TEST, NARROWED},
    {"@(go test|gotestsum|go tool gotestsum)?( *)", ROLE_TEST, NULL},
    {"go @(fmt|fix|mod tidy)?( *)", ROLE_SKIP, REPAIRS},
    {"@(go vet|gofmt|staticcheck|golangci-lint run)?( *)", ROLE_LINT, NULL},
    /* The tests may need what these write. */
    {"go @(generate|build ?(* )-o)?( *)", ROLE_OTHER, NULL},
    {"go build?( *)", ROLE_BUILD, NULL},
    {"go @(version|env|tool cover)*", ROLE_NOISE, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"go", .aliases = "golang", .programs = "go gofmt", .version_option = "version",
     .files = ".go-version", .action = "actions/setup-go", .input = "go-version", .package = "go",
     .without = "gcc gxx gfortran binutils sysroot kernel-headers libgcc-devel libstdcxx-devel",
     .series = 2, .ages_fast = true, .script = go_script, .env = "GOTOOLCHAIN=auto",
     .config_env = "GOTOOLCHAIN=local"},
    {0},
};

const struct project_kind go_ecosystem = {
    "Go", {"go.work", "go.mod"}, detect_go, toolchains, rules, adapt_go, .compiles = true,
};
