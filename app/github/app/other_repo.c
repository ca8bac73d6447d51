#include "app/github/app/other_repo.h"

#include <inttypes.h>

#include "app/github/app/internal.h"
#include "base/log.h"
#include "base/path.h"

bool github_other_read_token(struct github_app *app, const char *full_name,
                             struct github_token *out, char **url, struct error *err)
{
    AUTO_GITHUB_CLIENT client = github_app_client(app);
    AUTO_FREE char *where = xasprintf("/repos/%s/installation", full_name);
    AUTO_JSON installation = NULL;
    struct github_call find = {.path = where, .presence = GITHUB_OFTEN_ABSENT};
    if (!github_call(&client, &find, &installation, err))
        return error_wrap(err, "finding the App's installation on %s", full_name);

    AUTO_FREE char *path = xasprintf("/app/installations/%" PRId64 "/access_tokens",
                                     json_int_at(installation, "id", 0));
    AUTO_JSON wish = json_pack("{s:[s], s:{s:s}}", "repositories", path_name(full_name),
                               "permissions", "contents", "read");
    AUTO_JSON answer = NULL;
    struct github_call mint = {.method = "POST", .path = path, .body = wish};
    if (!github_call(&client, &mint, &answer, err))
        return error_wrap(err, "asking for a token for %s", full_name);
    const char *secret = json_str_at(answer, "token");
    if (span_of(secret).len == 0)
        return error_set(err, ERR_PROTOCOL, "GitHub's answer holds no token");
    log_hide(secret);
    out->secret = xstrdup(secret);
    *url = xasprintf("%s/%s.git", github_app_web_url(app), full_name);
    return true;
}
