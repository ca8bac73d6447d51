#include "app/evidence/supply.h"

#include <string.h>

#include "app/evidence/finding.h"
#include "app/evidence/lockfile.h"
#include "app/evidence/workspace.h"

#define MAX_MANIFEST_BYTES MIB
#define MAX_LOCK_BYTES (16 * MIB)
#define MAX_FILES_READ 40
#define MAX_FINDINGS 10

struct supply {
    const struct diff *diff;
    const struct supply_files *files;
    const struct diff_file *file; /* the one being looked at */
    json_t *findings;
    size_t found;
    size_t files_read;
};

static void add(struct supply *supply, struct finding finding)
{
    AUTO_FREE char *subject = xasprintf("%s %s", supply->file->path, finding.subject);
    finding.subject = subject;
    finding.path = supply->file->path;
    if (supply->found++ < MAX_FINDINGS)
        finding_add(supply->findings, supply->diff, &finding);
}

static bool read_both(struct supply *supply, struct buf *before, struct buf *after)
{
    const struct supply_files *files = supply->files;
    const struct diff_file *file = supply->file;
    const char *old_path = file->old_path != NULL ? file->old_path : file->path;
    return supply->files_read++ < MAX_FILES_READ &&
           (file->status == DIFF_ADDED ||
            files->read(files->context, SIDE_BASE, old_path, before)) &&
           files->read(files->context, SIDE_HEAD, file->path, after);
}

static void add_hook(struct supply *supply, const char *hook, struct span script, bool is_new)
{
    AUTO_FREE char *key = xasprintf("\"%s\"", hook);
    AUTO_FREE char *subject = xasprintf("%s %.*s", hook, SPAN_ARG(script));
    AUTO_FREE char *code = finding_code(script);
    AUTO_FREE char *title =
        xasprintf("The install hook `%s` is %s", hook, is_new ? "new" : "changed");
    AUTO_FREE char *body =
        xasprintf("Installing this package's dependencies now runs %s, with the rights of "
                  "whoever installs them.",
                  code);
    add(supply, (struct finding){.kind = "hook",
                                 .subject = subject,
                                 .severity = "medium",
                                 .line = finding_added_line(supply->file, key),
                                 .title = title,
                                 .body = body});
}

static void review_npm_hooks(struct supply *supply)
{
    static const char *const hooks[] = {"preinstall", "install", "postinstall", "prepublish",
                                        "preprepare", "prepare", "postprepare"};
    AUTO_BUF before = BUF_INIT(MAX_MANIFEST_BYTES);
    AUTO_BUF after = BUF_INIT(MAX_MANIFEST_BYTES);
    if (!read_both(supply, &before, &after))
        return;
    AUTO_JSON old_manifest = package_parse(buf_span(&before));
    AUTO_JSON new_manifest = package_parse(buf_span(&after));
    for (size_t i = 0; i < ARRAY_LEN(hooks); i++) {
        const json_t *was = json_at(json_at(old_manifest, "scripts"), hooks[i]);
        const json_t *scripts = json_at(new_manifest, "scripts");
        struct span script = json_span_at(scripts, hooks[i]);
        if (script.len > 0 && !json_equal(was, json_at(scripts, hooks[i])))
            add_hook(supply, hooks[i], script, was == NULL);
    }
}

/* Files that a package manager runs by their name alone. Edits to them are
 * routine, so only a new one is pointed out, or a new way to hook the install. */
static void review_hook_file(struct supply *supply)
{
    const struct diff_file *file = supply->file;
    struct span name = span_of(path_name(file->path));
    bool implicit = span_is(name, "binding.gyp") || span_is(name, ".pnpmfile.cjs") ||
                    (span_is(name, "build.rs") &&
                     !path_is_under(file->path, (const char *const[]){"src", NULL}));
    uint32_t line = 0;
    if (implicit && (file->status == DIFF_ADDED || file->status == DIFF_RENAMED))
        line = 1;
    else if (span_is(name, "setup.py"))
        line = finding_added_line(file, "cmdclass");
    if (line == 0)
        return;
    AUTO_FREE char *code = finding_code(span_of(file->path));
    AUTO_FREE char *title = xasprintf("%s adds code that runs at install time", code);
    add(supply, (struct finding){.kind = "hook",
                                 .subject = "",
                                 .severity = "low",
                                 .line = line,
                                 .title = title,
                                 .body = "The package manager runs it by itself, with the rights "
                                         "of whoever installs or builds the package."});
}

static void add_move(void *context, const struct lock_move *move)
{
    struct supply *supply = context;
    if (supply->found > MAX_FINDINGS)
        return;
    AUTO_FREE char *what =
        move->package.len > 0 ? finding_code(move->package) : xstrdup("A dependency");
    AUTO_FREE char *place = finding_code(span_of(move->place));
    AUTO_FREE char *file = finding_code(span_of(supply->file->path));
    AUTO_FREE char *title = xasprintf("%s now comes from %s", what, place);
    AUTO_FREE char *body = xasprintf("Before this change, %s did not point there. An install "
                                     "trusts that file, so make sure that this source is meant.",
                                     file);
    add(supply, (struct finding){.kind = "source",
                                 .subject = move->place,
                                 .severity = "medium",
                                 .line = move->line,
                                 .title = title,
                                 .body = body});
}

static void review_lock_file(struct supply *supply)
{
    /* A new lock file has nothing to be compared with. A new registry setting has. */
    if (supply->file->status == DIFF_ADDED && path_name(supply->file->path)[0] != '.')
        return;
    AUTO_BUF before = BUF_INIT(MAX_LOCK_BYTES);
    AUTO_BUF after = BUF_INIT(MAX_LOCK_BYTES);
    if (read_both(supply, &before, &after))
        lockfile_compare(supply->file->path, buf_span(&before), buf_span(&after), add_move, supply);
}

bool supply_review(const struct diff *diff, const struct supply_files *files, json_t *findings)
{
    static const char *const inert[] = {"fixtures", "__fixtures__", "testdata", NULL};
    struct supply supply = {.diff = diff, .files = files, .findings = findings};
    for (size_t i = 0; i < diff->file_count; i++) {
        supply.file = &diff->files[i];
        const char *path = supply.file->path;
        if (supply.file->status == DIFF_DELETED || path_is_under(path, inert))
            continue;
        if (strcmp(path_name(path), "package.json") == 0)
            review_npm_hooks(&supply);
        else if (lockfile_is_known(path))
            review_lock_file(&supply);
        else
            review_hook_file(&supply);
    }
    return supply.files_read <= MAX_FILES_READ && supply.found <= MAX_FINDINGS;
}
