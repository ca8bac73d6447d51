/* tls.h: the receiver's certificate and TLS settings. */
#pragma once

#include <openssl/ssl.h>

#include "base/span.h"

#define AUTO_TLS __attribute__((cleanup(tls_cleanup))) SSL_CTX *
static inline void tls_cleanup(SSL_CTX **tls)
{
    SSL_CTX_free(*tls);
}

/* A server's context with this chain. It still needs its key. `name` is only for errors. */
MUST_USE bool tls_open(const char *name, struct span pem, SSL_CTX **out, struct error *err);
MUST_USE bool tls_add_key(SSL_CTX *tls, const char *name, struct span pem, struct error *err);

/* When the certificate stops being valid, in Unix seconds. */
int64_t tls_expiry(const SSL_CTX *tls);
