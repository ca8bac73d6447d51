#include "webhooks/signature.h"

#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

static bool parse_header(struct span header, unsigned char out[static SHA256_DIGEST_LENGTH])
{
    if (!span_skip(&header, "sha256=") || header.len != 2 * SHA256_DIGEST_LENGTH)
        return false;
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++) {
        int high = OPENSSL_hexchar2int((unsigned char)header.data[2 * i]);
        int low = OPENSSL_hexchar2int((unsigned char)header.data[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        out[i] = (unsigned char)(high * 16 + low);
    }
    return true;
}

bool signature_matches(struct span header, struct span secret, struct span body)
{
    unsigned char claimed[SHA256_DIGEST_LENGTH];
    unsigned char actual[SHA256_DIGEST_LENGTH];
    return secret.len > 0 && secret.len <= INT_MAX && parse_header(header, claimed) &&
           HMAC(EVP_sha256(), secret.data, (int)secret.len, (const unsigned char *)body.data,
                body.len, actual, NULL) != NULL &&
           CRYPTO_memcmp(claimed, actual, sizeof actual) == 0;
}
