/* Go: one tool fetches, builds and tests, workspaces included. */
#include <string.h>

#include "base/embed.h"
#include "guest/plan/ecosystems/ecosystem.h"

EMBED(go_script, "guest/tools/toolchains/go.sh")

/* This compiles and vets the tests once, for all the VMs that will run them.
 * What vet alone objects to is left for the check to report. */
static char *compile_tests(const char *test)
{
    AUTO_FREE char *vetted = shell_add_option(test, "test", "-exec true");
    AUTO_FREE char *unvetted = shell_add_option(test, "test", "-exec true -vet=off");
    return xasprintf("%s || %s", vetted, unvetted);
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
    project->build = compile_tests(test);
    AUTO_FREE char *as_json = shell_add_option(test, "test", "-json");
    project_add_check(project, "test", as_json);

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
