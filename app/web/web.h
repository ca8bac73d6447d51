/* web.h: the process that faces the network. */
#pragma once

#include <openssl/types.h>

#include "app/protocol/broker.h"
#include "app/settings/settings.h"

struct web;

/* Starts to listen, and then confines the process: see confine(). Without `receives`, it has
 * no /webhook and needs no secret. `worker_fd`, which it takes over, is a worker_link's, or -1.
 * The settings and the broker's links must outlive it. Errors name the setting. */
MUST_USE bool web_open(const struct settings *settings, bool receives, struct broker_links broker,
                       int worker_fd, struct web **out, struct error *err);

/* Answers the requests that have begun, then frees it. */
void web_free(struct web *web);
DEFINE_CLEANUP(web)

/* Serves until SIGTERM. SIGHUP reloads the certificate. It unblocks those two,
 * and SIGINT too if `interruptible`. */
void web_run(struct web *web, bool interruptible);

/* Reads TLS_CERT and TLS_KEY, in a process that is not confined. *out stays NULL if neither is set.
 */
MUST_USE bool web_load_tls(const struct settings *settings, SSL_CTX **out, struct error *err);
