#include "guest/plan/ecosystems/ecosystem.h"

#include <stdlib.h>
#include <string.h>

const struct project_kind *const ecosystems[] = {
    &node_ecosystem,   &python_ecosystem,    &go_ecosystem,   &rust_ecosystem,     &maven_ecosystem,
    &gradle_ecosystem, &ruby_ecosystem,      &php_ecosystem,  &dotnet_ecosystem,   &meson_ecosystem,
    &cmake_ecosystem,  &autotools_ecosystem, &make_ecosystem, &services_ecosystem, NULL,
};

void ci_task_release(struct ci_task *task)
{
    free(task->text);
    free(task->plain);
    free(task->folder);
    free(task->source);
    free(task->name);
    free(task->fetch);
    free(task->warm);
    free(task->lint);
    free(task->note);
    strlist_release(&task->env);
    strlist_release(&task->packages);
    *task = (struct ci_task){0};
}

void ci_task_skip(struct ci_task *task, const char *reason)
{
    task->role = ROLE_SKIP;
    task->obstacle = reason;
}

void ci_task_rewrite(struct ci_task *task, char *text)
{
    free(task->text);
    task->text = text;
}

static size_t count_files(const struct tree *tree, const char *place, const char *pattern)
{
    static const char *const foreign[] = {"vendor", "third_party", "examples", "testdata", NULL};
    size_t count = 0;
    for (size_t i = 0; i < tree->files->len; i++) {
        const char *path = tree->files->items[i];
        /* A place ends in a slash, even where it is a file. */
        bool named = span_is(span_head(span_of(place), strlen(place) - 1), path);
        count += (named || span_starts(span_of(path), place)) &&
                 shell_matches(pattern, path_name(path)) && !path_is_under(path, foreign);
    }
    return count;
}

void ci_task_count_test_files(const struct tree *tree, struct ci_task *task, const char *pattern)
{
    if (strpbrk(task->plain, "$`*") != NULL)
        return;
    struct span rest = span_of(task->plain);
    bool is_value = true;
    for (struct span word; span_take_field(&rest, ' ', &word);) {
        AUTO_FREE char *text = span_dup(span_before(span_before(word, "::"), "..."));
        AUTO_FREE char *place = folder_join(task->folder, text);
        if (!is_value && place != NULL)
            task->test_files_named += count_files(tree, place, pattern);
        is_value = shell_matches("-@(-ignore|-deselect|-cov|-rootdir|coverpkg)", text);
    }
    if (task->test_files_named > 0)
        task->test_files = count_files(tree, task->folder, pattern);
}

const struct toolchain *toolchain_at(size_t index)
{
    for (size_t i = 0; ecosystems[i] != NULL; i++) {
        const struct toolchain *tool = ecosystems[i]->toolchains;
        for (; tool != NULL && tool->name != NULL; tool++) {
            if (index-- == 0)
                return tool;
        }
    }
    return NULL;
}

static bool lists(const char *list, struct span wanted)
{
    AUTO_FREE char *name = span_dup(wanted);
    struct span rest = span_of(list);
    for (struct span word; span_take_field(&rest, ' ', &word);) {
        if (span_is_nocase(word, name))
            return true;
    }
    return false;
}

const struct toolchain *toolchain_named(struct span name)
{
    const struct toolchain *tool = NULL;
    for (size_t i = 0; (tool = toolchain_at(i)) != NULL; i++) {
        if (lists(tool->name, name) || lists(tool->aliases, name))
            break;
    }
    return tool;
}

const struct toolchain *toolchain_of_program(struct span program)
{
    const struct toolchain *tool = NULL;
    for (size_t i = 0; (tool = toolchain_at(i)) != NULL; i++) {
        if (lists(tool->programs, program))
            break;
    }
    return tool;
}

const char *ecosystem_unsupported(const struct tree *tree, const char **manifest)
{
    static const char *const others[][2] = {
        {"mix.exs", "Elixir"},     {"rebar.config", "Erlang"}, {"Package.swift", "Swift"},
        {"build.sbt", "sbt"},      {"pubspec.yaml", "Dart"},   {"*.cabal", "Haskell"},
        {"stack.yaml", "Haskell"}, {"build.zig", "Zig"},       {"deno.json*", "Deno"},
        {"MODULE.bazel", "Bazel"}, {"dune-project", "OCaml"},  {"project.clj", "Clojure"},
        {"deps.edn", "Clojure"},   {"Project.toml", "Julia"},  {"DESCRIPTION", "R"},
        {"*.rockspec", "Lua"},     {"Makefile.PL", "Perl"},    {"*.nimble", "Nim"},
    };
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        *manifest = tree_find(tree, "", others[i][0]);
        if (*manifest != NULL)
            return others[i][1];
    }
    return NULL;
}
