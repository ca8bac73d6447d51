/* jwt.h: the token by which the App proves who it is. */
#pragma once

#include "base/base.h"

/* `now_unix_ms` is by GitHub's clock. Release *out with secret_free(). */
MUST_USE bool github_jwt_sign(int64_t app_id, const char *key_pem, int64_t now_unix_ms, char **out,
                              struct error *err);
