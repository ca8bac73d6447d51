#include "app/review/agents/findings/candidate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/agents/model/workbench.h"
#include "app/review/agents/text/lines.h"
#include "app/review/repo/reader.h"
#include "base/text.h"

#define TITLE_MAX_BYTES 200
#define BODY_MAX_BYTES (16 * KIB)
#define CODE_MAX_BYTES (16 * KIB)
#define DETAIL_MAX_BYTES (2 * KIB)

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

static bool read_claim(struct candidate *candidate, const json_t *arguments, struct error *err)
{
    candidate->line = (uint32_t)json_int_at(arguments, "line", 1);
    candidate->start_line = (uint32_t)json_int_at(arguments, "start_line", candidate->line);
    if (candidate->start_line > candidate->line)
        return error_set(err, ERR_INVALID, "`start_line` is the first line, and `line` the last");
    for (size_t i = 0; severity_names[i] != NULL; i++) {
        if (json_is_at(arguments, "severity", severity_names[i]))
            candidate->severity = (enum severity)i;
    }

    AUTO_BUF title = BUF_INIT(3 * TITLE_MAX_BYTES);
    text_add_line(&title, text_head(span_trim(json_span_at(arguments, "title")), TITLE_MAX_BYTES));
    if (title.len == 0)
        return error_set(err, ERR_INVALID, "`title` is empty");
    candidate->title = buf_take(&title);
    candidate->body = clipped(json_span_at(arguments, "body"), BODY_MAX_BYTES);
    return read_code(arguments, "reproducer", &candidate->reproducer, err) &&
           read_code(arguments, "suggestion", &candidate->suggestion, err);
}

static const char *why_no_suggestion(const struct candidate *candidate,
                                     const struct diff_file *changed, struct span file)
{
    if (candidate->line > lines_count(file) || (changed != NULL && changed->status == DIFF_DELETED))
        return "those lines do not exist at head";
    if (changed != NULL && (changed->binary || changed->new_mode == DIFF_MODE_SYMLINK))
        return "that is not a text file";
    struct span old = lines_range(file, candidate->start_line, candidate->line);
    return lines_equal(old, span_of(candidate->suggestion)) ? "it would change nothing" : NULL;
}

static bool read_file(const struct review *review, const char *path,
                      const struct diff_file *changed, struct buf *file, struct error *err)
{
    enum side side = changed != NULL && changed->status == DIFF_DELETED ? SIDE_BASE : SIDE_HEAD;
    /* A changed file exists even if it has no text to read, as a submodule has not. */
    return reader_read(review->reader, review->commits[side], path, file, err) || changed != NULL;
}

static bool locate(const struct review *review, struct candidate *candidate, struct buf *remarks,
                   struct error *err)
{
    if (config_ignores(review->config, candidate->path))
        return error_set(err, ERR_REFUSED, "the maintainers want no findings in that file");
    const struct diff_file *changed = diff_find(review->diff, candidate->path);
    AUTO_BUF file = BUF_INIT(WORKBENCH_FILE_MAX_BYTES);
    if (!read_file(review, candidate->path, changed, &file, err))
        return false;

    fingerprint_line(fingerprint_path(review->diff, candidate->path), buf_span(&file),
                     candidate->line, candidate->fingerprint);

    uint32_t count = lines_count(buf_span(&file));
    if (candidate->line > count)
        buf_addf(remarks, "The file has only %u lines: report again to correct `line`.\n", count);
    const char *flaw = candidate->suggestion == NULL
                           ? NULL
                           : why_no_suggestion(candidate, changed, buf_span(&file));
    if (flaw != NULL) {
        buf_addf(remarks, "The suggestion is left out: %s.\n", flaw);
        free(TAKE(candidate->suggestion));
    }
    return true;
}

bool candidate_new(const struct review *review, const json_t *arguments, struct buf *remarks,
                   struct candidate **out, struct error *err)
{
    AUTO(candidate) candidate = xcalloc(1, sizeof *candidate);
    if (!workbench_path(review, arguments, &candidate->path, err) ||
        !read_claim(candidate, arguments, err) || !locate(review, candidate, remarks, err))
        return false;
    *out = TAKE(candidate);
    return true;
}

struct candidate *candidate_from_earlier(const struct finding *finding, const char *agent)
{
    struct candidate *candidate = xcalloc(1, sizeof *candidate);
    *candidate = (struct candidate){
        .path = xstrdup(finding->path),
        .start_line = (uint32_t)finding->line,
        .line = (uint32_t)finding->line,
        .severity = finding->severity,
        .title = xstrdup(finding->title),
        .body = xstrdup(finding->body),
        .reproducer = codec_optional(finding->reproducer),
        .agent = agent,
    };
    snprintf(candidate->fingerprint, sizeof candidate->fingerprint, "%s", finding->fingerprint);
    return candidate;
}

void candidate_free(struct candidate *candidate)
{
    if (candidate == NULL)
        return;
    free(candidate->path);
    free(candidate->title);
    free(candidate->body);
    free(candidate->reproducer);
    free(candidate->suggestion);
    free(candidate->detail);
    free(candidate->why_no_suggestion);
    proof_release(&candidate->proof);
    free(candidate);
}

void candidate_drop(struct candidate *candidate, enum candidate_state state, struct span detail)
{
    candidate->state = state;
    free(candidate->detail);
    candidate->detail = clipped(detail, DETAIL_MAX_BYTES);
}

struct finding candidate_as_finding(const struct candidate *candidate, const struct diff *diff)
{
    const struct proof *proof = &candidate->proof;
    return (struct finding){
        .agent = xstrdup(candidate->agent),
        .path = xstrdup(candidate->path),
        .line = candidate->line,
        .start_line = candidate->start_line == candidate->line ? 0 : candidate->start_line,
        .in_diff =
            diff_covers(diff_find(diff, candidate->path), candidate->start_line, candidate->line),
        .severity = candidate->severity,
        .title = xstrdup(candidate->title),
        .body = codec_optional(candidate->body),
        /* A script can tell two revisions apart without showing any fault. So the
         * label takes both: the host's runs, and the sceptic's reading of them. */
        .proof = candidate->confirmed ? proof->grade : PROOF_UNPROVEN,
        .confirmed = candidate->confirmed,
        .pending_proof = candidate->confirmed ? PROOF_UNPROVEN : proof->grade,
        .reproducer = codec_optional(candidate->reproducer),
        .reproducer_head = proof_keep_run(proof, SIDE_HEAD),
        .reproducer_base = proof_keep_run(proof, SIDE_BASE),
        .suggestion = codec_optional(candidate->suggestion),
        .suggestion_withheld = codec_optional(candidate->why_no_suggestion),
        .has_fix_verified = true,
        .fix_verified = candidate->fix_verified,
        .fingerprint = xstrdup(candidate->fingerprint),
    };
}

struct dropped_finding candidate_as_dropped(const struct candidate *candidate)
{
    static const enum drop_reason reasons[] = {
        [CANDIDATE_REFUTED] = DROP_REFUTED,
        [CANDIDATE_REJECTED] = DROP_REJECTED,
        [CANDIDATE_DUPLICATE] = DROP_DUPLICATE,
    };
    return (struct dropped_finding){
        .agent = xstrdup(candidate->agent),
        .path = xstrdup(candidate->path),
        .line = candidate->line,
        .title = xstrdup(candidate->title),
        .reason = reasons[candidate->state],
        .detail = codec_optional(candidate->detail),
    };
}
