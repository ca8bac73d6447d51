/* headline.h: a report in one line. */
#pragma once

#include "app/protocol/report.h"

struct headline {
    char title[256]; /* our own words and numbers, safe in Markdown */
    /* False for a clean change, which gets a check and no comment. */
    bool worth_a_comment;
    bool breaks_a_check;
};

struct headline headline_of(const struct report *report);
