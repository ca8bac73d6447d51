/* finding.h: one fault, as a report gives it. docs/using/report.md describes the fields. */
#pragma once

#include "app/protocol/codec.h"

#define FINGERPRINT_SIZE 17

/* A fingerprint's first digits name a line. The rest tell apart the findings on it. */
#define FINGERPRINT_LINE_DIGITS 10

/* The `agent` of a finding that the host made by itself. */
#define FINDING_BY_HOST "evidence"

enum severity { SEVERITY_LOW, SEVERITY_MEDIUM, SEVERITY_HIGH };
extern const char *const severity_names[];

/* From the weakest to the strongest. */
enum proof_level { PROOF_UNPROVEN, PROOF_REPRODUCED, PROOF_REGRESSION };
extern const char *const proof_names[];

/* The config's `comments`: which findings go inline. */
enum comments { COMMENTS_IMPORTANT, COMMENTS_PROVEN, COMMENTS_ALL, COMMENTS_NONE };
extern const char *const comments_names[];

struct script_run {
    int64_t exit_code;
    bool timed_out;
    char *output;
};
extern const struct shape script_run_shape;
void script_run_free(struct script_run *run);

struct finding {
    char *agent;
    char *path;         /* NULL only in one by the host */
    int64_t line;       /* 0 for none */
    int64_t start_line; /* 0 unless it spans several lines */
    bool in_diff;
    enum severity severity;
    char *title;
    char *body;
    enum proof_level proof;
    bool confirmed;

    /* NULL unless the sceptic let it stand with a reservation, which this gives. */
    char *arguable;

    /* What `proof` becomes once the sceptic has confirmed the finding, or once the
     * host has been able to repeat the runs of an earlier review. */
    enum proof_level pending_proof;

    /* Each of these six may be NULL. */
    char *reproducer;
    struct script_run *reproducer_head;
    struct script_run *reproducer_base;
    char *suggestion;
    char *patch; /* a fix for several places, in place of a suggestion */
    char *suggestion_withheld;

    bool has_fix_verified;
    bool fix_verified;
    char *fingerprint;
    char *code_id; /* changes with the lines around it; may be NULL */
    bool repeated;
    bool never_posted; /* it is repeated, but no earlier review drew attention to it */
};
extern const struct shape finding_shape;

/* AUTO_FINDING finding = {0}; */
#define AUTO_FINDING __attribute__((cleanup(finding_release))) struct finding
void finding_release(struct finding *finding);

/* Hands its contents on, and leaves it empty. */
struct finding finding_take(struct finding *finding);

bool finding_is_by_host(const struct finding *finding);
bool finding_is_proven(const struct finding *finding);

/* The host saw it happen, with no model and no reproducer. */
bool finding_is_observed(const struct finding *finding);

/* The grade that the host's runs gave it, whether or not that is still pending. */
enum proof_level finding_grade(const struct finding *finding);

/* A high regression by the host's runs, whose proof is pending. */
bool finding_awaits_judgement(const struct finding *finding);

/* Proven, or high and confirmed, and not arguable. The rest are folded away. */
bool finding_is_important(const struct finding *finding);

/* Whether that setting wants attention drawn to it. */
bool finding_is_wanted(const struct finding *finding, enum comments comments);

/* True if two titles have most of their words in common. */
bool finding_titles_alike(const char *a, const char *b);

/* Derives the fingerprint of one more finding on the same line. */
void finding_next_fingerprint(char fingerprint[static FINGERPRINT_SIZE]);
