/* runner.h: starts a review in a process of its own, and talks to it.
 * One thread at a time. */
#pragma once

#include "app/protocol/message.h"
#include "app/settings/settings.h"

struct runner;

/* The process gets the request and the settings that a review needs, over its
 * channel. It never gets the App's key or the webhook secret. */
MUST_USE bool runner_start(const struct settings *settings, const struct review_request *request,
                           struct runner **out, struct error *err);

/* Ends the review, if it still runs, and all of its VMs. */
void runner_free(struct runner *runner);
DEFINE_CLEANUP(runner)

/* The next message, which message_accept() has passed. The last one is the report, or
 * MESSAGE_WANTS_LAYERS if the request allows that. A
 * process that ends without one is an error that names the cause. After
 * ERR_TIMEOUT it may be called again. */
MUST_USE bool runner_next(struct runner *runner, struct deadline by, struct message *message,
                          struct error *err);

/* Replaces the review's read-only token. */
MUST_USE bool runner_send_token(struct runner *runner, const char *token, struct error *err);
