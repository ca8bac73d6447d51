/* watch.h: the supervisor once the roles are ready. It is a new program, with no secret. */
#pragma once

#include "app/settings/settings.h"

/* After ROLE_COMMAND. Three arguments follow for each child: its role, its pidfd, and its
 * channel or 0. They come in the order in which they are to stop. */
#define WATCH_ROLE "supervisor"

/* Lets the children go. If one ends, so do the others. Returns the exit status. */
int watch_main(const struct settings *settings, char **arguments, size_t count);
