/* handover.h: has the routes answer a guest's request. They get its socket, so no byte of the
 * answer passes through here. */
#pragma once

#include "app/review/gateway/routes.h"

/* `x` was parsed from `frame`, and learns how it went. Fails with the reason to refuse it. */
MUST_USE bool handover(int link, enum routes_request type, struct exchange *x, struct span frame,
                       struct error *refusal);

/* If the routes cannot be asked, that is an outage and no refusal. Returns true. */
bool handover_failed(struct exchange *x, const struct error *why);
