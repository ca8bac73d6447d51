/* main.h: the process that runs one review. The worker, or `glovebox review`, starts it
 * with a channel on CHANNEL_FD, and it lives only as long as that channel. */
#pragma once

/* Returns the exit status. */
int review_main(void);
