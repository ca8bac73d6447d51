/* candidate.h: an agent's claim, and what became of it. */
#pragma once

#include "app/review/agents/findings/fingerprint.h"
#include "app/review/agents/findings/proof.h"
#include "app/review/agents/text/change.h"

enum candidate_state {
    CANDIDATE_PENDING,
    CANDIDATE_KEPT,
    CANDIDATE_REFUTED,
    CANDIDATE_REJECTED,
    CANDIDATE_DUPLICATE,
    CANDIDATE_WITHDRAWN,
};

struct candidate {
    /* The model's word. */
    char *path;
    uint32_t start_line, line;
    enum severity severity;
    char *title;
    char *body;
    char *reproducer; /* may be NULL */
    char *suggestion; /* may be NULL */
    char *patch;      /* may be NULL, and is if there is a suggestion */

    /* The host's. */
    const char *agent;
    size_t agent_index;
    struct part part; /* that the agent was reading */
    size_t serial;    /* among the review's reports, from 1 */
    char fingerprint[FINGERPRINT_SIZE];
    char code_id[FINGERPRINT_SIZE];
    struct proof proof;
    enum candidate_state state;
    char *detail; /* why it was dropped */
    const struct candidate *duplicate_of;
    bool was_reopened; /* since its original lost its proof */
    bool confirmed;
    char *arguable; /* the sceptic's reservation, if it has one */
    bool fix_works;
    char *why_no_fix; /* if one was withheld */
};

/* From the arguments of report_finding. Both the error and what is added to
 * `remarks` are for the agent to read. */
MUST_USE bool candidate_new(const struct review *review, const json_t *arguments,
                            struct buf *remarks, struct candidate **out, struct error *err);

/* From a finding that an earlier review could not judge. It has no proof yet, and
 * borrows the agent's name. */
NONNULL_RESULT struct candidate *candidate_from_earlier(const struct finding *finding,
                                                        const char *agent);

void candidate_free(struct candidate *candidate);
DEFINE_CLEANUP(candidate)

/* The sceptic's rulings. A severity is never raised. */
void candidate_lower(struct candidate *candidate, enum severity severity);
void candidate_set_arguable(struct candidate *candidate, struct span reason);
void candidate_discard_reproducer(struct candidate *candidate);

bool candidate_has_fix(const struct candidate *candidate);
void candidate_withhold_fix(struct candidate *candidate, const char *why);

/* Adds its place and title, as a line. */
void candidate_add_line(const struct candidate *candidate, struct buf *out);

/* As the tools' arguments give them. The caller frees the title. */
NONNULL_RESULT char *candidate_read_title(const json_t *arguments);
enum severity candidate_read_severity(const json_t *arguments, enum severity fallback);

void candidate_drop(struct candidate *candidate, enum candidate_state state, struct span detail);

/* Drops it as a duplicate. */
void candidate_drop_for(struct candidate *candidate, const struct candidate *original);

/* A candidate that was kept, and one that was not, as the report gives them. The caller owns each.
 */
struct finding candidate_as_finding(const struct candidate *candidate, const struct diff *diff);
struct dropped_finding candidate_as_dropped(const struct candidate *candidate);
