/* Go, Rust and Maven: one tool fetches, builds and tests, workspaces included. */
#include "app/review/plan/project.h"
#include "app/review/plan/toml.h"

static void pin_at_least(struct project *project, const char *tool, struct span version,
                         const char *file)
{
    AUTO_FREE char *range = xasprintf(">=%.*s", SPAN_ARG(span_trim(version)));
    project_pin(project, tool, span_of(range), file);
}

bool detect_go(const struct tree *tree, struct project *project)
{
    bool workspace = tree_has(tree, project->folder, "go.work");
    const char *manifest = workspace ? "go.work" : "go.mod";
    const char *packages = workspace ? "$(go list -m -f '{{.Path}}/...')" : "./...";
    strlist_add(&project->tools, "go");
    if (!tree_has(tree, project->folder, "vendor/modules.txt"))
        project->setup = xstrdup("go mod download");
    /* This compiles and vets the tests once, for all the VMs that will run them.
     * What vet alone objects to is left for the check to report. */
    project->build =
        xasprintf("go test -exec true %s || go test -exec true -vet=off %s", packages, packages);
    AUTO_FREE char *test = xasprintf("go test -json %s", packages);
    project_add_check(project, "test", test);

    AUTO_FREE char *text = tree_text(tree, project->folder, manifest);
    struct span rest = span_of(text);
    for (struct span line; span_take_line(&rest, &line);) {
        struct span version;
        if (span_skip(&line, "go ") && span_take_field(&line, '/', &version))
            pin_at_least(project, "go", version, manifest);
    }
    return true;
}

bool detect_rust(const struct tree *tree, struct project *project)
{
    AUTO_FREE char *manifest = tree_text(tree, project->folder, "Cargo.toml");
    /* Members that are left out on purpose are mostly for other targets. */
    struct span members = {0};
    bool chosen = toml_key(span_of(manifest), "workspace", "default-members", &members);
    const char *scope = chosen ? "" : " --workspace";

    strlist_add_all(&project->tools, "cargo", "rustc", NULL);
    project->setup = xstrdup("cargo fetch");
    project->build = xasprintf("cargo test --offline%s --no-run", scope);
    AUTO_FREE char *test = xasprintf("cargo test --offline%s --no-fail-fast", scope);
    project_add_check(project, "test", test);

    AUTO_FREE char *toolchain = tree_text(tree, project->folder, "rust-toolchain.toml");
    struct span version = {0};
    if (toml_key(span_of(manifest), "package", "rust-version", &version) ||
        toml_key(span_of(manifest), "workspace.package", "rust-version", &version))
        pin_at_least(project, "rustc", version, "Cargo.toml");
    if (toml_key(span_of(toolchain), "toolchain", "channel", &version))
        project_pin(project, "rustc", version, "rust-toolchain.toml");
    project_pin_file(project, tree, "rustc", "rust-toolchain");
    return true;
}

bool detect_maven(const struct tree *tree, struct project *project)
{
    (void)tree;
    strlist_add_all(&project->tools, "mvn", "java", NULL);
    /* Surefire downloads its runner only when it is about to run tests. So go
     * that far, with a JVM that exits at once. A pom's own argLine would win over
     * ours, so the option goes in as a debugger's. Real faults show in the build. */
    project->setup =
        xstrdup("mvn --batch-mode --quiet --fail-never -Dmaven.surefire.debug=-version test");
    project->build = xstrdup("mvn --batch-mode --quiet --offline test-compile");
    project_add_check(project, "test", "mvn --batch-mode --offline --fail-at-end test");
    return true;
}
