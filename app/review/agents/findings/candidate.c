#include "app/review/agents/findings/candidate.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/agents/model/tools.h"
#include "app/review/agents/text/lines.h"
#include "app/review/repo/reader.h"
#include "base/text.h"

#define TITLE_MAX_BYTES 200
#define BODY_MAX_BYTES (16 * KIB)
#define CODE_MAX_BYTES (16 * KIB)
#define DETAIL_MAX_BYTES (2 * KIB)

static const char *const severity_names[] = {"low", "medium", "high"};

static char *clipped(struct span text, size_t limit)
{
    AUTO_BUF repaired = BUF_INIT(3 * text.len);
    text_add_utf8(&repaired, span_trim(text));
    AUTO_BUF kept = BUF_INIT(limit);
    text_add_clipped(&kept, buf_span(&repaired), limit);
    return buf_take(&kept);
}

/* Code is refused rather than cut. Models pass "" for what they leave out. */
static bool read_code(const json_t *arguments, const char *key, char **out, struct error *err)
{
    struct span code = json_span_at(arguments, key);
    if (code.len > CODE_MAX_BYTES || span_has_byte(code, '\0'))
        return error_set(err, ERR_INVALID, "`%s` must be at most %zu bytes, with no NUL", key,
                         CODE_MAX_BYTES);
    *out = span_trim(code).len == 0 ? NULL : span_dup(code);
    return true;
}

static bool read_claim(struct candidate *finding, const json_t *arguments, struct error *err)
{
    finding->line = (uint32_t)json_int_at(arguments, "line", 1);
    finding->start_line = (uint32_t)json_int_at(arguments, "start_line", finding->line);
    if (finding->start_line > finding->line)
        return error_set(err, ERR_INVALID, "`start_line` is the first line, and `line` the last");
    for (size_t i = 0; i < ARRAY_LEN(severity_names); i++) {
        if (json_is_at(arguments, "severity", severity_names[i]))
            finding->severity = (enum severity)i;
    }

    AUTO_BUF title = BUF_INIT(3 * TITLE_MAX_BYTES);
    text_add_line(&title, text_head(span_trim(json_span_at(arguments, "title")), TITLE_MAX_BYTES));
    if (title.len == 0)
        return error_set(err, ERR_INVALID, "`title` is empty");
    finding->title = buf_take(&title);
    finding->body = clipped(json_span_at(arguments, "body"), BODY_MAX_BYTES);
    return read_code(arguments, "reproducer", &finding->reproducer, err) &&
           read_code(arguments, "suggestion", &finding->suggestion, err);
}

static const char *why_no_suggestion(const struct candidate *finding,
                                     const struct diff_file *changed, struct span file)
{
    if (finding->line > lines_count(file) || (changed != NULL && changed->status == DIFF_DELETED))
        return "those lines do not exist at head";
    if (changed != NULL && (changed->binary || changed->new_mode == DIFF_MODE_SYMLINK))
        return "that is not a text file";
    struct span old = lines_range(file, finding->start_line, finding->line);
    return lines_equal(old, span_of(finding->suggestion)) ? "it would change nothing" : NULL;
}

static bool read_file(const struct review *review, const char *path,
                      const struct diff_file *changed, struct buf *file, struct error *err)
{
    enum side side = changed != NULL && changed->status == DIFF_DELETED ? SIDE_BASE : SIDE_HEAD;
    /* A changed file exists even if it has no text to read, as a submodule has not. */
    return reader_read(review->reader, review->commits[side], path, file, err) || changed != NULL;
}

static bool locate(const struct review *review, struct candidate *finding, struct buf *remarks,
                   struct error *err)
{
    if (config_ignores(review->config, finding->path))
        return error_set(err, ERR_REFUSED, "the maintainers want no findings in that file");
    const struct diff_file *changed = diff_find(review->diff, finding->path);
    AUTO_BUF file = BUF_INIT(TOOLS_FILE_MAX_BYTES);
    if (!read_file(review, finding->path, changed, &file, err))
        return false;

    fingerprint_line(fingerprint_path(review->diff, finding->path), buf_span(&file), finding->line,
                     finding->fingerprint);

