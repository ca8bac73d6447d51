/* commands.h: the config's keys that hold commands. */
#pragma once

#include "app/review/config/config.h"
#include "base/document.h"

/* A list of commands becomes one script that stops at the first failure. Replaces *out. */
MUST_USE bool read_command(const char *key, const struct node *value, char **out,
                           struct error *err);

MUST_USE bool read_checks(struct config *config, const struct node *value, struct error *err);
void clear_checks(struct config *config);
