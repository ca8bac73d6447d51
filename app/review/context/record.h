/* record.h: what happened in a review, gathered for its report.
 * Any thread may call. All text is copied and repaired, and the totals capped. */
#pragma once

#include "app/protocol/message.h"
#include "sandbox/sandbox.h"

struct record;

/* `send` gets each message that should leave at once, such as progress, one at
 * a time. It does not own the message. */
NONNULL_RESULT struct record *record_new(void (*send)(void *context, const struct message *message),
                                         void *context);
void record_free(struct record *record);
DEFINE_CLEANUP(record)

/* Counts time that has passed before this process began. Call it first. */
void record_waited(struct record *record, int64_t ms);

/* Says that policy lets the review go ahead. */
void record_started(struct record *record);

/* Says that the tokens may be revoked. */
void record_fetched(struct record *record);

/* One short line for whoever is watching. */
PRINTF(2, 3) void record_progress(struct record *record, const char *fmt, ...);

/* Says at once that the change breaks this check. */
void record_broken(struct record *record, const char *check);

/* A plain sentence for the report's `notes`. record_skipped also makes the
 * review `partial`. Repeats are dropped. */
PRINTF(2, 3) void record_note(struct record *record, const char *fmt, ...);
PRINTF(2, 3) void record_skipped(struct record *record, const char *fmt, ...);

/* A note that only a maintainer or an operator can act on. No comment shows it. */
PRINTF(2, 3) void record_advice(struct record *record, const char *fmt, ...);

/* Makes the review `partial`, where a check's summary already says why. */
void record_partial(struct record *record);

/* An upstream has asked not to be tried again before then. */
void record_retry_at(struct record *record, struct deadline at);
struct deadline record_retry_deadline(struct record *record);

/* Tokens spent since the last call. They are passed on at once, so that they
 * count against a budget even if the review never ends. */
void record_spend(struct record *record, int64_t input_tokens, int64_t output_tokens);

void record_vm_started(struct record *record, const char *id, const char *purpose);
void record_vm_ended(struct record *record, const char *id);
void record_command(struct record *record, const char *vm, const char *command,
                    const struct vm_result *result, const struct error *vm_error);

/* Hands the notes, the VMs and the commands to the report, and sets its status and
 * its duration. Call it once, at the end. */
void record_report(struct record *record, struct report *report);
