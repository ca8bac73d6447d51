/* submodules.h: fetches the submodules of both sides, and of those submodules.
 *
 * .gitmodules is a pull request's to write, so the host decides each URL. The gateway must
 * allow it; a fork's code gets only those that base has, until a maintainer approves it; and a
 * token goes only to a URL that the .gitmodules of the base branch's tip names. */
#pragma once

#include "app/review/repo/parts.h"

/* In a guest whose git route is open. Adds what it could not fetch to `parts`. */
MUST_USE bool submodules_fetch(struct guest *guest, struct parts *parts, struct error *err);

MUST_USE bool submodules_populate(struct guest *guest, struct error *err);
