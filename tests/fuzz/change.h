/* change.h: a review that has only a config with no keys, and a diff of two new lines in a.c. */
#pragma once

#include <stdlib.h>

#include "app/review/config/config.h"
#include "app/review/context/review.h"
#include "app/review/repo/diff.h"

static inline const struct review *fuzz_review(void)
{
    static const char text[] = ":100644 100644 a b M\0a.c\0\0diff --git a/a.c b/a.c\n"
                               "@@ -0,0 +1,2 @@\n+a\n+b\n";
    static struct config config = {.probes[PROBE_COVERAGE] = true};
    static struct review review = {.config = &config};
    struct diff *diff = NULL;
    struct error err = {0};
    if (review.diff == NULL && !diff_parse(span_bytes(text, sizeof text - 1), false, &diff, &err))
        abort();
    if (diff != NULL)
        review.diff = diff;
    return &review;
}
