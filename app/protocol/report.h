/* report.h: all that a review has to say. docs/using/report.md describes its JSON.
 * Its text comes from guests and models: escape it where it is shown. */
#pragma once

#include "app/protocol/activity.h"
#include "app/protocol/check.h"
#include "app/protocol/finding.h"
#include "app/protocol/plan.h"
#include "app/protocol/probe.h"
#include "base/deadline.h"

enum side { SIDE_HEAD, SIDE_BASE };
extern const char *const side_names[];

enum report_status { REPORT_FAILED, REPORT_COMPLETED, REPORT_PARTIAL, REPORT_SKIPPED };

/* Why the config's policy held a review back. */
enum skip_reason { SKIP_NONE, SKIP_DRAFT, SKIP_APPROVAL, SKIP_AUTHOR, SKIP_LABEL, SKIP_BRANCH };
extern const char *const skip_reason_names[];

enum diff_status { DIFF_ADDED, DIFF_MODIFIED, DIFF_DELETED, DIFF_RENAMED };
extern const char *const diff_status_names[];

struct changed_file {
    char *path;
    enum diff_status status;
    char *old_path; /* NULL unless renamed */
    int64_t additions, deletions;
    char *patch_id;
    bool covered; /* agents have read this patch, in this review or an earlier one */
};

struct step_result {
    char *name;
    char *command;
    enum side side;
    int64_t exit_code;
    int64_t duration_ms;
    char *output;
    struct strlist refused;
};

enum new_tests_verdict { NEW_TESTS_NOT_RUN, NEW_TESTS_PASS_ON_BASE, NEW_TESTS_FAIL_ON_BASE };

struct new_tests_result {
    struct strlist files;
    enum new_tests_verdict verdict;
    char *summary;
    char *check;
    struct strlist tests;
    char *output; /* may be NULL */
};

enum drop_reason { DROP_REFUTED, DROP_REJECTED, DROP_DUPLICATE, DROP_WITHDRAWN, DROP_DISMISSED };
extern const char *const drop_reason_names[];

struct dropped_finding {
    char *agent;
    char *path;
    int64_t line;
    char *title;
    enum drop_reason reason;
    char *detail;
};

struct refused_host {
    char *host;
    bool on_base_too;
};

/* Of the `run` command. */
struct command_result {
    char *command;
    int64_t exit_code;
    bool timed_out;
    int64_t duration_ms;
    char *output;
};

/* No check stays in progress for a longer `retry_after_ms` than this. */
#define REPORT_LONGEST_RETRY_MS (15 * MINUTE_MS)

struct report {
    int64_t version;
    enum report_status status;
    bool transient;         /* trying again later may help */
    int64_t retry_after_ms; /* not before then, if an upstream said so */
    char *error;            /* NULL unless it failed */
    enum skip_reason skipped;
    struct strlist notes;
    struct strlist advice; /* those of the notes that are for a maintainer or an operator */

    char *base, *head; /* NULL until the commits are fetched */
    char *base_tip;    /* likewise; `base` is the merge base */
    bool merged;       /* the change was tested as merged into `base_tip` */
    bool has_merged;
    bool warm; /* it started from a base that was kept earlier */
    bool has_warm;
    bool has_comments;
    enum comments comments;
    struct changed_file *files;
    size_t file_count;

    bool has_steps;
    struct step_result *steps;
    size_t step_count;
    struct check_result *checks;
    size_t check_count;
    struct new_tests_result *new_tests; /* may be NULL */
    struct refused_host *refused_egress;
    size_t refused_count;

    struct probe_log *probes;
    size_t probe_count;
    struct line_coverage *coverage; /* may be NULL */
    struct mutant *mutants;
    size_t mutant_count;

    struct finding *findings;
    size_t finding_count;
    struct dropped_finding *dropped;
    size_t dropped_count;
    struct strlist fixed; /* fingerprints */

    char *model; /* NULL if none was asked */
    struct agent_log *agents;
    size_t agent_count;
    struct token_usage usage;

    bool has_activity; /* false if the review's process gave no report of its own */
    int64_t duration_ms;
    struct vm_log *vms;
    size_t vm_count;
    struct command_log *commands;
    size_t command_count;

    char *answer;               /* NULL but for `ask` */
    struct command_result *run; /* NULL but for `run` */
    struct plan *plan;          /* NULL but for `glovebox plan` */
};
extern const struct shape report_shape;

/* An empty one, which counts as failed until its status is set. */
NONNULL_RESULT struct report *report_new(void);
void report_free(struct report *report);
DEFINE_CLEANUP(report)

void report_fail(struct report *report, const char *error);

/* True if it holds a review, whole or partial. Accepts NULL. */
bool report_has_result(const struct report *report);

bool report_is_held_back(const struct report *report);

size_t report_count_checks(const struct report *report, enum verdict verdict);

/* As JSON of at most `limit` bytes, if that can be had by cutting the longest logs
 * and then dropping the list of files. Verdicts and findings stay. */
NONNULL_RESULT json_t *report_encode_within(const struct report *report, size_t limit);
