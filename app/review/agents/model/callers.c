#include "app/review/agents/model/callers.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/agents/text/functions.h"
#include "app/review/repo/listing.h"
#include "app/review/repo/reader.h"
#include "base/path.h"
#include "base/text.h"

#define FUNCTIONS_MAX 60
#define MATCHES_MAX_BYTES MIB
#define USES_SHOWN 4
#define USE_MAX_BYTES 120

/* A name that is found more often than this is too common to mean one function. */
#define USES_MAX 40

struct changed_function {
    const char *path;
    char *name;
    struct strlist uses; /* those outside tests first */
};

struct callers {
    struct changed_function *functions;
    size_t count;
};

static void list_functions(struct callers *callers, const struct diff *shown,
                           const struct diff *wide)
{
    AUTO_STRLIST names = {0};
    for (size_t i = 0; i < shown->file_count && callers->count < FUNCTIONS_MAX; i++) {
        const struct diff_file *file = &shown->files[i];
        const struct diff_file *more = wide == NULL ? NULL : diff_find(wide, file->path);
        if (file_kind_of(file) != FILE_CODE)
            continue;
        functions_list_changed(more != NULL ? more : file, &names);
        while (callers->count < MIN_OF(names.len, FUNCTIONS_MAX)) {
            char *name = xstrdup(names.items[callers->count]);
            *ARRAY_PUSH(callers->functions, callers->count) =
                (struct changed_function){.path = file->path, .name = name};
        }
    }
}

static void add_use(struct callers *callers, const struct diff *shown, struct span line,
                    bool of_tests)
{
    struct listed_match match;
    if (!listing_parse_match(line, &match))
        return;
    AUTO_FREE char *path = span_dup(match.path);
    if (path_is_prose(path) || path_is_test(path) != of_tests ||
        diff_covers(diff_find(shown, path), match.line, match.line))
        return;
    struct span text = text_head(span_trim(match.text), USE_MAX_BYTES);
    for (size_t i = 0; i < callers->count; i++) {
        struct changed_function *function = &callers->functions[i];
        if (function->uses.len <= USES_MAX && functions_is_named(match.text, function->name))
            strlist_addf(&function->uses, "%s:%u: %.*s", path, match.line, SPAN_ARG(text));
    }
}

struct callers *callers_find(const struct review *review, const struct diff *shown,
                             const struct diff *wide)
{
    struct callers *callers = xcalloc(1, sizeof *callers);
    list_functions(callers, shown, wide);
    if (callers->count == 0)
        return callers;

    /* A name has only letters, digits and underscores. */
    AUTO_BUF pattern = BUF_INIT(16 * KIB);
    for (size_t i = 0; i < callers->count; i++)
        buf_addf(&pattern, "%s%s", i == 0 ? "\\b(" : "|", callers->functions[i].name);
    buf_add_str(&pattern, ")\\b");
    AUTO_BUF matches = BUF_INIT(MATCHES_MAX_BYTES);
    struct error ignored = {0};
    if (!reader_search(review->reader, review->commits[SIDE_HEAD], buf_str(&pattern), NULL,
                       &matches, &ignored))
        return callers;
    for (int of_tests = 0; of_tests <= 1; of_tests++) {
        struct span rest = buf_span(&matches);
        for (struct span match; span_take_line(&rest, &match);)
            add_use(callers, shown, match, of_tests);
    }
    return callers;
}

void callers_free(struct callers *callers)
{
    if (callers == NULL)
        return;
    for (size_t i = 0; i < callers->count; i++) {
        free(callers->functions[i].name);
        strlist_release(&callers->functions[i].uses);
    }
    free(callers->functions);
    free(callers);
}

static void add_function(const struct changed_function *function, struct buf *out)
{
    const struct strlist *uses = &function->uses;
    if (uses->len == 0 || uses->len > USES_MAX)
        return;
    AUTO_BUF text = BUF_INIT(out->limit - out->len);
    buf_addf(&text, "%s\n", function->name);
    for (size_t i = 0; i < MIN_OF(uses->len, USES_SHOWN); i++)
        buf_addf(&text, "  %s\n", uses->items[i]);
    if (uses->len > USES_SHOWN)
        buf_addf(&text, "  and %zu more\n", uses->len - USES_SHOWN);
    if (!text.overflowed)
        buf_add(out, buf_span(&text));
}

void callers_add(const struct callers *callers, const struct change *change, struct part part,
                 struct buf *out)
{
    AUTO_STRLIST paths = {0};
    change_list_files(change, part, &paths);
    for (size_t i = 0; i < callers->count; i++) {
        if (strlist_has(&paths, callers->functions[i].path))
            add_function(&callers->functions[i], out);
    }
}
