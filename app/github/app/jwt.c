#include "app/github/app/jwt.h"

#include <inttypes.h>
#include <jwt.h>
#include <openssl/err.h>
#include <string.h>

#include "base/deadline.h"
#include "base/span.h"

/* GitHub refuses a token from its future, or one that lasts past ten minutes. */
#define BACKDATE_S 60
#define LIFETIME_S 540

bool github_jwt_sign(int64_t app_id, const char *key_pem, int64_t now_unix_ms, char **out,
                     struct error *err)
{
    /* OpenSSL would ask the terminal for its passphrase. */
    if (span_contains(span_of(key_pem), "ENCRYPTED"))
        return error_set(err, ERR_INVALID, "the key has a passphrase");

    AUTO_FREE char *issuer = xasprintf("%" PRId64, app_id);
    long now = now_unix_ms / SECOND_MS;
    jwt_t *jwt = NULL;
    char *token = NULL;
    if (jwt_new(&jwt) == 0 && jwt_add_grant(jwt, "iss", issuer) == 0 &&
        jwt_add_grant_int(jwt, "iat", now - BACKDATE_S) == 0 &&
        jwt_add_grant_int(jwt, "exp", now + LIFETIME_S) == 0 &&
        jwt_set_alg(jwt, JWT_ALG_RS256, (const unsigned char *)key_pem, (int)strlen(key_pem)) == 0)
        token = jwt_encode_str(jwt);
    jwt_free(jwt);
    ERR_clear_error();
    if (token == NULL)
        return error_set(err, ERR_INVALID, "not an RSA private key in PEM form");
    *out = token;
    return true;
}
