/* trust.h: makes the guest's programs use the proxy, and believe it. */
#pragma once

#include <openssl/x509.h>

#include "base/base.h"

/* Writes the trust stores and resolv.conf. Needs root. */
MUST_USE bool trust_install(const X509 *authority, struct error *err);
