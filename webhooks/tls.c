#include "webhooks/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <time.h>

/* Without this, OpenSSL would ask for the passphrase on the terminal. */
static int no_passphrase(char *to, int size, int writing, void *context)
{
    (void)to;
    (void)size;
    (void)writing;
    (void)context;
    return -1;
}

static bool fail(const char *name, const char *expected, struct error *err)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return error_set(err, ERR_INVALID, "%s is not %s (%s)", name, expected,
                     reason == NULL ? "no reason given" : reason);
}

static void bio_cleanup(BIO **bio)
{
    BIO_free(*bio);
}
#define AUTO_BIO __attribute__((cleanup(bio_cleanup))) BIO *

static BIO *open_text(struct span text)
{
    return BIO_new_mem_buf(text.len > 0 ? text.data : "", (int)text.len);
}

static bool use_chain(SSL_CTX *tls, struct span pem)
{
    AUTO_BIO text = open_text(pem);
    X509 *own = PEM_read_bio_X509_AUX(text, NULL, no_passphrase, NULL);
    bool used = own != NULL && SSL_CTX_use_certificate(tls, own) == 1;
    X509_free(own);
    for (X509 *issuer;
         used && (issuer = PEM_read_bio_X509(text, NULL, no_passphrase, NULL)) != NULL;) {
        used = SSL_CTX_add1_chain_cert(tls, issuer) == 1;
        X509_free(issuer);
    }
    /* That is how the end shows. Any other error is a damaged certificate. */
    if (!used || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return false;
    ERR_clear_error();
    return true;
}

bool tls_open(const char *name, struct span pem, SSL_CTX **out, struct error *err)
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
    if (!use_chain(tls, pem))
        return fail(name, "a certificate in PEM form", err);
    *out = TAKE(tls);
    return true;
}

bool tls_add_key(SSL_CTX *tls, const char *name, struct span pem, struct error *err)
{
    AUTO_BIO text = open_text(pem);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, no_passphrase, NULL);
    bool used =
        key != NULL && SSL_CTX_use_PrivateKey(tls, key) == 1 && SSL_CTX_check_private_key(tls) == 1;
    EVP_PKEY_free(key);
    return used || fail(name, "the certificate's key, in PEM form without a passphrase", err);
}

int64_t tls_expiry(const SSL_CTX *tls)
{
    struct tm expiry = {0};
    ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(tls)), &expiry);
    return timegm(&expiry);
}
