#include "base/crypto.h"

#include <errno.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/text.h"

void crypto_sha256_hex(struct span bytes, char out[static SHA256_HEX_SIZE])
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (SHA256((const unsigned char *)bytes.data, bytes.len, digest) == NULL)
        abort();
    AUTO_BUF hex = BUF_INIT(SHA256_HEX_SIZE);
    text_add_hex(&hex, span_bytes(digest, sizeof digest));
    memcpy(out, buf_str(&hex), hex.len + 1);
}

void crypto_random(void *to, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t n = getrandom((char *)to + done, len - done, 0);
        if (n < 0 && errno != EINTR)
            abort();
        done += (size_t)MAX_OF(n, 0);
    }
}

void crypto_random_id(char *to, size_t size)
{
    crypto_random(to, size);
    for (size_t i = 0; i + 1 < size; i++)
        to[i] = "0123456789abcdef"[to[i] & 0xF];
    to[size - 1] = '\0';
}

void crypto_add_base64(struct buf *out, struct span bytes)
{
    /* A multiple of three bytes at a time, so that only the end is padded. */
    for (struct span part; bytes.len > 0 && span_take(&bytes, MIN_OF(bytes.len, 3 * KIB), &part);) {
        char *to = buf_extend(out, (part.len + 2) / 3 * 4);
        if (to != NULL)
            EVP_EncodeBlock((unsigned char *)to, (const unsigned char *)part.data, (int)part.len);
    }
}
