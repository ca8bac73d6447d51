/* signer.h: the only process of the service that holds the App's key. All that it does is
 * make the App's JWTs for the worker, which chooses nothing of them but the time. */
#pragma once

#include "app/confine/confine.h"
#include "app/settings/settings.h"

extern const struct confine_filter signer_filter;

/* Call it before the key is read, so that the parent which confine() leaves has no copy. */
MUST_USE bool signer_confine(struct error *err);

/* Answers until the worker closes the link, or sends what is no request, which is the error. */
MUST_USE bool signer_serve(const struct settings *settings, int fd, struct error *err);
