/* console.h: why a VMM ended, from the last that it and its guest wrote. */
#pragma once

#include "base/span.h"

/* Sets `err` as jail_explain() describes, with one line that is safe to show. Returns false. */
bool console_explain(struct span output, int status, struct error *err);
