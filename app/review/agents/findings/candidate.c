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

char *candidate_read_title(const json_t *arguments)
{
    AUTO_BUF title = BUF_INIT(3 * TITLE_MAX_BYTES);
    text_add_line(&title, text_head(span_trim(json_span_at(arguments, "title")), TITLE_MAX_BYTES));
    return buf_take(&title);
}

enum severity candidate_read_severity(const json_t *arguments, enum severity fallback)
{
    for (size_t i = 0; severity_names[i] != NULL; i++) {
        if (json_is_at(arguments, "severity", severity_names[i]))
            return (enum severity)i;
    }
    return fallback;
}

/* Models miscount a hunk's lines, so git counts them again. But then only a line that starts
 * with "diff " tells it that the next file's "---" is no deleted line. The caller frees it. */
static char *separate_files(struct span patch)
{
    AUTO_BUF out = BUF_INIT(4 * patch.len);
    bool in_hunk = false;
    for (struct span line; span_take_field(&patch, '\n', &line);) {
        if (in_hunk && span_starts(line, "--- ") && span_starts(patch, "+++ "))
            buf_add_str(&out, "diff -u\n");
        in_hunk = span_starts(line, "@@") || (in_hunk && !span_starts(line, "diff "));
        buf_add(&out, line);
        buf_add_byte(&out, '\n');
    }
    return buf_take(&out);
}

static bool read_fix(struct candidate *candidate, const json_t *arguments, struct error *err)
{
    AUTO_FREE char *patch = NULL;
    if (!read_code(arguments, "suggestion", &candidate->suggestion, err) ||
        !read_code(arguments, "patch", &patch, err))
        return false;
    if (patch == NULL)
        return true;
    if (candidate->suggestion != NULL)
        return error_set(err, ERR_INVALID, "give `suggestion` or `patch`, not both");
    /* Nobody could read what it does. */
    if (span_contains(span_of(patch), "\nGIT binary patch"))
        return error_set(err, ERR_INVALID, "`patch` must be plain text");
    candidate->patch = separate_files(span_of(patch));
    return true;
}

static bool read_claim(struct candidate *candidate, const json_t *arguments, struct error *err)
{
    candidate->line = (uint32_t)json_int_at(arguments, "line", 1);
    candidate->start_line = (uint32_t)json_int_at(arguments, "start_line", candidate->line);
    if (candidate->start_line > candidate->line)
        return error_set(err, ERR_INVALID, "`start_line` is the first line, and `line` the last");
    candidate->severity = candidate_read_severity(arguments, SEVERITY_LOW);
    candidate->title = candidate_read_title(arguments);
    if (candidate->title[0] == '\0')
        return error_set(err, ERR_INVALID, "`title` is empty");
    candidate->body = clipped(json_span_at(arguments, "body"), BODY_MAX_BYTES);
    return read_code(arguments, "reproducer", &candidate->reproducer, err) &&
           read_fix(candidate, arguments, err);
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
    fingerprint_code(buf_span(&file), candidate->line, candidate->code_id);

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
    free(candidate->patch);
    free(candidate->arguable);
    free(candidate->why_no_fix);
    proof_release(&candidate->proof);
    free(candidate);
}

void candidate_lower(struct candidate *candidate, enum severity severity)
{
    candidate->severity = MIN_OF(candidate->severity, severity);
}

void candidate_set_arguable(struct candidate *candidate, struct span reason)
{
    /* What a maintainer could fairly leave must not fail the check. */
    candidate_lower(candidate, SEVERITY_MEDIUM);
    free(candidate->arguable);
    candidate->arguable = clipped(reason, DETAIL_MAX_BYTES);
}

void candidate_discard_reproducer(struct candidate *candidate)
{
    free(TAKE(candidate->reproducer));
    proof_release(&candidate->proof);
    candidate->proof = (struct proof){0};
}

bool candidate_has_fix(const struct candidate *candidate)
{
    return candidate->suggestion != NULL || candidate->patch != NULL;
}

void candidate_withhold_fix(struct candidate *candidate, const char *why)
{
    free(TAKE(candidate->suggestion));
    free(TAKE(candidate->patch));
    candidate->fix_works = false;
    free(candidate->why_no_fix);
    candidate->why_no_fix = codec_text(span_of(why));
}

void candidate_add_line(const struct candidate *candidate, struct buf *out)
{
    text_add_line(out, span_of(candidate->path));
    buf_addf(out, ":%u: %s\n", candidate->line, candidate->title);
}

void candidate_drop(struct candidate *candidate, enum candidate_state state, struct span detail)
{
    candidate->state = state;
    free(candidate->detail);
    candidate->detail = clipped(detail, DETAIL_MAX_BYTES);
}

void candidate_drop_for(struct candidate *candidate, const struct candidate *original)
{
    AUTO_FREE char *detail =
        xasprintf("The same as this, from %s: %s", original->agent, original->title);
    candidate_drop(candidate, CANDIDATE_DUPLICATE, span_of(detail));
    candidate->duplicate_of = original;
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
        .arguable = codec_optional(candidate->arguable),
        .pending_proof = candidate->confirmed ? PROOF_UNPROVEN : proof->grade,
        .reproducer = codec_optional(candidate->reproducer),
        .reproducer_head = proof_keep_run(proof, SIDE_HEAD),
        .reproducer_base = proof_keep_run(proof, SIDE_BASE),
        .suggestion = codec_optional(candidate->suggestion),
        .patch = codec_optional(candidate->patch),
        .suggestion_withheld = codec_optional(candidate->why_no_fix),
        .has_fix_verified = true,
        .fix_verified = candidate->fix_works && proof_holds(proof),
        .fingerprint = xstrdup(candidate->fingerprint),
        .code_id = xstrdup(candidate->code_id),
    };
}

struct dropped_finding candidate_as_dropped(const struct candidate *candidate)
{
    static const enum drop_reason reasons[] = {
        [CANDIDATE_REFUTED] = DROP_REFUTED,
        [CANDIDATE_REJECTED] = DROP_REJECTED,
        [CANDIDATE_DUPLICATE] = DROP_DUPLICATE,
        [CANDIDATE_WITHDRAWN] = DROP_WITHDRAWN,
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
