#include "app/review/repo/reader.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/context/guest.h"
#include "app/review/repo/listing.h"
#include "base/text.h"
#include "base/thread.h"

#define GIT_TIMEOUT_MS (5 * MINUTE_MS)
#define SEARCH_TIMEOUT_MS MINUTE_MS
#define MAX_DIFF_BYTES (32 * MIB)
#define MAX_TREE_BYTES (128 * MIB)
#define MAX_MATCH_BYTES 400
#define MAX_COMPLAINT_BYTES 400
#define USUAL_CONTEXT_LINES 3
#define LOG_FORMAT "--format=%h, %as, %an%d%n%w(0,4,4)%B"
#define MAX_RESTARTS 3
#define RESTART_WAIT_MS (4 * SECOND_MS)

struct tree_entry {
    const char *path; /* points into the tree's listing */
    struct span blob;
    bool submodule;
};

/* Every question about a commit but a file's bytes is answered from this,
 * which spares a guest command for each file that is not there. */
struct git_tree {
    char *commit;
    struct buf listing;
    struct tree_entry *entries;
    size_t entry_count;
};

struct reader {
    const struct review *review;
    pthread_mutex_t guest_lock; /* taken after `lock` */
    struct guest *guest;        /* NULL if it was lost, and no other could be started */

    pthread_mutex_t lock; /* over the trees */
    struct git_tree **trees;
    size_t tree_count;
};

/* Git calls a file binary for one NUL byte or for its size, and a comment can
 * supply either. So source code is text by its name, whatever it holds. */
static bool declare_sources(struct guest *guest, struct error *err)
{
    struct span names = span_of(
        "*.asm *.awk *.bash *.bat *.c *.cc *.cjs *.clj *.cmake *.cmd *.cpp *.cs *.css *.cts *.cxx "
        "*.dart *.erl *.ex *.exs *.go *.gradle *.groovy *.h *.hh *.hpp *.hs *.htm *.html *.inc "
        "*.java *.js *.jsx *.kt *.kts *.lua *.m *.m4 *.mjs *.mk *.ml *.mm *.mts *.nix *.php *.pl "
        "*.pm *.ps1 *.py *.[Rr] *.rb *.rs *.[Ss] *.scala *.sh *.svelte *.swift *.tcl *.tf *.toml "
        "*.ts *.tsx *.vue *.yaml *.yml *.zig *.zsh *[Mm]akefile CMakeLists.txt Dockerfile Gemfile "
        "Rakefile configure package.json");
    AUTO_BUF attributes = BUF_INIT(4 * KIB);
    for (struct span name; span_take_field(&names, ' ', &name);)
        buf_addf(&attributes, "%.*s diff\n", SPAN_ARG(name));
    return vm_write_file(guest_vm(guest), REVIEW_GIT_DIR "/info/attributes", buf_span(&attributes),
                         err) ||
           error_wrap(err, "the reader VM");
}

static bool start_guest(const struct review *review, struct guest **out, struct error *err)
{
    AUTO(guest) guest = NULL;
    if (!guest_start(review, review->fetched, TIER_READER, "reader", &guest, err) ||
        !declare_sources(guest, err))
        return false;
    *out = TAKE(guest);
    return true;
}

