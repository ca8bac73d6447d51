/* reply.h: answers to commands, and to findings that are fixed. The caller frees each. */
#pragma once

#include "app/protocol/report.h"

/* The `answer` or `run` of a report, or why there is none. */
NONNULL_RESULT char *render_report_reply(const struct report *report);

/* `unknown` is the word that was not understood, or NULL. */
NONNULL_RESULT char *render_help(const char *unknown);

NONNULL_RESULT char *render_text_reply(const char *text);
NONNULL_RESULT char *render_fixed_reply(const char *commit);
