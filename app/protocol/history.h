/* history.h: the findings of one pull request, from review to review.
 *
 *   pending ---> confirmed ---> posted ---> dismissed
 *
 * A finding may skip a state. It goes back only from dismissed, when its code changes. One
 * that is fixed, refuted or rejected leaves the history, so that it is news if it comes again.
 *
 * The worker stores the history, and hands it to the next review as its request's
 * `earlier`. That review runs the reproducers again, and matches what its agents
 * find against it. The worker publishes the report, and then moves the history on.
 * Every rule for those steps is here. The functions are pure, and accept a NULL
 * history, which is that of a pull request with no review yet. */
#pragma once

#include "app/protocol/report.h"

enum finding_state {
    FINDING_PENDING,   /* the sceptic has not judged it */
    FINDING_CONFIRMED, /* it holds, and the summary lists it */
    FINDING_POSTED,    /* attention has been drawn to it; `comments: all` does that unjudged */
    FINDING_DISMISSED, /* by a maintainer. Reviews still follow it, and the worker hides it */
};

struct history_entry {
    struct finding finding; /* as its latest report gave it */
    bool has_state;         /* false as release 0.1.0 stored it */
    enum finding_state state;
    char *dismissal; /* the maintainer's reason, if it is dismissed with one */
};

struct history {
    char *head; /* of the last review; may be NULL */

    /* For each path in that review's diff, the id of its patch if agents have read
     * it, and otherwise null. May be NULL. */
    json_t *covered;

    /* Release 0.1.0 stored this in its place, also for files that no agent had read. Unused. */
    json_t *file_ids;

    struct history_entry *findings; /* oldest first */
    size_t count;
};
extern const struct shape history_shape;

void history_free(struct history *history);
DEFINE_CLEANUP(history)

/* Has the next review read the whole change again. The findings stay. */
void history_forget_coverage(struct history *history);

/* In a review. */

/* Whether a review must find out what has become of it. One by the host need not
 * be followed, since each review finds those afresh. */
bool history_follows(const struct history_entry *entry);

/* Whether to run its reproducer again: it showed the fault last time, or never ran. */
bool history_reruns(const struct history_entry *entry);

/* What one run of a reproducer says. */
enum script_result { SCRIPT_UNCLEAR, SCRIPT_PASSES, SCRIPT_SHOWS_FAULT, SCRIPT_LACKS_CODE };

/* What a review saw of an earlier finding at its own head. */
struct sighting {
    enum script_result result;  /* on head; SCRIPT_UNCLEAR if no reproducer was run */
    enum proof_level grade;     /* of all the runs, if that shows the fault */
    bool ungraded;              /* runs that a grade needs could not be made */
    struct script_run *runs[2]; /* by side; owned, and NULL unless they show the fault */
    bool line_is_gone;
    int64_t line; /* where it is now, or 0 if that is not known */
    bool in_diff;
    char code_id[FINGERPRINT_SIZE]; /* empty if the line is not known */
};

/* Lists the entry in the report as fixed, as refuted, as a finding that still stands,
 * or not at all if its code is gone. Takes over the sighting's `runs`. Returns the
 * finding that stands, which is valid until the report's findings change, or NULL. */
const struct finding *history_report_sighting(const struct history_entry *entry,
                                              struct sighting *sighting, struct report *report);

/* The sceptic's verdict on a finding that stands. `judged` is that finding as the sceptic
 * left it, perhaps milder or without its reproducer. A rejection takes over `dropped`. */
void history_report_confirmed(const struct finding *judged, struct report *report);
void history_report_rejected(const char *fingerprint, struct dropped_finding dropped,
                             struct report *report);

/* Takes over the agents' findings, and lists them in the report. One that repeats
 * an earlier one gets its fingerprint, and the others get distinct ones. */
void history_report_found(const struct history *history, struct finding *found, size_t count,
                          struct report *report);

/* Takes over a finding by the host, and lists it in the report. */
void history_report_observed(const struct history *history, struct finding *observed,
                             struct report *report);

/* In the worker. */

/* `reason` may be empty. */
void history_dismiss(struct history_entry *entry, struct span reason);

/* Moves each finding that is dismissed, and whose code has not changed since, to `dropped`.
 * Call it before the report is published. */
void history_drop_dismissed(const struct history *history, struct report *report);

/* Whether publishing the report should draw attention to this finding of it. */
bool history_is_news(const struct report *report, const struct finding *finding);

/* The history once `report`, a review of `head`, has been published. */
NONNULL_RESULT struct history *history_after(const struct history *history,
                                             const struct report *report, const char *head);
