/* transcript.h: one entry of the report's `agents`.
 * An agent has a conversation for each part of a change, and the sceptic one
 * for each finding. They share an entry, so any thread may call. */
#pragma once

#include "app/protocol/report.h"
#include "llm/llm.h"

struct transcript;

/* It counts as skipped until a conversation ends. */
NONNULL_RESULT struct transcript *transcript_new(const char *name);
void transcript_free(struct transcript *transcript);
DEFINE_CLEANUP(transcript)

/* Long text is cut, and so is a long list of steps. */
void transcript_add_step(struct transcript *transcript, const char *tool, const json_t *arguments,
                         struct span result);
void transcript_add_usage(struct transcript *transcript, const struct llm_usage *usage);

/* What an agent passed to `finish`, and what it wrote in place of calling a tool. */
void transcript_add_summary(struct transcript *transcript, struct span summary);
void transcript_add_words(struct transcript *transcript, struct span words);

/* `failure` is NULL for a conversation that ended well. */
void transcript_end(struct transcript *transcript, const struct error *failure);

/* Whether any conversation has. */
bool transcript_has_ended(struct transcript *transcript);

void transcript_report(struct transcript *transcript, struct report *report);
