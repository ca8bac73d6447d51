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
    CANDIDATE_DUPLICATE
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

    /* The host's. */
    const char *agent;
    size_t agent_index;
    struct part part; /* that the agent was reading */
    char fingerprint[FINGERPRINT_SIZE];
    struct proof proof;
    enum candidate_state state;
    char *detail; /* why it was dropped */
    const struct candidate *duplicate_of;
    bool confirmed;
    char *why_no_suggestion; /* if one was tried, and withheld */
    bool fix_verified;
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

void candidate_drop(struct candidate *candidate, enum candidate_state state, struct span detail);

/* A candidate that was kept, and one that was not, as the report gives them. The caller owns each.
 */
struct finding candidate_as_finding(const struct candidate *candidate, const struct diff *diff);
struct dropped_finding candidate_as_dropped(const struct candidate *candidate);
