#include "app/review/agents/model/coverage.h"

#include <stdlib.h>

#include "app/review/agents/model/briefing.h"
#include "app/review/context/record.h"
#include "base/text.h"
#include "base/thread.h"

#define NAMES_MAX_BYTES 600
#define NAME_MAX_BYTES 200

/* A later value overrides an earlier one. */
enum reading { UNREAD, READ, MISSED };

struct coverage {
    const struct change *change;
    pthread_mutex_t lock;
    enum reading *readings; /* by piece */
};

struct coverage *coverage_new(const struct change *change)
{
    struct coverage *coverage = xcalloc(1, sizeof *coverage);
    coverage->change = change;
    pthread_mutex_init(&coverage->lock, NULL);
    coverage->readings = xcalloc(change->piece_count + 1, sizeof *coverage->readings);
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (coverage == NULL)
        return;
    pthread_mutex_destroy(&coverage->lock);
    free(coverage->readings);
    free(coverage);
}

void coverage_add(struct coverage *coverage, struct part part, unsigned kinds, bool finished)
{
    LOCKED(&coverage->lock);
    for (size_t i = part.first; i < part.end; i++) {
        unsigned kind = coverage->change->pieces[i].kind;
        bool was_shown = (kind & (kinds | BRIEFING_KINDS)) != 0;
        if (finished && was_shown && coverage->readings[i] == UNREAD)
            coverage->readings[i] = READ;
        else if (!finished && (kind & kinds) != 0)
            coverage->readings[i] = MISSED;
    }
}

/* Of lock, generated, binary and long deleted files, a summary is all that is ever shown. */
static bool is_withheld(const struct piece *piece)
{
    return piece->summarised && piece->file->status != DIFF_DELETED &&
           (piece->kind & (FILE_CODE | FILE_TEST | FILE_DOCS)) != 0;
}

void coverage_report(const struct coverage *coverage, const struct diff *whole,
                     struct report *report)
{
    const struct change *change = coverage->change;
    for (size_t i = 0; i < change->piece_count;) {
        const struct diff_file *file = change->pieces[i].file;
        bool covered = true;
        for (; i < change->piece_count && change->pieces[i].file == file; i++) {
            const struct piece *piece = &change->pieces[i];
            covered &= coverage->readings[i] == READ && !piece->cut && !is_withheld(piece);
        }
        if (covered)
            report->files[diff_find(whole, file->path) - whole->files].covered = true;
    }
}

/* "3 files (a, b and 1 more)". The caller frees it. */
static char *name_files(const struct strlist *paths)
{
    AUTO_BUF text = BUF_INIT(4 * KIB);
    buf_addf(&text, "%zu file%s (", paths->len, paths->len == 1 ? "" : "s");
    size_t named = 0;
    for (; named < paths->len && text.len < NAMES_MAX_BYTES; named++) {
        buf_add_str(&text, named > 0 ? ", " : "");
        text_add_line(&text, text_tail(span_of(paths->items[named]), NAME_MAX_BYTES));
    }
    if (named < paths->len)
        buf_addf(&text, " and %zu more", paths->len - named);
    buf_add_byte(&text, ')');
    return buf_take(&text);
}

static void note_summarised(const struct team *team, size_t end)
{
    AUTO_STRLIST routine = {0};
    AUTO_STRLIST unread = {0};
    for (size_t i = 0; i < end; i++) {
        const struct piece *piece = &team->change->pieces[i];
        if (!piece->summarised || piece->file->status == DIFF_DELETED)
            continue;
        strlist_add(is_withheld(piece) ? &unread : &routine, piece->file->path);
    }
    if (routine.len > 0) {
        AUTO_FREE char *names = name_files(&routine);
        record_note(team->review->record,
                    "Lock, generated and binary files were summarised, not read: %s.", names);
    }
    if (unread.len > 0) {
        AUTO_FREE char *names = name_files(&unread);
        record_skipped(team->review->record,
                       "Not reviewed, being too large, or executable and not text: %s.", names);
    }
}

static void note_cut(const struct team *team, size_t end)
{
    AUTO_STRLIST paths = {0};
    for (size_t i = 0; i < end; i++) {
        const struct piece *piece = &team->change->pieces[i];
        if (piece->cut && !strlist_has(&paths, piece->file->path))
            strlist_add(&paths, piece->file->path);
    }
    if (paths.len == 0)
        return;
    AUTO_FREE char *names = name_files(&paths);
    record_skipped(team->review->record, "Very long lines were not reviewed to their end: %s.",
                   names);
}

void coverage_note_limits(const struct team *team, size_t parts)
{
    const struct change *change = team->change;
    size_t end = parts < change->part_count ? change->parts[parts].first : change->piece_count;
    note_summarised(team, end);
    note_cut(team, end);
    if (end == change->piece_count)
        return;
    AUTO_STRLIST unread = {0};
    change_list_files(change, (struct part){end, change->piece_count}, &unread);
    AUTO_FREE char *names = name_files(&unread);
    record_skipped(team->review->record,
                   "The change has %zu parts, and the budget allows %zu. Not reviewed, or not to "
                   "their end: %s.",
                   change->part_count, parts, names);
}

void coverage_note_failure(const struct team *team, const char *agent, struct part part,
                           const struct error *why)
{
    struct record *record = team->review->record;
    const char *stop = span_ends(span_of(why->message), ".") ? "" : ".";
    if (part.end - part.first == team->change->piece_count) {
        record_skipped(record, "The %s agent did not finish: %s%s", agent, why->message, stop);
        return;
    }
    AUTO_STRLIST paths = {0};
    change_list_files(team->change, part, &paths);
    AUTO_FREE char *names = name_files(&paths);
    record_skipped(record, "The %s agent did not finish %s: %s%s", agent, names, why->message,
                   stop);
}
