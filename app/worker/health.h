/* health.h: a thread that tells the web process how the worker is. */
#pragma once

#include "app/settings/settings.h"

struct health_reporter;

/* Answers on `fd`, which it takes over, as app/protocol/health.h says. */
MUST_USE bool health_reporter_start(const struct settings *settings, int fd,
                                    struct health_reporter **out, struct error *err);
void health_reporter_free(struct health_reporter *reporter);
DEFINE_CLEANUP(health_reporter)
