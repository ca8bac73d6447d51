/* browser.h: showing a browser one page, and waiting for it to come back from GitHub.
 *
 * A browser on this machine reaches a port on loopback. One elsewhere cannot,
 * so its user pastes the address that it ended at into standard input. */
#pragma once

#include "base/buf.h"
#include "base/deadline.h"

struct browser;

/* Listens on 127.0.0.1. Port 0 takes any free one. */
MUST_USE bool browser_new(unsigned port, struct browser **out, struct error *err);
void browser_free(struct browser *browser);
DEFINE_CLEANUP(browser)

/* The page's address holds the state, a random secret, so that another user of
 * this machine can neither read the page nor bring back a code of their own. */
NONNULL_RESULT const char *browser_state(const struct browser *browser);
NONNULL_RESULT const char *browser_page_url(const struct browser *browser);
NONNULL_RESULT const char *browser_return_url(const struct browser *browser);

/* Serves `page` until a code comes back with our state. The caller frees it. */
MUST_USE bool browser_await_code(struct browser *browser, const char *page, struct deadline by,
                                 char **code, struct error *err);

/* Answers the browser that brought the code, if one did. `location` may be NULL. */
void browser_finish(struct browser *browser, const char *text, const char *location);
