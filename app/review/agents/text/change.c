#include "app/review/agents/text/change.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* A model's attention thins out long before its context is full. */
#define PART_MAX_LINES 2000
#define PIECES_IN_A_PART 4

#define DELETED_SHOWN_MAX_LINES 200
#define ROW_MAX_BYTES KIB
#define ADDED_LINE_MAX_BYTES (16 * KIB)
#define PATH_SHOWN_MAX_BYTES 512
#define LOCK_HOSTS_MAX 12
#define HOST_MAX_BYTES 80

static void add_clipped_line(struct buf *out, struct span text, size_t limit)
{
    AUTO_BUF line = BUF_INIT(3 * (limit + 1));
    text_add_line(&line, text_head(text, limit + 1));
    buf_add(out, text_head(buf_span(&line), limit));
    if (line.len > limit || text.len > limit)
        buf_addf(out, " [... cut; %zu bytes in all]", text.len);
}

/* Tidied like a log, a CR that ends a comment would read as a space, and the
 * code after an ESC would be dropped as a change of colour. The caller frees it. */
static char *spell_out(struct span text, size_t limit)
{
    text = text_head(span_ends(text, "\r") ? span_head(text, text.len - 1) : text, limit);
    AUTO_BUF named = BUF_INIT(strlen("<ESC>") * text.len);
    for (struct span byte; span_take(&text, 1, &byte);) {
        if (span_is(byte, "\r"))
            buf_add_str(&named, "<CR>");
        else
            buf_add(&named, span_is(byte, "\x1B") ? span_of("<ESC>") : byte);
    }
    AUTO_BUF shown = BUF_INIT(3 * named.len);
    text_add_line(&shown, buf_span(&named));
    return buf_take(&shown);
}

void change_add_line(struct buf *out, uint32_t number, char mark, struct span text)
{
    if (number == 0)
        buf_addf(out, "%5s %c", "", mark);
    else
        buf_addf(out, "%5u %c", number, mark);
    AUTO_FREE char *shown = spell_out(text, 2 * ROW_MAX_BYTES);
    buf_add(out, text_head(span_of(shown), ROW_MAX_BYTES));
    if (strlen(shown) > ROW_MAX_BYTES)
        buf_addf(out, " [... cut; %zu bytes in all]", text.len);
    buf_add_byte(out, '\n');
}

void change_add_heading(struct buf *out, const struct diff_file *file)
{
    add_clipped_line(out, span_of(file->path), PATH_SHOWN_MAX_BYTES);
    buf_addf(out, " (%s", diff_status_names[file->status]);
    if (file->old_path != NULL) {
        buf_add_str(out, " from ");
        add_clipped_line(out, span_of(file->old_path), PATH_SHOWN_MAX_BYTES);
    }
    if (file->additions + file->deletions > 0)
        buf_addf(out, ", +%zu -%zu", file->additions, file->deletions);
    else if (file->status == DIFF_RENAMED && !file->binary && !file->too_large)
        buf_add_str(out, ", content unchanged");
    if (file->old_mode != 0 && file->new_mode != 0 && file->old_mode != file->new_mode)
        buf_addf(out, ", mode %o to %o", file->old_mode, file->new_mode);
    if (file->new_mode == DIFF_MODE_SYMLINK)
        buf_add_str(out, ", a symbolic link");
    if (file->new_mode == DIFF_MODE_SUBMODULE)
        buf_add_str(out, ", a submodule");
    buf_add_str(out, ")\n");
}

static void collect_host(struct span line, struct strlist *hosts)
{
    const char *at = line.len == 0 ? NULL : memmem(line.data, line.len, "://", 3);
    if (at == NULL)
        return;
    struct span rest = span_tail(line, line.len - (size_t)(at - line.data) - 3);
    size_t len = 0;
    while (len < MIN_OF(rest.len, HOST_MAX_BYTES) &&
           text_is_name(span_bytes(&rest.data[len], 1), ".-_:@"))
        len++;
    AUTO_FREE char *host = span_dup(span_head(rest, len));
    if (hosts->len <= LOCK_HOSTS_MAX && len > 0 && !strlist_has(hosts, host))
        strlist_add(hosts, host);
}

