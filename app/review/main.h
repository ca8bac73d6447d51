/* main.h: the two processes of one review. The worker, or `glovebox review`, starts the monitor
 * with a channel on CHANNEL_FD, and that starts the confined one which does the work. They live
 * only as long as the channel. */
#pragma once

#include "app/protocol/report.h"
#include "app/review/context/review.h"

/* Returns the exit status, in each of them. */
int review_main(void);

/* The same with something else in the place of stages_run(), to test the confinement. */
typedef bool review_work(struct review *review, struct report *report, struct error *err);
int review_main_with(review_work *work);
