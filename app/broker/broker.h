/* broker.h: the process that stores deliveries and reads the certificate for the confined
 * web process. It assumes that a stranger has taken that one over. */
#pragma once

#include "app/protocol/broker.h"
#include "app/settings/settings.h"

/* Answers until the web process closes its links, or makes a request that it may not, which is
 * the error. Without `stores`, it opens no inbox. */
MUST_USE bool broker_serve(const struct settings *settings, struct broker_links links, bool stores,
                           struct error *err);
