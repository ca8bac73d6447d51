/* machine.h: the config's keys that say how large a VM is, and what is installed in it. */
#pragma once

#include "app/review/config/config.h"
#include "base/document.h"

MUST_USE bool read_tools(struct config *config, const struct node *value, struct error *err);
MUST_USE bool read_packages(struct config *config, const struct node *value, struct error *err);
MUST_USE bool read_matrix(struct config *config, const struct node *value, struct error *err);
MUST_USE bool read_vm(struct config *config, const struct node *value, struct error *err);
