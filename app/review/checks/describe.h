/* describe.h: the evidence as text for a model. */
#pragma once

#include "app/protocol/report.h"

/* `report` holds what evidence_report() adds, and `gaps` what the review did
 * without. Verdicts come first and output last, cut to fit out's ceiling. */
void describe_evidence(const struct report *report, const struct strlist *gaps, struct buf *out);

/* False if all that it would say is that the checks pass. */
bool describe_is_remarkable(const struct report *report);
