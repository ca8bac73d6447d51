/* The planner. It runs in a guest, in which none of the repository's code has run, and runs none.
 * Usage: plan GIT_DIR COMMIT REQUEST_FILE. Prints the plan as JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/process.h"
#include "guest/plan/files/version.h"
#include "guest/plan/planner.h"

#define MAX_LIST_BYTES (128 * MIB)
#define MAX_TOOLCHAINS 64
#define COMMAND_TIMEOUT_MS (2 * MINUTE_MS)

struct commit {
    char *git;
    const char *git_dir;
    const char *id;
    json_t *blobs; /* by path: most are asked for several times, and git is slow to start */
};

static bool run(const char *const *argv, struct buf *output, struct error *err)
{
    const struct process_spec spec = {
        .argv = argv, .env = (const char *const *)environ, .directory = "/"};
    return process_run(&spec, deadline_in(COMMAND_TIMEOUT_MS), output, err);
}

static bool read_blob(void *context, const char *path, struct buf *out)
{
    const struct commit *commit = context;
    const json_t *known = json_object_get(commit->blobs, path);
    if (known != NULL) {
        buf_add(out, span_bytes(json_string_value(known), json_string_length(known)));
        return !out->overflowed;
    }
    AUTO_FREE char *name = xasprintf("%s:%s", commit->id, path);
    const char *argv[] = {commit->git, "--git-dir", commit->git_dir, "cat-file", "blob",
                          name,        NULL};
    struct error ignored = {0};
    size_t start = out->len;
    if (!run(argv, out, &ignored))
        return false;
    json_object_set_new_nocheck(commit->blobs, path,
                                json_stringn_nocheck(buf_str(out) + start, out->len - start));
    return true;
}

static bool list_files(const struct commit *commit, struct strlist *files, struct error *err)
{
    const char *argv[] = {commit->git,   "--git-dir",   commit->git_dir, "ls-tree", "-rz",
                          "--full-tree", "--name-only", commit->id,      NULL};
    AUTO_BUF listing = BUF_INIT(MAX_LIST_BYTES);
    if (!run(argv, &listing, err))
        return false;
    struct span rest = buf_span(&listing);
    for (struct span path; span_take_field(&rest, '\0', &path);)
        strlist_add_span(files, path);
    return true;
}

static bool image_has(const char *name)
{
    if (name[0] == '/')
        return access(name, F_OK) == 0;
    AUTO_FREE char *path = NULL;
    struct error ignored = {0};
    return name[0] != '\0' && !span_has_byte(span_of(name), '/') &&
           fs_find_program(name, &path, &ignored);
}

/* Each is asked once: under emulation some take seconds to answer. */
static struct span image_version(const struct toolchain *tool)
{
    static char *answers[MAX_TOOLCHAINS];
    size_t index = 0;
    while (index < MAX_TOOLCHAINS - 1 && toolchain_at(index) != tool)
        index++;
    if (answers[index] == NULL) {
        AUTO_FREE char *script =
            xasprintf("%.*s %s 2>&1", SPAN_ARG(span_before(span_of(tool->programs), " ")),
                      tool->version_option != NULL ? tool->version_option : "--version");
        AUTO_BUF output = BUF_INIT(16 * KIB);
        struct error ignored = {0};
        bool answered = run((const char *[]){"/bin/sh", "-c", script, NULL}, &output, &ignored);
        answers[index] = span_dup(answered ? version_find(buf_span(&output)) : span_of(NULL));
    }
    return span_of(answers[index]);
}

static bool plan(struct commit *commit, const char *request_path, struct error *err)
{
    AUTO_BUF text = BUF_INIT(4 * MIB);
    AUTO_JSON request = NULL;
    AUTO_STRLIST files = {0};
    AUTO_STRLIST problems = {0};
    if (!fs_read(request_path, &text, err) || !json_parse(buf_span(&text), &request, err) ||
        !fs_find_program("git", &commit->git, err) || !list_files(commit, &files, err))
        return false;
    json_put(request, "path", json_text(span_of(getenv("PATH"))));
    const struct tree tree = {&files, read_blob, commit, &problems};
    AUTO_JSON answer = planner_plan(request, &tree, &(struct installed){image_has, image_version});
    if (json_dumpf(answer, stdout, JSON_COMPACT) < 0 || fflush(stdout) != 0)
        return error_errno(err, "writing the plan");
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: plan GIT_DIR COMMIT REQUEST_FILE\n", stderr);
        return 2;
    }
    struct error err = {0};
    AUTO_JSON blobs = json_object();
    struct commit commit = {.git_dir = argv[1], .id = argv[2], .blobs = blobs};
    bool planned = plan(&commit, argv[3], &err);
    free(commit.git);
    if (!planned)
        fprintf(stderr, "%s\n", err.message);
    return !planned;
}
