#include "app/github/app/signing.h"

#include "app/github/app/jwt.h"
#include "app/protocol/link.h"
#include "base/thread.h"

#define JWT_MAX_BYTES (16 * KIB)

static int signer_fd = -1;
static pthread_mutex_t signer_lock = PTHREAD_MUTEX_INITIALIZER;

void github_use_signer(int fd)
{
    signer_fd = fd;
}

static bool ask_signer(int64_t now_unix_ms, char **out, struct error *err)
{
    AUTO_BUF time = BUF_INIT(sizeof now_unix_ms);
    AUTO_BUF jwt = BUF_INIT(JWT_MAX_BYTES);
    buf_add_be64(&time, (uint64_t)now_unix_ms);
    LOCKED(&signer_lock);
    if (!link_ask(signer_fd, SIGNING_REQUEST, buf_span(&time), &jwt, err))
        return false;
    *out = buf_take(&jwt);
    return true;
}

bool github_sign_as_app(const struct settings *settings, int64_t now_unix_ms, char **out,
                        struct error *err)
{
    if (signer_fd >= 0)
        return ask_signer(now_unix_ms, out, err);
    const char *id = NULL;
    const char *key = NULL;
    if (!settings_require(settings, "GITHUB_APP_ID", &id, err) ||
        !settings_check(settings, "GITHUB_APP_ID", err) ||
        !settings_require(settings, "GITHUB_PRIVATE_KEY", &key, err))
        return false;
    if (!github_jwt_sign(settings_number(settings, "GITHUB_APP_ID"), key, now_unix_ms, out, err))
        return error_wrap(err, "GLOVEBOX_GITHUB_PRIVATE_KEY_FILE");
    return true;
}
