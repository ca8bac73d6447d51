/* candidate.h: an agent's claim, and what became of it. */
#pragma once

#include "app/review/agents/findings/fingerprint.h"
#include "app/review/agents/findings/proof.h"
#include "app/review/agents/text/change.h"

enum severity { SEVERITY_LOW, SEVERITY_MEDIUM, SEVERITY_HIGH };

enum fate { FATE_PENDING, FATE_KEPT, FATE_REFUTED, FATE_REJECTED, FATE_DUPLICATE };

struct finding {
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
    enum fate fate;
    char *detail; /* why it was dropped */
    const struct finding *duplicate_of;
    bool confirmed;
    char *why_no_suggestion; /* if one was tried, and withheld */
    bool fix_verified;
    bool repeated;
};

/* From the arguments of report_finding. Both the error and what is added to
 * `remarks` are for the agent to read. */
MUST_USE bool finding_new(const struct review *review, const json_t *arguments, struct buf *remarks,
                          struct finding **out, struct error *err);
void finding_free(struct finding *finding);
DEFINE_CLEANUP(finding)

void finding_drop(struct finding *finding, enum fate fate, struct span detail);

const char *finding_severity_name(const struct finding *finding);

/* Appends it to the report's `findings` or `dropped`. */
void finding_report(const struct finding *finding, const struct diff *diff, json_t *report);
