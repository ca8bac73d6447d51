/* effects.h: what a command does that a review must not. Each takes a command from shell_plain().
 */
#pragma once

#include <stdbool.h>

#define REPAIRS "it repairs files"
#define PUBLISHES "it publishes or deploys"
#define UPLOADS "it uploads a report"
#define NEEDS_NETWORK "it needs the network"
#define NEEDS_BROWSER "it needs a browser"

/* One of the reasons above, if the command runs a program that is known for it; or NULL. */
const char *effect_of(const char *plain);

/* Likewise, for a command that is part of a linter. There any option such as --fix counts. */
const char *effect_of_linter(const char *plain);
