/* ecosystem.h: all that the planner knows of one language and its tools.
 * Each has a file, and a row in ecosystem.c. All of it is a pure function of a tree. */
#pragma once

#include "guest/plan/ecosystems/project.h"
#include "guest/plan/files/effects.h"
#include "guest/plan/files/shell.h"

/* Each tool that is fetched has a folder here. */
#define TOOLS_DIR "/work/tools"

enum tool_origin { FROM_CONDA, FROM_NPM, FROM_PYPI, FROM_SCRIPT };

/* A list in a string is separated by spaces. */
struct toolchain {
    const char *name;           /* as the config's `tools` has it */
    const char *aliases;        /* other names there, and in .tool-versions */
    const char *programs;       /* the first shows whether the image has it */
    const char *version_option; /* for that program; --version if NULL */
    const char *files;          /* that hold nothing but a version */
    const char *action;         /* a pattern for the actions that set it up */
    const char *input;          /* theirs that names the version */
    const char *needs;          /* another toolchain */
    const char *package;
    const char *without; /* how the names of dependencies begin that are left out */
    enum tool_origin origin;
    unsigned series;          /* how many parts of a version name a release series */
    const char *prefer;       /* among versions that fit: see install-tools.py */
    const char *oldest;       /* builds before this version are of no use */
    bool ages_fast;           /* with no pin, the image's is too old to be taken */
    bool aside;               /* its folder is not put in PATH */
    const char *env;          /* for every command, if it is fetched */
    const char *config_env;   /* likewise, if the config names its version: so that one holds */
    const char *project_env;  /* for every command, wherever it comes from */
    const char *project_path; /* likewise, for the front of PATH */

    /* Runs in the tools step if it is fetched, with any pinned version as $1. */
    struct span (*script)(void);

    /* If its action is given `installs_if` as true, it runs `installs` too. */
    const char *installs_if, *installs;
};

/* What a command of a workflow is for. Of a script's commands, the last in this order counts. */
enum ci_role { ROLE_NOISE, ROLE_OTHER, ROLE_BUILD, ROLE_INSTALL, ROLE_LINT, ROLE_TEST, ROLE_SKIP };

#define NARROWED "it runs only some of the tests"
#define MAY_FAIL "the workflow lets it fail"

struct command_rule {
    const char *pattern; /* for shell_matches(). The first that fits counts */
    enum ci_role role;
    const char *obstacle; /* why it cannot or must not run here, or NULL */
};

/* One command of a workflow, or a script that cannot be taken apart. */
struct ci_task {
    char *text;
    char *plain; /* from shell_plain() */
    char *folder;
    struct strlist env;
    char *source;
    bool whole;  /* it is such a script */
    bool serves; /* it leaves a program running */

    enum ci_role role;
    const struct project_kind *ecosystem; /* NULL if no rule fits */
    const char *obstacle;

    /* What its ecosystem adds. Each may be NULL or empty. */
    char *name;  /* for its check */
    char *fetch; /* for setup: downloads what it would, since checks are offline */
    char *warm;  /* for build: compiles once what each VM would */
    char *lint;  /* a linter that was taken out of its command */
    char *note;  /* for the maintainer, if it is run */
    struct strlist packages;
    size_t test_files, test_files_named; /* in its folder; among those, under the paths it names */
    bool portable;                       /* a linter that needs nothing from its own job's steps */
};

void ci_task_release(struct ci_task *task);
void ci_task_skip(struct ci_task *task, const char *reason);

/* Takes `text` in place of the task's. */
void ci_task_rewrite(struct ci_task *task, char *text);

/* Counts the files that fit the pattern, if the task names the paths that it tests. */
void ci_task_count_test_files(const struct tree *tree, struct ci_task *task, const char *pattern);

struct project_kind {
    const char *name;
    const char *manifests[7]; /* patterns */

    /* Fills in a project whose folder has a manifest. False if it is no project after all. */
    bool (*detect)(const struct tree *tree, struct project *project);

    /* Each of these may be NULL. The arrays end with a row of zeros. */
    const struct toolchain *toolchains;
    const struct command_rule *rules;
    void (*adapt)(const struct tree *tree, struct ci_task *task); /* one that a rule fits */

    /* Its test command compiles what it needs, so a workflow's other builds are left out. */
    bool compiles;

    /* A folder often has several of these for one program, or a Makefile that
     * only wraps another ecosystem's commands. So the first with tests wins. */
    bool fallback;
};

extern const struct project_kind node_ecosystem, python_ecosystem, go_ecosystem, rust_ecosystem,
    maven_ecosystem, gradle_ecosystem, ruby_ecosystem, php_ecosystem, dotnet_ecosystem,
    meson_ecosystem, cmake_ecosystem, autotools_ecosystem, make_ecosystem, services_ecosystem;

/* Up to a NULL. */
extern const struct project_kind *const ecosystems[];

/* Python tests with no manifest. It is not in that list. */
extern const struct project_kind pytest_ecosystem;

/* Whether a command of `build` is the one that is made of a `go test`. */
bool go_only_fills_cache(const char *command);

/* Every ecosystem's toolchains in turn, then NULL. */
const struct toolchain *toolchain_at(size_t index);

/* By its name or an alias, or by one of its programs; or NULL. */
const struct toolchain *toolchain_named(struct span name);
const struct toolchain *toolchain_of_program(struct span program);

/* The language of a manifest at the root that no ecosystem reads, or NULL. */
const char *ecosystem_unsupported(const struct tree *tree, const char **manifest);
