#include "app/render/annotations.h"

#include "app/render/finding.h"
#include "base/text.h"

#define ANNOTATIONS_MAX 50
#define TITLE_MAX_BYTES 200
#define MESSAGE_MAX_BYTES (4 * KIB)

/* GitHub shows both as plain text. */
static json_t *new_annotation(const struct finding *finding)
{
    AUTO_BUF title = BUF_INIT(4 * TITLE_MAX_BYTES);
    buf_addf(&title, "%s, %s: ", finding_label(finding), severity_names[finding->severity]);
    text_add_line(&title, text_head(span_of(finding->title), TITLE_MAX_BYTES));
    AUTO_BUF message = BUF_INIT(3 * MESSAGE_MAX_BYTES);
    text_add_printable(&message, text_head(span_trim(span_of(finding->body)), MESSAGE_MAX_BYTES));

    bool is_red = finding->proof == PROOF_REGRESSION && finding->severity == SEVERITY_HIGH;
    bool is_range = finding->start_line > 0 && finding->start_line < finding->line;
    return json_pack("{so sI sI ss so so}", "path", json_text(span_of(finding->path)), "start_line",
                     (json_int_t)(is_range ? finding->start_line : finding->line), "end_line",
                     (json_int_t)finding->line, "annotation_level", is_red ? "failure" : "warning",
                     "title", json_text(buf_span(&title)), "message",
                     json_text(buf_span(message.len > 0 ? &message : &title)));
}

json_t *render_annotations(const struct report *report)
{
    json_t *annotations = json_array();
    AUTO_FREE const struct finding **ordered = findings_in_order(report);
    for (size_t i = 0; ordered[i] != NULL && json_array_size(annotations) < ANNOTATIONS_MAX; i++) {
        const struct finding *finding = ordered[i];
        bool has_place = finding->path != NULL && finding->line > 0 && finding->line <= INT32_MAX;
        if (has_place && !finding->in_diff && finding_is_wanted(finding, report->comments))
            json_array_append_new(annotations, new_annotation(finding));
    }
    return annotations;
}
