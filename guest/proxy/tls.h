/* tls.h: ends TLS for any name, with an authority that only this guest trusts.
 * Its key protects nothing: both ends of each connection are inside the guest. */
#pragma once

#include <openssl/ssl.h>

#include "base/base.h"

/* Makes the authority. Call it once, before any thread starts. */
MUST_USE bool tls_init(struct error *err);

const X509 *tls_authority(void);

/* The server's side of a handshake, or NULL. `host` stands in for a missing SNI. */
SSL *tls_accept(int fd, const char *host);