/* Where packages now come from is the one thing in a lock file worth a look. */
static void add_lock_hosts(struct buf *out, const struct diff_file *file)
{
    AUTO_STRLIST hosts = {0};
    for (size_t h = 0; h < file->hunk_count; h++) {
        for (size_t i = 0; i < file->hunks[h].line_count; i++) {
            if (file->hunks[h].lines[i].mark == '+')
                collect_host(file->hunks[h].lines[i].text, &hosts);
        }
    }
    for (size_t i = 0; i < hosts.len; i++)
        buf_addf(out, "%s%s", i == 0 ? "Its added lines name these hosts: " : ", ",
                 i == LOCK_HOSTS_MAX ? "and more" : hosts.items[i]);
    if (hosts.len > 0)
        buf_add_byte(out, '\n');
}

static const char *why_summarised(const struct diff_file *file, enum file_kind kind)
{
    if (file->binary)
        return "A binary file";
    if (kind == FILE_LOCK)
        return "A lock file";
    if (kind == FILE_GENERATED)
        return "A generated file, by its name";
    if (file->status == DIFF_DELETED && file->deletions > DELETED_SHOWN_MAX_LINES)
        return "A long file that is deleted";
    return file->too_large ? "A diff that is too large" : NULL;
}

/* Writes one file's pieces. */
struct piece_writer {
    struct change *change;
    size_t piece_bytes;
    struct piece piece;
    struct buf text;
};

static void begin_piece(struct piece_writer *w)
{
    w->piece.lines = 0;
    w->piece.cut = false;
    buf_add_str(&w->text, "=== ");
    change_add_heading(&w->text, w->piece.file);
}

static void end_piece(struct piece_writer *w)
{
    w->piece.bytes = w->text.len;
    w->piece.text = buf_take(&w->text);
    *ARRAY_PUSH(w->change->pieces, w->change->piece_count) = w->piece;
}

static void begin_row(struct piece_writer *w)
{
    bool full =
        w->text.len >= w->piece_bytes || w->piece.lines >= PART_MAX_LINES / PIECES_IN_A_PART;
    if (full && w->piece.lines > 0) {
        end_piece(w);
        begin_piece(w);
    }
    w->piece.lines++;
}

/* Wrapped, since code could hide behind a row of spaces if it were cut. */
static void write_added_line(struct piece_writer *w, const struct diff_line *line)
{
    AUTO_FREE char *shown = spell_out(line->text, ADDED_LINE_MAX_BYTES);
    struct span rest = span_of(shown);
    for (char mark = '+';; mark = '>') {
        struct span row = text_head(rest, ROW_MAX_BYTES);
        change_add_line(&w->text, line->new_line, mark, row);
        rest = span_tail(rest, rest.len - row.len);
        if (rest.len == 0)
            break;
        begin_row(w);
    }
    if (line->text.len > ADDED_LINE_MAX_BYTES) {
        buf_add_str(&w->text, "      (the rest of that line is cut)\n");
        w->piece.cut = true;
    }
}

static void write_hunk(struct piece_writer *w, const struct diff_hunk *hunk)
{
    for (size_t i = 0; i < hunk->line_count; i++) {
        const struct diff_line *line = &hunk->lines[i];
        begin_row(w);
        if (i == 0)
            buf_add_str(&w->text, "@@\n");
        if (line->mark == '+')
            write_added_line(w, line);
        else
            change_add_line(&w->text, line->new_line, line->mark, line->text);
        if (line->unterminated)
            buf_add_str(&w->text, "      (no newline follows that line)\n");
    }
}

/* Line ends are not shown, so a change of them would look like none at all. */
static void add_line_end_note(struct buf *out, const struct diff_file *file)
{
    size_t added = 0;
    size_t deleted = 0;
    for (size_t h = 0; h < file->hunk_count; h++) {
        for (size_t i = 0; i < file->hunks[h].line_count; i++) {
            const struct diff_line *line = &file->hunks[h].lines[i];
            added += line->mark == '+' && span_ends(line->text, "\r");
            deleted += line->mark == '-' && span_ends(line->text, "\r");
        }
    }
    if (added + deleted > 0)
        buf_addf(out, "%zu added and %zu deleted lines end in CRLF.\n", added, deleted);
}

static void add_file(struct change *change, const struct diff_file *file, enum file_kind kind,
                     size_t part_bytes)
{
    const char *summary = why_summarised(file, kind);
    struct piece_writer w = {
        .change = change,
        .piece_bytes = part_bytes / PIECES_IN_A_PART,
        .piece = {.file = file, .kind = kind, .summarised = summary != NULL},
        .text = BUF_INIT(part_bytes),
    };
    begin_piece(&w);
    if (summary == NULL) {
        add_line_end_note(&w.text, file);
        for (size_t h = 0; h < file->hunk_count; h++)
            write_hunk(&w, &file->hunks[h]);
    } else {
        buf_addf(&w.text, "%s: not shown.\n", summary);
        if (kind == FILE_LOCK)
            add_lock_hosts(&w.text, file);
    }
    end_piece(&w);
}

