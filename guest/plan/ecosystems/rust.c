/* Rust, with Cargo. */
#include <string.h>

#include "guest/plan/ecosystems/ecosystem.h"

static bool detect_rust(const struct tree *tree, struct project *project)
{
    AUTO_JSON manifest = tree_toml(tree, project->folder, "Cargo.toml");
    /* Members that are left out on purpose are mostly for other targets. */
    const char *scope = json_at(manifest, "workspace.default-members") ? "" : " --workspace";

    strlist_add(&project->programs, "cargo");
    project->setup = xstrdup("cargo fetch");
    project->build = xasprintf("cargo test --offline%s --no-run", scope);
    AUTO_FREE char *test = xasprintf("cargo test --offline%s --no-fail-fast", scope);
    project_add_check(project, "test", test);

    AUTO_JSON toolchain = tree_toml(tree, project->folder, "rust-toolchain.toml");
    project_pin(project, "rust", json_span_at(toolchain, "toolchain.channel"),
                "rust-toolchain.toml");
    project_pin_at_least(project, "rust", json_span_at(manifest, "package.rust-version"),
                         "Cargo.toml");
    project_pin_at_least(project, "rust", json_span_at(manifest, "workspace.package.rust-version"),
                         "Cargo.toml");
    return true;
}

static void adapt_rust(const struct tree *tree, struct ci_task *task)
{
    (void)tree;
    task->portable = true;
    if (task->whole || !shell_matches("cargo test?( !(*[|>]*))", task->plain))
        return;
    if (strstr(task->plain, "--doc") == NULL)
        task->warm = shell_add_option(task->text, "test", "--no-run");
    if (strstr(task->plain, "--no-fail-fast") == NULL)
        ci_task_rewrite(task, shell_add_option(task->text, "test", "--no-fail-fast"));
}

#define RUSTUP "it needs rustup, another target or one of Cargo's plug-ins"

static const struct command_rule rules[] = {
    {"@(cargo|rustc) @(-V|-vV|--version|version)*", ROLE_NOISE, NULL},
    {"rustup @(update|default|show|toolchain|install|override|component|set)*", ROLE_NOISE, NULL},
    {"cargo @(+*|hack|nextest|llvm-cov|tarpaulin|miri|cross) *", ROLE_TEST, RUSTUP},
    {"cargo test *@(--target[= ]|-Z)*", ROLE_TEST, RUSTUP},
    {"cargo *@(--target[= ]|-Z|--manifest-path)*", ROLE_SKIP, "it is for another target or crate"},
    {"cargo test *--no-run*", ROLE_BUILD, NULL},
    {"cargo test ?(* )@(--doc|--lib|--bin|--test|--example|--package|-p|--nocapture)?([= ]*)",
     ROLE_TEST, NARROWED},
    /* A word that is neither an option nor its value is a filter. */
    {"cargo test ?(* [!-]*([! ]) )[a-zA-Z]*", ROLE_TEST, NARROWED},
    {"cargo test?( *)", ROLE_TEST, NULL},
    {"cargo @(clippy|fmt *--check)*", ROLE_LINT, NULL},
    {"cargo @(fmt|fix)?( *)", ROLE_SKIP, REPAIRS},
    {"cargo @(build|check|doc|bench)?( *)", ROLE_BUILD, NULL},
    {"@(cargo install|rustup|cross) *", ROLE_OTHER, RUSTUP},
    {0},
};

static const struct toolchain toolchains[] = {
    {"rust", .aliases = "rustc cargo", .programs = "cargo rustc", .files = "rust-toolchain",
     .action = "@(*/rust-toolchain|actions-rs/toolchain|*/setup-rust*)", .input = "toolchain",
     .package = "rust",
     .without = "gcc binutils ld_impl sysroot kernel-headers libgcc-devel libstdcxx-devel "
                "libsanitizer",
     .series = 2, .ages_fast = true, .env = "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc"},
    {0},
};

const struct project_kind rust_ecosystem = {
    "Rust", {"Cargo.toml"}, detect_rust, toolchains, rules, adapt_rust, .compiles = true,
};
