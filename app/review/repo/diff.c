#include "app/review/repo/diff.h"

#include <stdlib.h>
#include <string.h>

#define PATCH_HEADER "diff --git "
#define MAX_FILES 50000

/* In all files together. A line takes two bytes of a patch, and far more once parsed. */
#define MAX_LINES 1000000

/* What the list of files says beyond struct diff_file. */
struct listing {
    struct span blobs;
    bool retyped; /* git shows a change of type as a deletion, then an addition */
};

static bool take_mode(struct span *s, uint32_t *mode)
{
    struct span digits;
    if (!span_take_field(s, ' ', &digits) || digits.len != 6)
        return false;
    *mode = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '7')
            return false;
        *mode = *mode << 3 | (uint32_t)(digits.data[i] - '0');
    }
    return true;
}

static bool take_terminated(struct span *s, struct span *field)
{
    return span_has_byte(*s, '\0') && span_take_field(s, '\0', field) && field->len > 0;
}

/* "OLDMODE NEWMODE OLDBLOB NEWBLOB STATUS", NUL, then one or two paths. */
static bool take_listing(struct span *s, struct diff_file *file, struct listing *listing)
{
    struct span fields, old_blob, new_blob, path;
    if (!take_terminated(s, &fields) || !take_mode(&fields, &file->old_mode) ||
        !take_mode(&fields, &file->new_mode) || !span_take_field(&fields, ' ', &old_blob) ||
        !span_take_field(&fields, ' ', &new_blob) || fields.len == 0 || !take_terminated(s, &path))
        return false;
    listing->blobs = span_bytes(old_blob.data, old_blob.len + 1 + new_blob.len);
    listing->retyped = span_is(fields, "T");

    if (span_is(fields, "A")) {
        file->status = DIFF_ADDED;
    } else if (span_is(fields, "D")) {
        file->status = DIFF_DELETED;
    } else if (span_is(fields, "M") || listing->retyped) {
        file->status = DIFF_MODIFIED;
    } else if (span_starts(fields, "R")) {
        file->status = DIFF_RENAMED;
        file->old_path = span_dup(path);
        if (!take_terminated(s, &path))
            return false;
    } else {
        return false;
    }
    file->path = span_dup(path);
    return true;
}

static bool take_range(struct span *s, uint32_t *start, uint32_t *count)
{
    uint64_t first = 0, len = 1;
    if (!span_take_decimal(s, &first) || (span_skip(s, ",") && !span_take_decimal(s, &len)) ||
        first > INT32_MAX || len > INT32_MAX)
        return false;
    *start = (uint32_t)first;
    *count = (uint32_t)len;
    return true;
}

/* Lines are counted off against the header, so none can pass for a header.
 * *room is how many more may be kept. */
static bool take_hunk(struct span *s, struct span header, struct diff_file *file, size_t *room)
{
    struct diff_hunk *hunk = ARRAY_PUSH(file->hunks, file->hunk_count);
    if (!span_skip(&header, "@@ -") || !take_range(&header, &hunk->old_start, &hunk->old_count) ||
        !span_skip(&header, " +") || !take_range(&header, &hunk->new_start, &hunk->new_count))
        return false;

    uint32_t old_seen = 0, new_seen = 0;
    while (old_seen < hunk->old_count || new_seen < hunk->new_count) {
        struct span text, mark, note;
        if (!span_take_field(s, '\n', &text) || !span_take(&text, 1, &mark))
            return false;
        bool in_old = span_is(mark, " ") || span_is(mark, "-");
        bool in_new = span_is(mark, " ") || span_is(mark, "+");
        if ((!in_old && !in_new) || (in_old && old_seen == hunk->old_count) ||
            (in_new && new_seen == hunk->new_count))
            return false;
        struct diff_line line = {
            .mark = mark.data[0],
            .old_line = in_old ? hunk->old_start + old_seen++ : 0,
            .new_line = in_new ? hunk->new_start + new_seen++ : 0,
            .unterminated = span_starts(*s, "\\") && span_take_field(s, '\n', &note),
            .text = text,
        };
        if (*room == 0) {
            file->too_large = true;
            continue;
        }
        --*room;
        *ARRAY_PUSH(hunk->lines, hunk->line_count) = line;
        file->additions += !in_old;
        file->deletions += !in_new;
    }
    return true;
}

/* Patches come in the order of the list, so their quoted names are not needed. */
static bool take_patch(struct span *s, struct diff_file *file, size_t *room)
{
    struct span line;
    if (!span_starts(*s, PATCH_HEADER) || !span_take_field(s, '\n', &line))
        return false;
    while (!span_starts(*s, PATCH_HEADER) && span_take_field(s, '\n', &line)) {
        if (span_starts(line, "@@") && !take_hunk(s, line, file, room))
            return false;
        file->binary = file->binary || span_starts(line, "Binary files ");
    }
    return true;
}

static void drop_hunks(struct diff_file *file)
{
    for (size_t i = 0; i < file->hunk_count; i++)
        free(file->hunks[i].lines);
    free(TAKE(file->hunks));
    file->hunk_count = file->additions = file->deletions = 0;
}