    uint32_t count = lines_count(buf_span(&file));
    if (finding->line > count)
        buf_addf(remarks, "The file has only %u lines: report again to correct `line`.\n", count);
    const char *flaw =
        finding->suggestion == NULL ? NULL : why_no_suggestion(finding, changed, buf_span(&file));
    if (flaw != NULL) {
        buf_addf(remarks, "The suggestion is left out: %s.\n", flaw);
        free(TAKE(finding->suggestion));
    }
    return true;
}

bool candidate_new(const struct review *review, const json_t *arguments, struct buf *remarks,
                   struct candidate **out, struct error *err)
{
    AUTO(candidate) finding = xcalloc(1, sizeof *finding);
    if (!tools_path(review, arguments, &finding->path, err) ||
        !read_claim(finding, arguments, err) || !locate(review, finding, remarks, err))
        return false;
    *out = TAKE(finding);
    return true;
}

void candidate_free(struct candidate *finding)
{
    if (finding == NULL)
        return;
    free(finding->path);
    free(finding->title);
    free(finding->body);
    free(finding->reproducer);
    free(finding->suggestion);
    free(finding->detail);
    free(finding->why_no_suggestion);
    proof_release(&finding->proof);
    free(finding);
}

void candidate_drop(struct candidate *finding, enum candidate_state state, struct span detail)
{
    finding->state = state;
    free(finding->detail);
    finding->detail = clipped(detail, DETAIL_MAX_BYTES);
}

const char *finding_severity_name(const struct candidate *finding)
{
    return severity_names[finding->severity];
}

static void add_particulars(const struct candidate *finding, const struct diff *diff, json_t *entry)
{
    if (finding->start_line != finding->line)
        json_put_int(entry, "start_line", finding->start_line);
    json_put_bool(entry, "in_diff",
                  diff_covers(diff_find(diff, finding->path), finding->start_line, finding->line));
    json_put_str(entry, "severity", finding_severity_name(finding));
    json_put_str(entry, "body", finding->body);
    /* A script can tell two revisions apart without showing any fault. So the
     * label takes both: the host's runs, and the sceptic's reading of them. */
    json_put_str(entry, "proof",
                 proof_name(finding->confirmed ? finding->proof.grade : PROOF_UNPROVEN));
    json_put_bool(entry, "confirmed", finding->confirmed);
    json_put_str(entry, "reproducer", finding->reproducer);
    proof_report(&finding->proof, entry);
    json_put_str(entry, "suggestion", finding->suggestion);
    json_put_str(entry, "suggestion_withheld", finding->why_no_suggestion);
    json_put_bool(entry, "fix_verified", finding->fix_verified);
    json_put_str(entry, "fingerprint", finding->fingerprint);
    json_put_bool(entry, "repeated", finding->repeated);
}

/* A finding that is made again may already be listed, from an earlier review. */
static void add_once(json_t *report, json_t *entry)
{
    json_t *findings = json_at(report, "findings");
    size_t i;
    json_t *listed;
    json_array_foreach (findings, i, listed) {
        if (!json_equal(json_at(listed, "fingerprint"), json_at(entry, "fingerprint")))
            continue;
        if (json_is_at(listed, "proof", proof_name(PROOF_UNPROVEN)))
            json_array_set(findings, i, entry);
        json_decref(entry);
        return;
    }
    json_push(report, "findings", entry);
}

void candidate_report(const struct candidate *finding, const struct diff *diff, json_t *report)
{
    static const char *const reasons[] = {[CANDIDATE_REFUTED] = "refuted",
                                          [CANDIDATE_REJECTED] = "rejected",
                                          [CANDIDATE_DUPLICATE] = "duplicate"};
    json_t *entry = json_object();
    json_put_str(entry, "agent", finding->agent);
    json_put_str(entry, "path", finding->path);
    json_put_int(entry, "line", finding->line);
    json_put_str(entry, "title", finding->title);
    if (finding->state == CANDIDATE_KEPT) {
        add_particulars(finding, diff, entry);
        add_once(report, entry);
    } else {
        json_put_str(entry, "reason", reasons[finding->state]);
        json_put_str(entry, "detail", finding->detail);
        json_push(report, "dropped", entry);
    }
}
