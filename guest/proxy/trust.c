/* The stores are written directly: update-ca-certificates and keytool would add
 * minutes to the boot of an emulated guest, and an image need not have them. */
#include "guest/proxy/trust.h"

#include <fcntl.h>
#include <openssl/pem.h>

#include "base/fs.h"
#include "sandbox/wire/egress.h"

#define JKS_MAGIC 0xfeedfeed
#define JKS_VERSION 2
#define JKS_TRUSTED_CERTIFICATE 2

/* The host answers every query, so a second try would learn nothing. */
#define RESOLV_CONF "nameserver " EGRESS_ADDRESS "\noptions timeout:30 attempts:1\n"

static bool append_to_bundles(struct span pem, struct error *err)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt"};
    for (size_t i = 0; i < ARRAY_LEN(bundles); i++) {
        AUTO_FD fd = open(bundles[i], O_WRONLY | O_APPEND | O_CLOEXEC);
        if (fd >= 0 && !io_write_all(fd, pem, DEADLINE_NEVER, err))
            return error_wrap(err, "%s", bundles[i]);
    }
    return true;
}

static bool install_pem(const X509 *authority, struct error *err)
{
    BIO *memory = BIO_new(BIO_s_mem());
    if (memory == NULL || !PEM_write_bio_X509(memory, authority)) {
        BIO_free(memory);
        return error_set(err, ERR_SYSTEM, "cannot encode the authority");
    }
    char *text = NULL;
    size_t len = (size_t)BIO_get_mem_data(memory, &text);
    struct span pem = span_bytes(text, len);
    bool ok = fs_write(EGRESS_CA_PEM, pem, 0644, err) && append_to_bundles(pem, err);
    BIO_free(memory);
    return ok;
}

static void add_java_string(struct buf *out, const char *s)
{
    buf_add_byte(out, 0);
    buf_add_byte(out, (char)span_of(s).len);
    buf_add_str(out, s);
}

/* Java reads a store's closing digest only when it is given a password, and
 * a trust store needs none. So the digest is left as zeros. */
static bool install_jks(const X509 *authority, struct error *err)
{
    static const char digest[SHA_DIGEST_LENGTH];
    unsigned char *der = NULL;
    int len = i2d_X509(authority, &der);
    if (len < 0)
        return error_set(err, ERR_SYSTEM, "cannot encode the authority");

    AUTO_BUF store = BUF_INIT(16 * KIB);
    buf_add_be32(&store, JKS_MAGIC);
    buf_add_be32(&store, JKS_VERSION);
    buf_add_be32(&store, 1); /* entries */
    buf_add_be32(&store, JKS_TRUSTED_CERTIFICATE);
    add_java_string(&store, "glovebox");
    buf_add_be64(&store, 0); /* when it was added */
    add_java_string(&store, "X.509");
    buf_add_be32(&store, (uint32_t)len);
    buf_add(&store, span_bytes(der, (size_t)len));
    buf_add(&store, span_bytes(digest, sizeof digest));
    OPENSSL_free(der);
    return buf_check(&store, "the key store", err) &&
           fs_write(EGRESS_CA_JKS, buf_span(&store), 0644, err);
}

bool trust_install(const X509 *authority, struct error *err)
{
    return fs_make_dirs(EGRESS_TRUST_DIR, 0755, err) && install_pem(authority, err) &&
           install_jks(authority, err) &&
           fs_write("/etc/resolv.conf", span_of(RESOLV_CONF), 0644, err);
}
