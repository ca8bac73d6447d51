/* Rust, with Cargo. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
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

#define RUSTUP "it needs rustup, another target or one of Cargo's plug-ins"
#define PLUG_IN "@(hack|nextest|llvm-cov|tarpaulin)"
#define PLUG_IN_TESTS \
    "cargo @(hack ?(* )@(test|nextest run)|nextest r?(un)|llvm-cov?( nextest| test)|tarpaulin)"

/* Adds `--features` with each of the crate's but those in the list. */
static void add_features_but(const struct tree *tree, const char *folder, const char *excluded,
                             struct buf *out)
{
    AUTO_JSON manifest = tree_toml(tree, folder, "Cargo.toml");
    const char *before = " --features ";
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_at(manifest, "features"), name, value) {
        AUTO_FREE char *listed = xasprintf(",%s,", name);
        if (strstr(excluded, listed) != NULL || !text_is_name(span_of(name), "-_"))
            continue;
        buf_addf(out, "%s%s", before, name);
        before = ",";
    }
}

/* The same tests by Cargo alone. Of the sets of features that cargo-hack tries, it takes the
 * fullest. */
static char *without_plug_in(const struct tree *tree, const struct ci_task *task)
{
    AUTO_BUF command = BUF_INIT(SHELL_MAX_BYTES);
    AUTO_BUF excluded = BUF_INIT(SHELL_MAX_BYTES);
    struct span rest = span_of(task->text);
    struct span word = {0};
    bool each = false;
    while (shell_take_word(&rest, &word) && !span_is(word, "cargo"))
        buf_addf(&command, "%.*s ", SPAN_ARG(word));
    buf_add_str(&command, "cargo test");
    while (shell_take_word(&rest, &word) && !span_is(word, "--")) {
        AUTO_FREE char *option = span_dup(span_before(word, "="));
        struct span value = word;
        bool valued = shell_matches("@(-F|--features|--exclude|--exclude-features|--skip)", option);
        if (valued && !(span_skip(&value, option) && span_skip(&value, "=")))
            shell_take_word(&rest, &value);
        AUTO_FREE char *names = shell_unquote(value);
        if (shell_matches("--@(exclude-features|skip)", option))
            buf_addf(&excluded, ",%s,", names);
        else if (valued)
            buf_addf(&command, " %s %.*s", option, SPAN_ARG(value));
        else if (shell_matches("--@(all|workspace|@(all|no-default)-features|all-targets|release|"
                               "locked)",
                               option))
            buf_addf(&command, " %s", option);
        each |= shell_matches("--@(feature-powerset|each-feature)", option);
    }
    if (each && excluded.len == 0)
        buf_add_str(&command, " --all-features");
    else if (each)
        add_features_but(tree, task->folder, buf_str(&excluded), &command);
    return buf_take(&command);
}

static void adapt_rust(const struct tree *tree, struct ci_task *task)
{
    task->portable = true;
    bool by_plug_in =
        task->role == ROLE_TEST && shell_matches("cargo " PLUG_IN "?( *)", task->plain);
    if (by_plug_in && task->whole) {
        task->obstacle = RUSTUP;
    } else if (by_plug_in && task->obstacle == NULL) {
        ci_task_rewrite(task, without_plug_in(tree, task));
        task->note = xasprintf("Cargo itself runs the tests of `%s`, in place of its plug-in.",
                               task->source);
        free(task->plain);
        task->plain = shell_plain(span_of(task->text));
    }
    if (task->whole || !shell_matches("cargo test?( !(*[|>]*))", task->plain))
        return;
    if (strstr(task->plain, "--doc") == NULL)
        task->warm = shell_add_option(task->text, "test", "--no-run");
    if (strstr(task->plain, "--no-fail-fast") == NULL)
        ci_task_rewrite(task, shell_add_option(task->text, "test", "--no-fail-fast"));
}

static const struct command_rule rules[] = {
    {"@(cargo|rustc) @(-V|-vV|--version|version)*", ROLE_NOISE, NULL},
    {"rustup @(update|default|show|toolchain|install|override|component|set)*", ROLE_NOISE, NULL},
    {"cargo ?(b)install ?(* )cargo-" PLUG_IN "?([ @]*)", ROLE_NOISE, NULL},
    {"cargo llvm-cov @(clean|report|show-env)*", ROLE_NOISE, NULL},
    {"cargo @(hack ?(* )@(check|build|clippy|doc)?( *)|" PLUG_IN " *--no-run*)", ROLE_SKIP, RUSTUP},
    {"cargo " PLUG_IN " *@(--target[= ]|-Z|--manifest-path|[$])*", ROLE_TEST, RUSTUP},
    {PLUG_IN_TESTS
     "?( *) @(-p|--package|-E|--filter*|--partition|--lib|--doc|--test|--bin)?([= ]*)",
     ROLE_TEST, NARROWED},
    {PLUG_IN_TESTS "?( -*)", ROLE_TEST, NULL},
    {"cargo @(+*|" PLUG_IN "|miri|cross) *", ROLE_TEST, RUSTUP},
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
