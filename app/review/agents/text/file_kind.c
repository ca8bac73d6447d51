#include "app/review/agents/text/file_kind.h"
#include "base/path.h"

#include <fnmatch.h>
#include <string.h>

#define MODE_PLAIN 0100644U

static const char *const lock_files[] = {
    "*.lock",
    "*.lockb",
    "*.lockfile",
    "*-lock.json",
    "*-lock.yaml",
    "*.lock.json",
    "*.lock.hcl",
    "npm-shrinkwrap.json",
    "Package.resolved",
    "go.sum",
    "go.work.sum",
    "pylock.toml",
    NULL,
};

static const char *const generated_files[] = {
    "*.min.js",      "*.min.css",     "*.js.map",       "*.css.map",
    "*.pb.go",       "*.pb.cc",       "*.pb.h",         "*_pb2.py",
    "*_pb2_grpc.py", "*.generated.*", "*_generated.go", "zz_generated*",
    "*.g.dart",      "*.snap",        "*.designer.cs",  NULL,
};

static const char *const docs_files[] = {
    "*.md",    "*.markdown",  "*.rst",   "*.adoc",  "README",    "README.txt",
    "LICEN?E", "LICEN?E.txt", "COPYING", "AUTHORS", "CHANGELOG", "CHANGES.txt",
    "CHANGES", "NEWS",        "NOTICE",  NULL,
};

/* These read like docs, and are instructions to other people's agents. */
static const char *const agent_files[] = {"AGENTS.md", "CLAUDE.md", "SKILL.md", "*instructions.md",
                                          NULL};

static bool name_matches(const char *path, const char *const *patterns)
{
    const char *slash = strrchr(path, '/');
    for (; *patterns != NULL; patterns++) {
        if (fnmatch(*patterns, slash == NULL ? path : slash + 1, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static bool is_docs(const char *path)
{
    return name_matches(path, docs_files) && !name_matches(path, agent_files);
}

enum file_kind file_kind_of(const struct diff_file *file)
{
    /* A program, a link or a submodule is code whatever it is called. */
    if ((file->status == DIFF_DELETED ? file->old_mode : file->new_mode) != MODE_PLAIN)
        return FILE_CODE;
    if (file->binary)
        return FILE_BINARY;
    const char *old_path = file->old_path != NULL ? file->old_path : file->path;
    if (name_matches(file->path, lock_files) && name_matches(old_path, lock_files))
        return FILE_LOCK;
    if (name_matches(file->path, generated_files) && name_matches(old_path, generated_files))
        return FILE_GENERATED;
    if (is_docs(file->path) && is_docs(old_path))
        return FILE_DOCS;
    return path_is_test(file->path) && path_is_test(old_path) ? FILE_TEST : FILE_CODE;
}
