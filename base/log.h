/* log.h: one line of key=value pairs on standard error for each event.
 * Any thread may call. Values are quoted, so no text can forge a line. */
#pragma once

#include "base/base.h"

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARN, LOG_LEVEL_ERROR };

/* Call before any thread starts. `role` must outlive the process. Without this
 * call only warnings and errors are shown, as plain "glovebox: ..." lines. */
void log_init(const char *role, enum log_level least);

/* The ids that this thread's lines carry from now on. NULL clears one. */
void log_set_ids(const char *delivery, const char *run);

/* The ids for lines that have none of their own, in a process that serves one run.
 * Call before any thread starts. */
void log_set_process_ids(const char *delivery, const char *run);

/* Has a secret replaced wherever it turns up in a line. A backstop, not a
 * licence: only the first 32 and the 64 most recent are remembered. */
void log_hide(const char *secret);

PRINTF(2, 3) void log_at(enum log_level level, const char *fmt, ...);

#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_at(LOG_LEVEL_WARN, __VA_ARGS__)
#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
