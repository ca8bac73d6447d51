#include "app/review/agents/scope.h"

#include <stdlib.h>

#include "app/review/agents/text/change.h"
#include "app/review/context/record.h"

static void note_left_out(const struct review *review, size_t chosen, size_t read_before,
                          bool model_is_needed)
{
    struct record *record = review->record;
    const struct history *earlier = review->request->earlier;
    const char *last_head = earlier == NULL || earlier->head == NULL ? "" : earlier->head;
    if (review->diff->file_count == 0)
        record_note(record, "The head has no changes against the merge base.");
    else if (chosen == 0 && read_before == 0)
        record_note(record, "The config has the agents ignore every changed file.");
    else if (chosen == 0)
        record_note(record, "The diff is as it was at %.12s, so %s.", last_head,
                    model_is_needed ? "the agents did not read it again" : "no model was asked");
    else if (read_before > 0)
        record_note(record,
                    "%zu of the %zu files had been read by the review of %.12s, and have not "
                    "changed since.",
                    read_before, review->diff->file_count, last_head);
}

struct diff scope_choose(const struct review *review, bool model_is_needed, struct report *report)
{
    const struct diff *whole = review->diff;
    const struct history *earlier = review->request->earlier;
    struct diff unread = diff_changed_since(whole, earlier == NULL ? NULL : earlier->covered);
    struct diff scope = {0};
    size_t read_before = 0;
    for (size_t i = 0, next = 0; i < whole->file_count; i++) {
        const struct diff_file *file = &whole->files[i];
        bool is_unread = next < unread.file_count && unread.files[next].path == file->path;
        next += is_unread;
        report->files[i].covered = !is_unread;
        if (change_ignores(review->config, file))
            continue;
        /* An agent that a maintainer names reads it all. */
        if (is_unread || review->request->agent != NULL)
            *ARRAY_PUSH(scope.files, scope.file_count) = *file;
        else
            read_before++;
    }
    free(unread.files);
    note_left_out(review, scope.file_count, read_before, model_is_needed);
    return scope;
}
