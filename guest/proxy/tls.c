#include "guest/proxy/tls.h"

#include <arpa/inet.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

#include "base/text.h"

/* A template outlives any short validity, and is made before its clock is set. */
#define NOT_BEFORE "700102000000Z"
#define NOT_AFTER "99991231235959Z"

static EVP_PKEY *authority_key;
static EVP_PKEY *server_key;
static X509 *authority;
static SSL_CTX *context;

static bool extend(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX v3;
    X509V3_set_ctx(&v3, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &v3, nid, value);
    bool ok = extension != NULL && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return ok;
}

static bool describe(X509 *certificate, X509 *issuer, const char *name, EVP_PKEY *key)
{
    uint64_t serial = 0;
    return RAND_bytes((unsigned char *)&serial, sizeof serial) == 1 &&
           X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           ASN1_TIME_set_string(X509_getm_notBefore(certificate), NOT_BEFORE) &&
           ASN1_TIME_set_string(X509_getm_notAfter(certificate), NOT_AFTER) &&
           X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                      MBSTRING_ASC, (const unsigned char *)name, -1, -1, 0) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           X509_set_pubkey(certificate, key) &&
           extend(certificate, issuer, NID_subject_key_identifier, "hash");
}

static bool make_authority(void)
{
    authority_key = EVP_EC_gen("P-256");
    authority = X509_new();
    return authority_key != NULL && authority != NULL &&
           describe(authority, authority, "glovebox guest authority", authority_key) &&
           extend(authority, authority, NID_basic_constraints, "critical,CA:TRUE") &&
           extend(authority, authority, NID_key_usage, "critical,keyCertSign") &&
           X509_sign(authority, authority_key, EVP_sha256()) > 0;
}

static bool certify(SSL *tls, const char *host)
{
    struct in6_addr address;
    bool numeric = inet_pton(AF_INET, host, &address) || inet_pton(AF_INET6, host, &address);
    if (!numeric && !text_is_name(span_of(host), ".-_"))
        return false;
    AUTO_FREE char *name = xasprintf("%s:%s", numeric ? "IP" : "DNS", host);
    X509 *leaf = X509_new();
    bool ok = leaf != NULL && describe(leaf, authority, "glovebox gateway", server_key) &&
              extend(leaf, authority, NID_subject_alt_name, name) &&
              extend(leaf, authority, NID_authority_key_identifier, "keyid") &&
              extend(leaf, authority, NID_ext_key_usage, "serverAuth") &&
              X509_sign(leaf, authority_key, EVP_sha256()) > 0 &&
              SSL_use_cert_and_key(tls, leaf, server_key, NULL, 1);
    X509_free(leaf);
    return ok;
}

static int on_hello(SSL *tls, void *fallback)
{
    const char *named = SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name);
    return certify(tls, named != NULL ? named : fallback);
}

bool tls_init(struct error *err)
{
    /* The image's configuration is for the image's own OpenSSL. */
    if (!OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL) || !make_authority() ||
        (server_key = EVP_EC_gen("P-256")) == NULL ||
        (context = SSL_CTX_new(TLS_server_method())) == NULL)
        return error_set(err, ERR_SYSTEM, "cannot make a certificate authority");
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    return true;
}

const X509 *tls_authority(void)
{
    return authority;
}

SSL *tls_accept(int fd, const char *host)
{
    /* Every child of a snapshot wakes with the same generator; the kernel's is fresh. */
    SSL *tls = RAND_poll() == 1 ? SSL_new(context) : NULL;
    if (tls == NULL)
        return NULL;
    AUTO_FREE char *fallback = xstrdup(host);
    SSL_set_cert_cb(tls, on_hello, fallback);
    if (!SSL_set_fd(tls, fd) || SSL_accept(tls) != 1) {
        SSL_free(tls);
        return NULL;
    }
    SSL_set_cert_cb(tls, NULL, NULL);
    return tls;
}
