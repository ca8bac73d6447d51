/* conclusion.h: what a report comes to. Only fields that the host sets count, so nothing
 * that a model or a guest writes can change it. docs/using/pull-requests.md has the table. */
#pragma once

#include "app/protocol/report.h"

/* Of several, the last in this order decides. */
enum conclusion {
    CONCLUSION_SUCCESS,
    CONCLUSION_NEUTRAL,
    CONCLUSION_ACTION_REQUIRED,
    CONCLUSION_FAILURE,
};

enum conclusion conclusion_of_check(enum verdict verdict, enum cause cause);

/* For any report but one that is held back. */
enum conclusion conclusion_of_report(const struct report *report);

/* The same in a merge queue, where only the checks count, and only evidence passes. */
enum conclusion conclusion_in_queue(const struct report *report);

/* True if a check lacks its result because the host or an upstream failed,
 * and no other is broken. */
bool conclusion_awaits_evidence(const struct report *report);

/* True if a high regression was reproduced, and awaits its verdict or a repeat of its proof. */
bool conclusion_awaits_judgement(const struct report *report);
