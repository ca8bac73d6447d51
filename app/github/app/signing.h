/* signing.h: who uses the App's key. A command does so itself. The worker has none, and asks
 * the signer over an app/protocol/link.h socket. */
#pragma once

#include "app/settings/settings.h"

/* The one request: a JWT for a time, which is 64 bits of Unix milliseconds. */
enum { SIGNING_REQUEST };

/* From now on this process asks the signer at `fd`. Call it before any thread starts. */
void github_use_signer(int fd);

/* Any thread may call. `now_unix_ms` is by GitHub's clock. Release *out with secret_free(). */
MUST_USE bool github_sign_as_app(const struct settings *settings, int64_t now_unix_ms, char **out,
                                 struct error *err);