/* Context counts: a line that is added elsewhere makes another change. */
static void set_patch_id(struct diff_file *file, const struct listing *listing)
{
    AUTO_BUF patch = BUF_INIT(SIZE_MAX - 1);
    buf_addf(&patch, "%o %o %s\n", file->old_mode, file->new_mode,
             file->old_path == NULL ? "" : file->old_path);
    if (file->binary || file->too_large)
        buf_add(&patch, listing->blobs);
    for (size_t i = 0; i < file->hunk_count; i++) {
        buf_add_str(&patch, "@\n");
        for (size_t j = 0; j < file->hunks[i].line_count; j++) {
            const struct diff_line *line = &file->hunks[i].lines[j];
            buf_add_byte(&patch, line->mark);
            buf_add(&patch, line->text);
            buf_add_str(&patch, line->unterminated ? "\n\\\n" : "\n");
        }
    }
    crypto_sha256_hex(buf_span(&patch), file->patch_id);
}

static bool take_patches(struct span s, bool cut, struct diff *diff, const struct listing *listings,
                         size_t count)
{
    size_t room = MAX_LINES;
    for (size_t i = 0; i < count; i++) {
        struct diff_file *file = &diff->files[i];
        size_t left = room;
        bool whole =
            take_patch(&s, file, &left) && (!listings[i].retyped || take_patch(&s, file, &left));
        if (!whole && !cut)
            return false;
        /* In text that was cut, only the next header shows that a patch ended. */
        if (cut && (!whole || !span_starts(s, PATCH_HEADER))) {
            file->too_large = true;
            s = span_of(NULL);
        }
        if (file->too_large)
            drop_hunks(file);
        else
            room = left;
        set_patch_id(file, &listings[i]);
    }
    return s.len == 0;
}

bool diff_parse(struct span text, bool cut, struct diff **out, struct error *err)
{
    AUTO(diff) diff = xcalloc(1, sizeof *diff);
    diff->text = span_dup(text);
    struct span s = span_bytes(diff->text, text.len);

    AUTO_FREE struct listing *listings = NULL;
    size_t listing_count = 0;
    bool listed = true;
    while (listed && span_skip(&s, ":")) {
        if (diff->file_count == MAX_FILES)
            return error_set(err, ERR_TOO_BIG, "the change touches more than %d files", MAX_FILES);
        listed = take_listing(&s, ARRAY_PUSH(diff->files, diff->file_count),
                              ARRAY_PUSH(listings, listing_count));
    }
    struct span separator;
    if (text.len > 0 && (!listed || !span_take(&s, 1, &separator) || separator.data[0] != '\0'))
        return cut ? error_set(err, ERR_TOO_BIG, "the list of changed files is too long")
                   : error_set(err, ERR_PROTOCOL, "git's list of changed files is malformed");
    if (!take_patches(s, cut, diff, listings, listing_count))
        return error_set(err, ERR_PROTOCOL, "git's patch is malformed");
    *out = TAKE(diff);
    return true;
}

void diff_free(struct diff *diff)
{
    if (diff == NULL)
        return;
    for (size_t i = 0; i < diff->file_count; i++) {
        drop_hunks(&diff->files[i]);
        free(diff->files[i].path);
        free(diff->files[i].old_path);
    }
    free(diff->files);
    free(diff->text);
    free(diff);
}

const struct diff_file *diff_find(const struct diff *diff, const char *path)
{
    for (size_t i = 0; i < diff->file_count; i++) {
        if (strcmp(diff->files[i].path, path) == 0)
            return &diff->files[i];
    }
    return NULL;
}

bool diff_covers(const struct diff_file *file, uint32_t first, uint32_t last)
{
    for (size_t i = 0; file != NULL && first <= last && i < file->hunk_count; i++) {
        const struct diff_hunk *hunk = &file->hunks[i];
        if (first >= hunk->new_start && last - hunk->new_start < hunk->new_count)
            return true;
    }
    return false;
}

struct diff diff_changed_since(const struct diff *diff, const json_t *earlier)
{
    size_t still_there = 0;
    for (size_t i = 0; i < diff->file_count; i++)
        still_there += json_object_get(earlier, diff->files[i].path) != NULL;
    /* A file whose change was taken back has no patch to show, and any other may have relied on it.
     */
    bool reverted = still_there < json_object_size(earlier);

    struct diff scope = {0};
    for (size_t i = 0; i < diff->file_count; i++) {
        const struct diff_file *file = &diff->files[i];
        const char *before = json_string_value(json_object_get(earlier, file->path));
        if (reverted || !span_is(span_of(before), file->patch_id))
            *ARRAY_PUSH(scope.files, scope.file_count) = *file;
    }
    return scope;
}

void diff_report(const struct diff *diff, struct report *report)
{
    for (size_t i = 0; i < diff->file_count; i++) {
        const struct diff_file *file = &diff->files[i];
        *ARRAY_PUSH(report->files, report->file_count) = (struct changed_file){
            .path = xstrdup(file->path),
            .status = file->status,
            .old_path = codec_optional(file->old_path),
            .additions = (int64_t)file->additions,
            .deletions = (int64_t)file->deletions,
            .patch_id = xstrdup(file->patch_id),
        };
    }
}

uint32_t diff_added_line(const struct diff_file *file, const char *text)
{
    for (size_t h = 0; h < file->hunk_count; h++) {
        const struct diff_hunk *hunk = &file->hunks[h];
        for (size_t i = 0; i < hunk->line_count; i++) {
            if (hunk->lines[i].mark == '+' && span_contains(hunk->lines[i].text, text))
                return hunk->lines[i].new_line;
        }
    }
    return 0;
}
