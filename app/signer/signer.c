#include "app/signer/signer.h"

#include <openssl/crypto.h>

#include "app/github/app/signing.h"
#include "app/protocol/link.h"

/* The worker may correct for a wrong clock, even for a wrong time zone. But JWTs for any time
 * to come would be as good as the key. */
#define MOST_AHEAD_MS (24 * HOUR_MS)

const struct confine_filter signer_filter = {0};

bool signer_confine(struct error *err)
{
    /* The host's policy for cryptography is in files. */
    if (OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, NULL) != 1)
        return error_set(err, ERR_SYSTEM, "cannot set up OpenSSL");
    return confine(&signer_filter, err) || error_wrap(err, "the signer cannot be confined");
}

static bool sign(const struct settings *settings, uint64_t unix_ms, char **jwt, struct error *err)
{
    if (unix_ms > (uint64_t)(clock_unix_ms() + MOST_AHEAD_MS))
        return error_set(err, ERR_UNAVAILABLE,
                         "this host's clock is more than a day behind GitHub's");
    return github_sign_as_app(settings, (int64_t)unix_ms, jwt, err);
}

static bool answer_next(const struct settings *settings, int fd, struct error *err)
{
    uint32_t type = 0;
    uint64_t unix_ms = 0;
    AUTO_BUF body = BUF_INIT(sizeof unix_ms);
    if (!frame_read(fd, DEADLINE_NEVER, &type, &body, err))
        return false;
    struct span rest = buf_span(&body);
    if (type != SIGNING_REQUEST || !span_take_be64(&rest, &unix_ms))
        return error_set(err, ERR_PROTOCOL, "that is no request to sign");

    AUTO_SECRET jwt = NULL;
    struct error failure = {0};
    bool done = sign(settings, unix_ms, &jwt, &failure);
    return link_answer(fd, span_of(jwt), done ? NULL : &failure, err);
}

bool signer_serve(const struct settings *settings, int fd, struct error *err)
{
    while (answer_next(settings, fd, err))
        continue;
    return err->kind == ERR_CLOSED || error_wrap(err, "the worker broke the rules");
}
