#include "guest/plan/ecosystems/detect.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_DEPTH 3
#define MAX_FOLDERS 6

void detection_release(struct detection *found)
{
    for (size_t i = 0; i < found->count; i++)
        project_release(&found->projects[i]);
    free(found->projects);
    strlist_release(&found->passed_over);
    *found = (struct detection){0};
}

static const char *manifest_in(const struct tree *tree, const char *folder,
                               const struct project_kind *kind)
{
    const char *found = NULL;
    for (const char *const *name = kind->manifests; found == NULL && *name != NULL; name++)
        found = tree_find(tree, folder, *name);
    return found;
}

static bool try_ecosystem(const struct tree *tree, const char *folder,
                          const struct project_kind *kind, struct project *out)
{
    *out = (struct project){.ecosystem = kind, .folder = xstrdup(folder)};
    const char *manifest = manifest_in(tree, folder, kind);
    out->source = xasprintf("%s%s", folder, manifest == NULL ? "test_*.py" : manifest);
    if (kind->detect(tree, out))
        return true;
    project_release(out);
    return false;
}

bool project_runs_tests(const struct project *project)
{
    for (size_t i = 0; i < project->check_count; i++) {
        if (strcmp(project->checks[i].name, "test") == 0)
            return true;
    }
    return false;
}

bool detection_has_tests(const struct detection *found)
{
    for (size_t i = 0; i < found->count; i++) {
        if (project_runs_tests(&found->projects[i]))
            return true;
    }
    return false;
}

static bool is_covered(const struct detection *found, const char *folder)
{
    for (size_t i = 0; i < found->count; i++) {
        const struct project *project = &found->projects[i];
        if (project_runs_tests(project) && !project->accessory &&
            strcmp(project->folder, folder) == 0)
            return true;
    }
    return false;
}

static void detect_folder(const struct tree *tree, const char *folder, struct detection *found)
{
    struct project build_only = {0};
    for (size_t i = 0; ecosystems[i] != NULL; i++) {
        const struct project_kind *kind = ecosystems[i];
        struct project project = {0};
        if ((kind->fallback && is_covered(found, folder)) ||
            manifest_in(tree, folder, kind) == NULL || !try_ecosystem(tree, folder, kind, &project))
            continue;
        if (!kind->fallback || project.check_count > 0)
            *ARRAY_PUSH(found->projects, found->count) = project;
        else if (build_only.folder == NULL)
            build_only = project;
        else
            project_release(&project);
    }
    if (build_only.folder != NULL && !is_covered(found, folder))
        *ARRAY_PUSH(found->projects, found->count) = build_only;
    else
        project_release(&build_only);
}

static const struct project_kind *ecosystem_of(const char *path)
{
    for (size_t i = 0; ecosystems[i] != NULL; i++) {
        for (const char *const *name = ecosystems[i]->manifests; *name != NULL; name++) {
            if (fnmatch(*name, path_name(path), 0) == 0)
                return ecosystems[i];
        }
    }
    return NULL;
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    for (; *path != '\0'; path++)
        depth += *path == '/';
    return depth;
}

static bool is_side_folder(const char *path)
{
    static const char *const names[] = {
        "node_modules", "vendor",   "third_party", "third-party", "external", "deps",
        "subprojects",  "doc",      "docs",        "example",     "examples", "samples",
        "fixtures",     "testdata", "bench",       "benchmarks",  "fuzz",     "debian",
        "templates",    "contrib",  "_examples",   "tutorials",   NULL};
    return path[0] == '.' || path_is_under(path, names) || text_has_control(span_of(path));
}

/* A workspace's members and a build's subfolders belong to the project above them. */
static bool is_claimed(const struct detection *found, const char *path,
                       const struct project_kind *kind)
{
    for (size_t i = 0; i < found->count; i++) {
        const struct project *project = &found->projects[i];
        bool alike = project->ecosystem == kind;
        if (alike && project->stands_alone)
            continue;
        if (span_starts(span_of(path), project->folder) &&
            (project_runs_tests(project) ? alike || kind->fallback : alike && project->workspace))
            return true;
    }
    return false;
}

static void detect_subfolders(const struct tree *tree, struct detection *found)
{
    /* What the root runs is taken to be the whole of the project's own testing. */
    bool root_suffices = detection_has_tests(found);
    AUTO_STRLIST seen = {0};
    for (size_t depth = 1; depth <= MAX_DEPTH; depth++) {
        for (size_t i = 0; i < tree->files->len && found->passed_over.len < MAX_FOLDERS; i++) {
            const char *path = tree->files->items[i];
            const struct project_kind *kind = depth_of(path) == depth ? ecosystem_of(path) : NULL;
            if (kind == NULL || is_side_folder(path) || is_claimed(found, path, kind) ||
                (root_suffices && path_is_test(path)))
                continue;
            AUTO_FREE char *folder = xstrndup(path, (size_t)(path_name(path) - path));
            if (strlist_has(&seen, folder))
                continue;
            strlist_add(&seen, folder);
            if (root_suffices || seen.len > MAX_FOLDERS)
                strlist_add(&found->passed_over, folder);
            else
                detect_folder(tree, folder, found);
        }
    }
}

/* A project with no check is prepared only if it is at the root: it may be what
 * another's checks rely on, and the agents use it. */
static void drop_idle_subfolders(struct detection *found)
{
    bool any_checks = detection_has_tests(found);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        struct project *project = &found->projects[i];
        if (any_checks && project->check_count == 0 && project->folder[0] != '\0')
            project_release(project);
        else
            found->projects[kept++] = *project;
    }
    found->count = kept;
}

/* The config's checks may be for any of the subfolders, and can build what they
 * need. But they cannot download it. */
static void keep_only_setup(struct detection *found)
{
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        struct project *project = &found->projects[i];
        free(TAKE(project->build));
        if (project->setup == NULL || !project_runs_tests(project))
            project_release(project);
        else
            found->projects[kept++] = *project;
    }
    found->count = kept;
    strlist_release(&found->passed_over);
}

void detect(const struct tree *tree, bool checks_given, struct detection *out)
{
    detect_folder(tree, "", out);
    if (checks_given && out->count > 0)
        return;
    detect_subfolders(tree, out);
    if (checks_given) {
        keep_only_setup(out);
        return;
    }
    struct project project = {0};
    if (!detection_has_tests(out) && try_ecosystem(tree, "", &pytest_ecosystem, &project))
        *ARRAY_PUSH(out->projects, out->count) = project;
    drop_idle_subfolders(out);
}
