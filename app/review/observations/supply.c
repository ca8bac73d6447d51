#include "app/review/observations/supply.h"

#include <string.h>

#include "app/review/context/quote.h"
#include "app/review/observations/lockfile.h"
#include "app/review/observations/observation.h"
#include "base/path.h"

#define MAX_MANIFEST_BYTES MIB
#define MAX_LOCK_BYTES (16 * MIB)
#define MAX_FILES_READ 40
#define MAX_FINDINGS 10

struct supply {
    const struct diff *diff;
    const struct supply_files *files;
    const struct diff_file *file; /* the one being looked at */
    struct report *report;
    size_t found;
    size_t files_read;
    size_t packages_read; /* that the change may have left alone */
    json_t *seen;         /* a set: folders that were tried, and scripts that were pointed out */
};

static void add(struct supply *supply, struct observation finding)
{
    AUTO_FREE char *subject = xasprintf("%s %s", supply->file->path, finding.subject);
    finding.subject = subject;
    finding.path = supply->file->path;
    if (supply->found++ < MAX_FINDINGS)
        observation_add(supply->report, supply->diff, &finding);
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
    AUTO_FREE char *code = quote_code(script);
    AUTO_FREE char *title =
        xasprintf("The install hook `%s` is %s", hook, is_new ? "new" : "changed");
    AUTO_FREE char *body =
        xasprintf("Installing this package's dependencies now runs %s, with the rights of "
                  "whoever installs them.",
                  code);
    add(supply, (struct observation){.kind = "hook",
                                     .subject = subject,
                                     .severity = SEVERITY_MEDIUM,
                                     .line = diff_added_line(supply->file, key),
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
    AUTO_JSON old_manifest = json_parse_manifest(buf_span(&before));
    AUTO_JSON new_manifest = json_parse_manifest(buf_span(&after));
    for (size_t i = 0; i < ARRAY_LEN(hooks); i++) {
        const json_t *was = json_at(json_at(old_manifest, "scripts"), hooks[i]);
        const json_t *scripts = json_at(new_manifest, "scripts");
        struct span script = json_span_at(scripts, hooks[i]);
        if (script.len > 0 && !json_equal(was, json_at(scripts, hooks[i])))
            add_hook(supply, hooks[i], script, was == NULL);
    }
}

static void add_edited_script(struct supply *supply, const char *hook)
{
    const struct diff_file *file = supply->file;
    AUTO_FREE char *code = quote_code(span_of(file->path));
    AUTO_FREE char *title =
        xasprintf("%s is changed, and the install hook `%s` runs it", code, hook);
    add(supply,
        (struct observation){.kind = "hook",
                             .subject = file->patch_id,
                             .severity = SEVERITY_LOW,
                             .line = diff_added_line(file, ""),
                             .title = title,
                             .body = "It runs with the rights of whoever installs the package."});
}

/* Quotes end a word too, since they may hold a line of JavaScript. */
static bool take_word(const char **command, struct span *word)
{
    static const char between[] = " \t\n;&|(){}'\"";
    *command += strspn(*command, between);
    *word = span_bytes(*command, strcspn(*command, between));
    *command += word->len;
    return word->len > 0;
}

static bool is_first_sight(struct supply *supply, const char *path)
{
    return json_object_get(supply->seen, path) == NULL &&
           json_object_set_new_nocheck(supply->seen, path, json_true()) == 0;
}

static void review_named_file(struct supply *supply, const char *hook, const char *folder,
                              struct span name, const char *ending)
{
    span_skip(&name, "./");
    AUTO_FREE char *path = xasprintf("%s%.*s%s", folder, SPAN_ARG(name), ending);
    supply->file = diff_find(supply->diff, path);
    if (supply->file != NULL && supply->file->status == DIFF_MODIFIED &&
        is_first_sight(supply, path))
        add_edited_script(supply, hook);
}

/* `prepare` is left out: it mostly runs the build, whose edits are routine. */
static void review_scripts_of(struct supply *supply, const char *folder, const json_t *package)
{
    static const char *const hooks[] = {"preinstall", "install", "postinstall"};
    for (size_t i = 0; i < ARRAY_LEN(hooks); i++) {
        AUTO_FREE char *command =
            span_dup(span_head(json_span_at(json_at(package, "scripts"), hooks[i]), KIB));
        const char *rest = command;
        bool for_node = false; /* which supplies the ending itself */
        for (struct span word; take_word(&rest, &word);) {
            review_named_file(supply, hooks[i], folder, word, "");
            if (for_node)
                review_named_file(supply, hooks[i], folder, word, ".js");
            for_node = span_is(word, "node") || span_is(word, "require");
        }
    }
}

/* A hook changes too when the file that it runs does. Its package.json is in a
 * folder above that file. */
static void review_scripts_above(struct supply *supply, const char *path)
{
    for (size_t len = 0; path[len] != '\0' && supply->packages_read <= MAX_FILES_READ; len++) {
        if (len > 0 && path[len - 1] != '/')
            continue;
        AUTO_FREE char *folder = xstrndup(path, len);
        AUTO_FREE char *manifest = xasprintf("%spackage.json", folder);
        AUTO_BUF text = BUF_INIT(MAX_MANIFEST_BYTES);
        if (!is_first_sight(supply, folder) ||
            !supply->files->read(supply->files->context, SIDE_HEAD, manifest, &text))
            continue;
        supply->packages_read++;
        AUTO_JSON package = json_parse_manifest(buf_span(&text));
        review_scripts_of(supply, folder, package);
    }
}

static bool is_script(const char *path)
{
    struct span name = span_of(path);
    return span_ends(name, "js") || span_ends(name, ".ts") || span_ends(name, ".sh");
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
        line = diff_added_line(file, "cmdclass");
    if (line == 0)
        return;
    AUTO_FREE char *code = quote_code(span_of(file->path));
    AUTO_FREE char *title = xasprintf("%s adds code that runs at install time", code);
    add(supply,
        (struct observation){.kind = "hook",
                             .subject = "",
                             .severity = SEVERITY_LOW,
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
        move->package.len > 0 ? quote_code(move->package) : xstrdup("A dependency");
    AUTO_FREE char *place = quote_code(span_of(move->place));
    AUTO_FREE char *file = quote_code(span_of(supply->file->path));
    AUTO_FREE char *title = xasprintf("%s now comes from %s", what, place);
    AUTO_FREE char *body = xasprintf("Before this change, %s did not point there. An install "
                                     "trusts that file, so make sure that this source is meant.",
                                     file);
    add(supply, (struct observation){.kind = "source",
                                     .subject = move->place,
                                     .severity = SEVERITY_MEDIUM,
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

bool supply_review(const struct diff *diff, const struct supply_files *files, struct report *report)
{
    static const char *const inert[] = {"fixtures", "__fixtures__", "testdata", NULL};
    AUTO_JSON seen = json_object();
    struct supply supply = {.diff = diff, .files = files, .report = report, .seen = seen};
    for (size_t i = 0; i < diff->file_count; i++) {
        supply.file = &diff->files[i];
        const char *path = supply.file->path;
        if (supply.file->status == DIFF_DELETED || path_is_under(path, inert))
            continue;
        if (strcmp(path_name(path), "package.json") == 0)
            review_npm_hooks(&supply);
        else if (lockfile_is_known(path))
            review_lock_file(&supply);
        else if (supply.file->status == DIFF_MODIFIED && is_script(path))
            review_scripts_above(&supply, path);
        else
            review_hook_file(&supply);
    }
    return supply.files_read <= MAX_FILES_READ && supply.packages_read <= MAX_FILES_READ &&
           supply.found <= MAX_FINDINGS;
}