static void deal_parts(struct change *change, size_t part_bytes)
{
    size_t bytes = 0;
    size_t lines = 0;
    for (size_t i = 0; i < change->piece_count; i++) {
        const struct piece *piece = &change->pieces[i];
        if (i == 0 || bytes + piece->bytes > part_bytes || lines + piece->lines > PART_MAX_LINES) {
            ARRAY_PUSH(change->parts, change->part_count)->first = i;
            bytes = 0;
            lines = 0;
        }
        change->parts[change->part_count - 1].end = i + 1;
        bytes += piece->bytes;
        lines += piece->lines;
    }
}

/* Moving a file into an ignored folder still takes it away from where it was. */
bool change_ignores(const struct config *config, const struct diff_file *file)
{
    return config_ignores(config, file->path) &&
           (file->old_path == NULL || config_ignores(config, file->old_path));
}

struct change *change_new(const struct diff *diff, const struct config *config, size_t part_bytes)
{
    struct change *change = xcalloc(1, sizeof *change);
    for (unsigned kind = FILE_CODE; kind <= FILE_DOCS; kind *= 2) {
        for (size_t i = 0; i < diff->file_count; i++) {
            const struct diff_file *file = &diff->files[i];
            if (file_kind_of(file) == kind && !change_ignores(config, file))
                add_file(change, file, (enum file_kind)kind, part_bytes);
        }
    }
    deal_parts(change, part_bytes);
    return change;
}

void change_free(struct change *change)
{
    if (change == NULL)
        return;
    for (size_t i = 0; i < change->piece_count; i++)
        free(change->pieces[i].text);
    free(change->pieces);
    free(change->parts);
    free(change);
}

void change_add_text(const struct change *change, struct part part, unsigned kinds, struct buf *out)
{
    for (size_t i = part.first; i < part.end; i++) {
        if ((change->pieces[i].kind & kinds) != 0)
            buf_add(out, span_bytes(change->pieces[i].text, change->pieces[i].bytes));
    }
}

/* The last row of the diff that is at or before that line of head. */
static size_t row_of(const struct diff_file *file, uint32_t line)
{
    size_t row = 0;
    for (size_t h = 0, at = 0; h < file->hunk_count; h++) {
        for (size_t i = 0; i < file->hunks[h].line_count; i++, at++) {
            uint32_t number = file->hunks[h].lines[i].new_line;
            if (number != 0 && number <= line)
                row = at;
        }
    }
    return row;
}

static bool is_within(size_t row, const size_t *centres, size_t count, size_t reach)
{
    for (size_t i = 0; i < count; i++) {
        if (row + reach >= centres[i] && row <= centres[i] + reach)
            return true;
    }
    return false;
}

void change_add_excerpt(struct buf *out, const struct diff_file *file, struct places places,
                        size_t reach)
{
    AUTO_FREE size_t *centres = xcalloc(places.count + 1, sizeof *centres);
    for (size_t i = 0; i < places.count; i++)
        centres[i] = row_of(file, places.lines[i]);
    buf_add_str(out, "=== ");
    change_add_heading(out, file);
    bool was_shown = true;
    for (size_t h = 0, row = 0; h < file->hunk_count; h++) {
        for (size_t i = 0; i < file->hunks[h].line_count; i++, row++) {
            const struct diff_line *line = &file->hunks[h].lines[i];
            bool is_shown = is_within(row, centres, places.count, reach);
            if (is_shown && i == 0)
                buf_add_str(out, "@@\n");
            if (is_shown)
                change_add_line(out, line->new_line, line->mark, line->text);
            else if (was_shown)
                buf_add_str(out, "(more of the diff is left out here)\n");
            was_shown = is_shown;
        }
    }
}

unsigned change_kinds(const struct change *change, struct part part)
{
    unsigned kinds = 0;
    for (size_t i = part.first; i < part.end; i++)
        kinds |= change->pieces[i].kind;
    return kinds;
}

void change_list_files(const struct change *change, struct part part, struct strlist *out)
{
    for (size_t i = part.first; i < part.end; i++) {
        if (i == part.first || change->pieces[i].file != change->pieces[i - 1].file)
            strlist_add(out, change->pieces[i].file->path);
    }
}
