/* download_hosts.h: where a registry keeps its files, by its own metadata.
 * The host picks the document and fetches it, so neither a guest nor the
 * publisher of a package has a say. */
#pragma once

#include "app/review/gateway/allowlist.h"
#include "app/review/gateway/upstream.h"

/* True if the target looks like a file of an ecosystem whose files live apart
 * from its index. */
bool download_hosts_guess(const char *target, enum ecosystem *out);

/* Asks that ecosystem's upstream, and allows what it names. `x` is the request
 * that is waiting. It fails only if asking again might help. */
MUST_USE bool download_hosts_learn(struct allowlist *allowlist, enum ecosystem ecosystem,
                                   struct upstream *upstream, struct exchange *x,
                                   struct error *err);

/* The prefix that a document fetched from `url` names, for the caller to free; or NULL. */
char *download_hosts_parse(enum ecosystem ecosystem, const char *url, const struct buf *document);
