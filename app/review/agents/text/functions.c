#include "app/review/agents/text/functions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/agents/text/file_kind.h"

#define CONTEXT_LINES 3
#define LINE_MAX_BYTES 400
#define NAME_MAX_BYTES 80
#define NAMES_MAX 100

/* The depth of a line that neither starts nor ends a block. */
#define NO_DEPTH SIZE_MAX

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static struct span first_word(struct span text)
{
    size_t len = 0;
    while (len < text.len && is_word_byte(text.data[len]))
        len++;
    return span_head(text, len);
}

static struct span last_word(struct span text)
{
    size_t len = 0;
    while (len < text.len && is_word_byte(text.data[text.len - len - 1]))
        len++;
    return span_tail(text, len);
}

bool functions_is_named(struct span text, const char *name)
{
    while (text.len > 0) {
        struct span word = first_word(text);
        if (span_is(word, name))
            return true;
        text = span_tail(text, text.len - MAX_OF(word.len, 1));
    }
    return false;
}

static bool starts_statement(struct span word)
{
    static const char words[] =
        "if elif elsif else for foreach while until do switch case match when try catch except "
        "with using lock synchronized return yield await throw raise assert new go defer import "
        "from class sizeof";
    AUTO_FREE char *copy = span_dup(word);
    return functions_is_named(span_of(words), copy);
}

/* const name = (a, b) => ..., or = function, or = async. */
static struct span assigned_name(struct span line)
{
    struct span left = span_before(line, " = ");
    struct span right = span_tail(line, line.len - left.len);
    span_skip(&right, " = ");
    span_skip(&right, "async ");
    bool is_arrow = span_starts(right, "(") && span_contains(right, "=>");
    if (!is_arrow && !span_starts(right, "function"))
        return (struct span){0};
    return last_word(span_before(left, ":"));
}

struct span functions_name_in(struct span line)
{
    line = span_trim(span_head(line, LINE_MAX_BYTES));
    if (first_word(line).len == 0 || starts_statement(first_word(line)))
        return (struct span){0};
    if (span_skip(&line, "def ")) {
        span_skip(&line, "self.");
        return first_word(line);
    }
    /* Go names a method's receiver first. */
    struct span receiver;
    if (span_starts(line, "func (") && span_take_field(&line, ')', &receiver))
        return first_word(span_trim(line));

    struct span before = span_before(line, "(");
    if (span_has_byte(before, '='))
        return assigned_name(line);
    if (before.len == line.len || span_has_byte(before, '.') || span_ends(line, ";"))
        return (struct span){0};
    before = span_trim(before);
    struct span name = last_word(span_ends(before, ">") ? span_before(before, "<") : before);
    bool has_prefix = name.data != before.data;
    bool opens_body = span_ends(line, "{") && !span_contains(line, "=>");
    bool is_keyword = span_is(name, "function") || span_is(name, "func");
    return (has_prefix || opens_body) && !is_keyword ? name : (struct span){0};
}

static size_t indent_of(struct span text)
{
    size_t indent = 0;
    while (indent < text.len && isspace((unsigned char)text.data[indent]))
        indent++;
    /* Comments and the preprocessor's lines are often out of step with the code. */
    return indent == text.len || text.data[indent] == '#' ? NO_DEPTH : indent;
}

/* One hunk, as the blocks of the file at head. */
struct outline {
    const struct diff_line *lines;
    size_t count;
    size_t *depths;
};

static struct outline outline_of(const struct diff_hunk *hunk)
{
    size_t *depths = xcalloc(hunk->line_count + 1, sizeof *depths);
    for (size_t i = 0; i < hunk->line_count; i++)
        depths[i] = hunk->lines[i].mark == '-' ? NO_DEPTH : indent_of(hunk->lines[i].text);
    return (struct outline){hunk->lines, hunk->line_count, depths};
}

static bool starts_with_any(const struct outline *outline, size_t at, const char *bytes)
{
    size_t depth = outline->depths[at];
    return depth != NO_DEPTH && span_has_byte(span_of(bytes), outline->lines[at].text.data[depth]);
}

/* Moves *at up to the line that opens the block around a line of that depth. A brace of its
 * own, or the end of a list of arguments, is not that line. */
static bool find_opening(const struct outline *outline, size_t depth, size_t *at)
{
    size_t limit = *at - MIN_OF(*at, FUNCTIONS_MAX_LINES);
    for (size_t i = *at; i-- > limit;) {
        if (outline->depths[i] >= depth)
            continue;
        if (starts_with_any(outline, i, "{)")) {
            depth = outline->depths[i] + 1;
            continue;
        }
        *at = i;
        return true;
    }
    return false;
}

/* The last line of the block that opens there, or one that is too far for it to be shown. */
static size_t find_end(const struct outline *outline, size_t opening)
{
    size_t last = opening;
    for (size_t i = opening + 1; i < outline->count && last - opening < FUNCTIONS_MAX_LINES; i++) {
        if (outline->depths[i] == NO_DEPTH)
            continue;
        if (outline->depths[i] > outline->depths[opening] || starts_with_any(outline, i, "{)")) {
            last = i;
            continue;
        }
        bool closes =
            starts_with_any(outline, i, "}]") || span_is(span_trim(outline->lines[i].text), "end");
        return closes && outline->depths[i] == outline->depths[opening] ? i : last;
    }
    return last;
}