bool reader_start(const struct review *review, struct reader **out, struct error *err)
{
    struct guest *guest = NULL;
    if (!start_guest(review, &guest, err))
        return false;
    *out = xcalloc(1, sizeof **out);
    **out = (struct reader){.review = review,
                            .guest_lock = PTHREAD_MUTEX_INITIALIZER,
                            .guest = guest,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    return true;
}

static void git_tree_free(struct git_tree *tree)
{
    if (tree == NULL)
        return;
    free(tree->commit);
    buf_release(&tree->listing);
    free(tree->entries);
    free(tree);
}
DEFINE_CLEANUP(git_tree)

void reader_free(struct reader *reader)
{
    if (reader == NULL)
        return;
    guest_free(reader->guest);
    for (size_t i = 0; i < reader->tree_count; i++)
        git_tree_free(reader->trees[i]);
    free(reader->trees);
    free(reader);
}

struct git_call {
    const char *const *argv;
    int64_t timeout_ms;
    int most_status; /* the highest that is no failure */
    struct buf *out;
    bool cut; /* `out` is full, and git was stopped */
    struct buf complaint;
};

static bool keep_output(void *context, enum vm_stream stream, struct span bytes, struct error *err)
{
    struct git_call *call = context;
    struct buf *to = stream == VM_STDOUT ? call->out : &call->complaint;
    size_t room = to->limit - to->len;
    buf_add(to, span_head(bytes, room));
    call->cut = stream == VM_STDOUT && bytes.len > room;
    return !call->cut || error_set(err, ERR_TOO_BIG, "too much output");
}

static bool try_git(struct reader *reader, struct git_call *call, struct error *err)
{
    static const char *const env[] = {"GIT_DIR=" REVIEW_GIT_DIR, "GIT_LITERAL_PATHSPECS=1", NULL};
    call->complaint = BUF_INIT(MAX_COMPLAINT_BYTES);
    struct vm_command command = {
        .argv = call->argv,
        .env = env,
        .timeout_ms = call->timeout_ms > 0 ? call->timeout_ms : GIT_TIMEOUT_MS,
        .on_output = keep_output,
        .context = call,
    };
    AUTO_VM_RESULT result = {0};
    bool ran = vm_run(guest_vm(reader->guest), &command, &result, err);
    AUTO_BUF complaint = call->complaint;
    if (!ran)
        return call->cut || error_wrap(err, "the reader VM");
    if (result.timed_out)
        return error_set(err, ERR_TIMEOUT, "git took more than %d seconds",
                         (int)(command.timeout_ms / SECOND_MS));
    if (result.exit_code > call->most_status)
        return error_set(err, ERR_INVALID, "git: %.*s", SPAN_ARG(span_trim(buf_span(&complaint))));
    return true;
}

/* The VM holds nothing of its own, so one that the host has lost is replaced. */
static bool run_git(struct reader *reader, struct git_call *call, struct error *err)
{
    LOCKED(&reader->guest_lock);
    size_t len = call->out->len;
    for (int restarts = 0;; restarts++) {
        if ((reader->guest != NULL || start_guest(reader->review, &reader->guest, err)) &&
            try_git(reader, call, err))
            return true;
        if (err->kind != ERR_UNAVAILABLE || restarts == MAX_RESTARTS)
            return false;
        guest_free(TAKE(reader->guest));
        buf_truncate(call->out, len);
        deadline_sleep(deadline_in(restarts * RESTART_WAIT_MS));
    }
}

/* Each entry ends in a NUL, and so does its path. */
static bool index_tree(struct git_tree *tree, struct error *err)
{
    struct span rest = buf_span(&tree->listing);
    for (struct span line; span_take_field(&rest, '\0', &line);) {
        struct listed_file file;
        if (!listing_parse_file(line, &file))
            return error_set(err, ERR_PROTOCOL, "git's list of files is malformed");
        *ARRAY_PUSH(tree->entries, tree->entry_count) = (struct tree_entry){
            .path = file.path.data,
            .blob = file.id,
            .submodule = span_is(file.type, "commit"),
        };
    }
    return true;
}

static bool get_tree(struct reader *reader, const char *commit, const struct git_tree **out,
                     struct error *err)
{
    LOCKED(&reader->lock);
    for (size_t i = 0; i < reader->tree_count; i++) {
        if (strcmp(reader->trees[i]->commit, commit) == 0) {
            *out = reader->trees[i];
            return true;
        }
    }
    AUTO(git_tree) tree = xcalloc(1, sizeof *tree);
    tree->commit = xstrdup(commit);
    tree->listing = BUF_INIT(MAX_TREE_BYTES);
    struct git_call call = {
        .argv = (const char *const[]){"git", "ls-tree", "-r", "-z", commit, NULL},
        .out = &tree->listing,
    };
    if (!run_git(reader, &call, err))
        return false;
    if (call.cut)
        return error_set(err, ERR_TOO_BIG, "the repository's list of files is past %zu MiB",
                         MAX_TREE_BYTES / MIB);
    if (!index_tree(tree, err))
        return false;
    *out = tree;
    *ARRAY_PUSH(reader->trees, reader->tree_count) = TAKE(tree);
    return true;
}

/* Accepts "./a", "a/" and the checkout's own absolute path, as people write them. */
static char *from_root(const char *path)
{
    struct span rest = span_of(path);
    if (span_is(rest, REVIEW_CHECKOUT) || span_starts(rest, REVIEW_CHECKOUT "/"))
        span_skip(&rest, REVIEW_CHECKOUT);
    struct buf clean = BUF_INIT(rest.len);
    for (struct span part; span_take_field(&rest, '/', &part);) {
        if (part.len > 0 && !span_is(part, "."))
            buf_addf(&clean, "%s%.*s", clean.len > 0 ? "/" : "", SPAN_ARG(part));
    }
    return buf_take(&clean);
}

static bool is_within(const char *path, const char *folder)
{
    struct span rest = span_of(path);
    return folder[0] == '\0' || (span_skip(&rest, folder) && span_starts(rest, "/"));
}

/* *out is the file, or NULL for a folder. */
static bool find(const struct git_tree *tree, const char *path, const struct tree_entry **out,
                 struct error *err)
{
    for (size_t i = 0; i < tree->entry_count; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        bool same = strcmp(entry->path, path) == 0;
        if (entry->submodule && (same || is_within(path, entry->path)))
            return error_set(
                err, ERR_INVALID,
                "%s is a submodule, whose files are not in these commits: use `run` to look inside",
                entry->path);
        if (same || is_within(entry->path, path)) {
            *out = same ? entry : NULL;
            return true;
        }
    }
    return error_set(err, ERR_NOT_FOUND, "there is no file %s", path);
}

bool reader_read(struct reader *reader, const char *commit, const char *path, struct buf *out,
                 struct error *err)
{
    AUTO_FREE char *name = from_root(path);
    const struct git_tree *tree = NULL;
    const struct tree_entry *entry = NULL;
    if (!get_tree(reader, commit, &tree, err) || !find(tree, name, &entry, err))
        return false;
    if (entry == NULL)
        return error_set(err, ERR_INVALID, "%s is a folder", path);

    AUTO_FREE char *blob = span_dup(entry->blob);
    struct git_call call = {
        .argv = (const char *const[]){"git", "cat-file", "blob", blob, NULL},
        .out = out,
    };
    if (!run_git(reader, &call, err))
        return false;
    return !call.cut ||
           error_set(err, ERR_TOO_BIG, "%s is larger than %zu bytes", path, out->limit);
}

static void add_matches(struct buf *out, struct span matches, const char *commit, bool cut)
{
    static const char more[] = "[more matches were cut: narrow the search]\n";
    for (struct span line; span_take_line(&matches, &line);) {
        if (span_skip(&line, commit))
            span_skip(&line, ":");
        struct span shown = text_head(line, MAX_MATCH_BYTES);
        const char *end = shown.len < line.len ? " [...]\n" : "\n";
        if (shown.len + strlen(end) + sizeof more > out->limit - out->len) {
            cut = true;
            break;
        }
        buf_add(out, shown);
        buf_add_str(out, end);
    }
    buf_add_str(out, cut ? more : "");
}

bool reader_search(struct reader *reader, const char *commit, const char *pattern, const char *path,
                   struct buf *out, struct error *err)
{
    AUTO_FREE char *name = from_root(path);
    const struct git_tree *tree = NULL;
    const struct tree_entry *entry = NULL;
    if (name[0] != '\0' &&
        (!get_tree(reader, commit, &tree, err) || !find(tree, name, &entry, err)))
        return false;

    /* One minified line must not crowd out the matches after it. */
    AUTO_BUF matches = BUF_INIT(MAX_OF(out->limit, 4 * MIB));
    struct git_call call = {
        .argv = (const char *const[]){"git", "-c", "core.quotePath=false", "grep", "-nIE", "-e",
                                      pattern, commit, "--", name[0] != '\0' ? name : NULL, NULL},
        .timeout_ms = SEARCH_TIMEOUT_MS,
        .most_status = 1,
        .out = &matches,
    };
    if (!run_git(reader, &call, err))
        return false;
    add_matches(out, buf_span(&matches), commit, call.cut);
    return true;
}

bool reader_list(struct reader *reader, const char *commit, struct strlist *files,
                 struct strlist *submodules, struct error *err)
{
    const struct git_tree *tree = NULL;
    if (!get_tree(reader, commit, &tree, err))
        return false;
    for (size_t i = 0; i < tree->entry_count; i++) {
        struct strlist *list = tree->entries[i].submodule ? submodules : files;
        if (list != NULL)
            strlist_add(list, tree->entries[i].path);
    }
    return true;
}

bool reader_wide_diff(struct reader *reader, const char *from, const char *to, unsigned context,
                      struct diff **out, struct error *err)
{
    AUTO_FREE char *unified = xasprintf("--unified=%u", context);
    /* Past the threshold a data file counts as binary, so it does not fill the diff. */
    AUTO_BUF text = BUF_INIT(MAX_DIFF_BYTES);
    struct git_call call = {
        .argv = (const char *const[]){"git", "-c", "core.bigFileThreshold=4m", "diff-tree", "-r",
                                      "-z", "--raw", "--patch", unified, "--find-renames",
                                      "--ignore-submodules=none", from, to, NULL},
        .out = &text,
    };
    if (!run_git(reader, &call, err) || !diff_parse(buf_span(&text), call.cut, out, err))
        return error_wrap(err, "taking the diff");
    return true;
}

bool reader_diff(struct reader *reader, const char *from, const char *to, struct diff **out,
                 struct error *err)
{
    return reader_wide_diff(reader, from, to, USUAL_CONTEXT_LINES, out, err);
}

static bool run_log(struct reader *reader, const char *const *arguments, struct buf *out,
                    struct error *err)
{
    AUTO_STRLIST argv = {0};
    strlist_add_all(&argv, "git", "log", "--no-patch", "--decorate-refs=refs/tags", LOG_FORMAT,
                    NULL);
    for (; *arguments != NULL; arguments++)
        strlist_add(&argv, *arguments);
    struct git_call call = {
        .argv = strlist_vector(&argv), .timeout_ms = SEARCH_TIMEOUT_MS, .out = out};
    return run_git(reader, &call, err);
}

bool reader_log(struct reader *reader, const char *from, const char *to, struct buf *out,
                struct error *err)
{
    AUTO_FREE char *range = xasprintf("%s..%s", from, to);
    return run_log(reader, (const char *const[]){"-20", "--no-merges", range, NULL}, out, err);
}

bool reader_history(struct reader *reader, const char *commit, const char *path, uint32_t first,
                    uint32_t last, struct buf *out, struct error *err)
{
    AUTO_FREE char *name = from_root(path);
    const struct git_tree *tree = NULL;
    const struct tree_entry *entry = NULL;
    if (!get_tree(reader, commit, &tree, err) || !find(tree, name, &entry, err))
        return false;
    if (first == 0) {
        const char *whole[] = {"-10", commit, "--", name[0] != '\0' ? name : NULL, NULL};
        return run_log(reader, whole, out, err);
    }
    AUTO_FREE char *lines =
        last == 0 ? xasprintf("-L%u,:%s", first, name) : xasprintf("-L%u,%u:%s", first, last, name);
    return run_log(reader, (const char *const[]){"-10", lines, commit, NULL}, out, err);
}
