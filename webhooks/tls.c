#include "webhooks/tls.h"

#include <openssl/err.h>
#include <time.h>
#include <unistd.h>

/* Without this, OpenSSL would ask for the passphrase on the terminal. */
static int no_passphrase(char *to, int size, int writing, void *context)
{
    (void)to;
    (void)size;
    (void)writing;
    (void)context;
    return -1;
}

static bool fail(const char *path, const char *expected, struct error *err)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    if (access(path, R_OK) < 0)
        return error_errno(err, "cannot read %s", path);
    return error_set(err, ERR_INVALID, "%s is not %s (%s)", path, expected,
                     reason == NULL ? "no reason given" : reason);
}

bool tls_open(const char *chain_path, SSL_CTX **out, struct error *err)
{
    ERR_clear_error();
    AUTO_TLS tls = SSL_CTX_new(TLS_server_method());
    if (tls == NULL || !SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) ||
        !SSL_CTX_set_cipher_list(tls, "ECDHE+AESGCM:ECDHE+CHACHA20"))
        return error_set(err, ERR_SYSTEM, "cannot set up TLS");

    /* Strangers connect, so keep nothing for them between or during connections. */
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls, 0);
    SSL_CTX_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_default_passwd_cb(tls, no_passphrase);
    if (SSL_CTX_use_certificate_chain_file(tls, chain_path) != 1)
        return fail(chain_path, "a certificate in PEM form", err);
    *out = TAKE(tls);
    return true;
}

bool tls_add_key(SSL_CTX *tls, const char *key_path, struct error *err)
{
    if (SSL_CTX_use_PrivateKey_file(tls, key_path, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(tls) != 1)
        return fail(key_path, "the certificate's key, in PEM form without a passphrase", err);
    return true;
}

int64_t tls_expiry(const SSL_CTX *tls)
{
    struct tm expiry = {0};
    ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(tls)), &expiry);
    return timegm(&expiry);
}