static void keep_range(bool *kept, size_t first, size_t last)
{
    for (size_t i = first; i <= last; i++)
        kept[i] = true;
}

static void keep_around(const struct outline *outline, size_t at, size_t max_lines, bool *kept)
{
    keep_range(kept, at - MIN_OF(at, CONTEXT_LINES),
               MIN_OF(at + CONTEXT_LINES, outline->count - 1));
    size_t depth = indent_of(outline->lines[at].text);
    if (depth == NO_DEPTH)
        return;
    /* The changed line may itself open a block. */
    bool found = outline->depths[at] != NO_DEPTH || find_opening(outline, depth, &at);
    for (; found; found = find_opening(outline, outline->depths[at], &at)) {
        size_t last = find_end(outline, at);
        keep_range(kept, at, last - at < max_lines ? last : at);
    }
}

static void add_hunk(struct diff_file *file, struct diff_line *lines, size_t count)
{
    struct diff_hunk *hunk = ARRAY_PUSH(file->hunks, file->hunk_count);
    *hunk = (struct diff_hunk){.lines = lines, .line_count = count};
    for (size_t i = count; i-- > 0;) {
        hunk->old_count += lines[i].old_line != 0;
        hunk->new_count += lines[i].new_line != 0;
        hunk->old_start = lines[i].old_line != 0 ? lines[i].old_line : hunk->old_start;
        hunk->new_start = lines[i].new_line != 0 ? lines[i].new_line : hunk->new_start;
    }
}

static void add_blocks(struct diff_file *file, const struct diff_hunk *wide, size_t max_lines)
{
    struct outline outline = outline_of(wide);
    AUTO_FREE bool *kept = xcalloc(outline.count + 1, sizeof *kept);
    for (size_t i = 0; i < outline.count; i++) {
        if (wide->lines[i].mark != ' ')
            keep_around(&outline, i, max_lines, kept);
    }
    for (size_t i = 0, first = 0; i <= outline.count; i++) {
        if (kept[i])
            continue;
        if (i > first)
            add_hunk(file, &wide->lines[first], i - first);
        first = i + 1;
    }
    free(outline.depths);
}

static size_t count_lines(const struct diff_file *file)
{
    size_t count = 0;
    for (size_t h = 0; h < file->hunk_count; h++)
        count += file->hunks[h].line_count;
    return count;
}

struct widened *widened_new(const struct diff *scope, const struct diff *wide, size_t max_lines)
{
    struct widened *widened = xcalloc(1, sizeof *widened);
    for (size_t i = 0; i < scope->file_count; i++) {
        const struct diff_file *narrow = &scope->files[i];
        const struct diff_file *more = wide == NULL ? NULL : diff_find(wide, narrow->path);
        struct diff_file *file = ARRAY_PUSH(widened->diff.files, widened->diff.file_count);
        *file = *narrow;
        file->hunks = NULL;
        file->hunk_count = 0;
        if (more != NULL && !more->too_large && narrow->hunk_count > 0 &&
            file_kind_of(narrow) == FILE_CODE) {
            for (size_t h = 0; h < more->hunk_count; h++)
                add_blocks(file, &more->hunks[h], max_lines);
        } else {
            for (size_t h = 0; h < narrow->hunk_count; h++)
                *ARRAY_PUSH(file->hunks, file->hunk_count) = narrow->hunks[h];
        }
        widened->added_lines += count_lines(file) - MIN_OF(count_lines(file), count_lines(narrow));
    }
    return widened;
}

void widened_free(struct widened *widened)
{
    if (widened == NULL)
        return;
    for (size_t i = 0; i < widened->diff.file_count; i++)
        free(widened->diff.files[i].hunks);
    free(widened->diff.files);
    free(widened);
}

/* A function that the change adds has no callers but those in the diff. */
static void list_function_at(const struct outline *outline, size_t at, struct strlist *names)
{
    struct span name = functions_name_in(outline->lines[at].text);
    size_t depth = indent_of(outline->lines[at].text);
    while (name.len == 0 && depth != NO_DEPTH && find_opening(outline, depth, &at)) {
        name = functions_name_in(outline->lines[at].text);
        depth = outline->depths[at];
    }
    if (name.len == 0 || name.len > NAME_MAX_BYTES || outline->lines[at].mark == '+')
        return;
    AUTO_FREE char *copy = span_dup(name);
    strlist_add_once(names, copy);
}

void functions_list_changed(const struct diff_file *file, struct strlist *names)
{
    for (size_t h = 0; h < file->hunk_count; h++) {
        struct outline outline = outline_of(&file->hunks[h]);
        for (size_t i = 0; i < outline.count && names->len < NAMES_MAX; i++) {
            if (outline.lines[i].mark != ' ')
                list_function_at(&outline, i, names);
        }
        free(outline.depths);
    }
}
