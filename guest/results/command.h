/* command.h: runs the check, and keeps what it prints and writes. */
#pragma once

#include "guest/results/watch.h"

/* Passes the command's output on to stdout and into `output`, until the command itself
 * exits. Returns its status as a shell gives it. */
int command_run(char **argv, struct spool *output, struct folder_watch *watch);
