/* echo.h: a check's output as people should see it. Events of `go test -json` become
 * what `go test` prints, which leaves out the output of tests that pass. All else goes
 * through at once and unchanged. */
#pragma once

#include "base/buf.h"
#include "base/deadline.h"
#include "guest/results/list/table.h"

struct echo {
    struct buf shown; /* for the caller to write out and empty */
    struct buf line;  /* the start of what may be an event */
    bool in_other_line;
    struct buf name;
    struct table by_name;
    struct echo_test **tests; /* that started since the last flush */
    size_t count;
    size_t held;
    struct deadline due; /* when to flush, unless a test ends first */
};

void echo_init(struct echo *echo);
void echo_release(struct echo *echo);

/* Takes at most ECHO_MAX_ADD bytes. */
#define ECHO_MAX_ADD (64 * KIB)
void echo_add(struct echo *echo, struct span bytes);

/* Shows the output of tests that are still running. One of them may hang. */
void echo_flush(struct echo *echo);

/* Shows all that is held. */
void echo_finish(struct echo *echo);
