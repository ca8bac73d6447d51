/* dns.h: the guest's name server. A name leads to the proxy or to nothing. */
#pragma once

#include "base/buf.h"

#define DNS_MESSAGE_MAX 512

/* Adds the reply to a query, after asking `resolves` about its name. False if
 * the query deserves none. */
MUST_USE bool dns_reply(struct span query, bool (*resolves)(struct span name), struct buf *reply);
