#include "app/protocol/finding.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"

#define TITLE_MAX_BYTES KIB

const char *const severity_names[] = {"low", "medium", "high", NULL};
const char *const proof_names[] = {"unproven", "reproduced", "regression", NULL};
const char *const comments_names[] = {"important", "proven", "all", "none", NULL};

static const struct field script_run_fields[] = {
    {FIELD(script_run, exit_code, INT, REQUIRED)},
    {FIELD(script_run, timed_out, BOOL, REQUIRED)},
    {FIELD(script_run, output, TEXT, REQUIRED)},
    {0},
};
const struct shape script_run_shape = {sizeof(struct script_run), script_run_fields, NULL};

static const struct field finding_fields[] = {
    {FIELD(finding, agent, TEXT, REQUIRED)},
    {FIELD(finding, path, TEXT, OPTIONAL)},
    {FIELD(finding, line, INT, OPTIONAL)},
    {FIELD(finding, title, TEXT, REQUIRED)},
    {FIELD(finding, start_line, INT, OPTIONAL)},
    {FIELD(finding, in_diff, BOOL, REQUIRED)},
    {FIELD(finding, severity, ENUM, REQUIRED), .names = severity_names},
    {FIELD(finding, body, TEXT, REQUIRED)},
    {FIELD(finding, proof, ENUM, REQUIRED), .names = proof_names},
    {FIELD(finding, confirmed, BOOL, REQUIRED)},
    {FIELD(finding, arguable, TEXT, OPTIONAL)},
    {FIELD(finding, pending_proof, ENUM, OPTIONAL), .names = proof_names},
    {FIELD(finding, reproducer, TEXT, OPTIONAL)},
    {FIELD(finding, reproducer_head, POINTER, OPTIONAL), .shape = &script_run_shape},
    {FIELD(finding, reproducer_base, POINTER, OPTIONAL), .shape = &script_run_shape},
    {FIELD(finding, suggestion, TEXT, OPTIONAL)},
    {FIELD(finding, patch, TEXT, OPTIONAL)},
    {FIELD(finding, suggestion_withheld, TEXT, OPTIONAL)},
    {FIELD(finding, fix_verified, BOOL, FLAGGED),
     .flag = offsetof(struct finding, has_fix_verified)},
    {FIELD(finding, fingerprint, TEXT, REQUIRED)},
    {FIELD(finding, code_id, TEXT, OPTIONAL)},
    {FIELD(finding, repeated, BOOL, REQUIRED)},
    {FIELD(finding, never_posted, BOOL, OPTIONAL)},
    {0},
};
const struct shape finding_shape = {sizeof(struct finding), finding_fields, NULL};

void script_run_free(struct script_run *run)
{
    if (run != NULL)
        codec_release(&script_run_shape, run);
    free(run);
}

void finding_release(struct finding *finding)
{
    codec_release(&finding_shape, finding);
}

struct finding finding_take(struct finding *finding)
{
    struct finding taken = *finding;
    *finding = (struct finding){0};
    return taken;
}

bool finding_is_by_host(const struct finding *finding)
{
    return span_is(span_of(finding->agent), FINDING_BY_HOST);
}

bool finding_is_proven(const struct finding *finding)
{
    return finding->proof != PROOF_UNPROVEN;
}

bool finding_is_observed(const struct finding *finding)
{
    return finding_is_by_host(finding) && finding->confirmed && !finding_is_proven(finding);
}

enum proof_level finding_grade(const struct finding *finding)
{
    return finding_is_proven(finding) ? finding->proof : finding->pending_proof;
}

bool finding_awaits_judgement(const struct finding *finding)
{
    return finding->pending_proof == PROOF_REGRESSION && finding->severity == SEVERITY_HIGH;
}

bool finding_is_important(const struct finding *finding)
{
    if (finding->arguable != NULL)
        return false;
    return finding_is_proven(finding) || (finding->confirmed && finding->severity == SEVERITY_HIGH);
}

bool finding_is_wanted(const struct finding *finding, enum comments comments)
{
    switch (comments) {
    case COMMENTS_IMPORTANT:
        return finding_is_important(finding);
    case COMMENTS_PROVEN:
        return finding_is_proven(finding) && finding->arguable == NULL;
    case COMMENTS_ALL:
        return true;
    case COMMENTS_NONE:
        break;
    }
    return false;
}

static void list_words(struct span title, struct strlist *words)
{
    static const char *const fillers[] = {"a", "an", "the", "is", "are", "of", "in", "to", "on"};
    AUTO_BUF spaced = BUF_INIT(TITLE_MAX_BYTES);
    for (size_t i = 0; i < title.len; i++) {
        unsigned char c = (unsigned char)title.data[i];
        buf_add_byte(&spaced, isalnum(c) || c == '_' || c >= 0x80 ? (char)tolower(c) : ' ');
    }
    struct span rest = buf_span(&spaced);
    for (struct span word; span_take_field(&rest, ' ', &word);) {
        bool counts = word.len > 0;
        for (size_t i = 0; i < ARRAY_LEN(fillers); i++)
            counts &= !span_is(word, fillers[i]);
        AUTO_FREE char *copy = span_dup(word);
        if (counts && !strlist_has(words, copy))
            strlist_add(words, copy);
    }
}

bool finding_titles_alike(const char *a, const char *b)
{
    AUTO_STRLIST first = {0};
    AUTO_STRLIST second = {0};
    list_words(span_of(a), &first);
    list_words(span_of(b), &second);
    size_t common = 0;
    for (size_t i = 0; i < first.len; i++)
        common += strlist_has(&second, first.items[i]);
    size_t all = first.len + second.len - common;
    return common > 0 && 4 * common >= 3 * all;
}

void finding_next_fingerprint(char fingerprint[static FINGERPRINT_SIZE])
{
    char hex[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(fingerprint), hex);
    memcpy(&fingerprint[FINGERPRINT_LINE_DIGITS], hex,
           FINGERPRINT_SIZE - 1 - FINGERPRINT_LINE_DIGITS);
}
