#include "app/worker/runs/submodule_tokens.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "app/github/api/contents.h"
#include "app/github/app/other_repo.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"

#define SETTING "GITHUB_SUBMODULES"

static bool is_repository(struct span name, bool may_be_any)
{
    struct span owner;
    return span_take_field(&name, '/', &owner) && text_is_name(owner, "-_") &&
           (text_is_name(name, "-_.") ? !span_is(name, ".") && !span_is(name, "..")
                                      : may_be_any && span_is(name, "*"));
}

static bool covers(struct span pattern, const char *repository)
{
    if (!span_ends(pattern, "*"))
        return span_is_nocase(pattern, repository);
    return strncasecmp(pattern.data, repository, pattern.len - 1) == 0;
}

static bool list_allowed(const struct settings *settings, const char *repository,
                         struct strlist *out, struct error *err)
{
    AUTO_STRLIST entries = {0};
    settings_list(settings, SETTING, &entries);
    for (size_t i = 0; i < entries.len; i++) {
        struct span submodule = span_of(entries.items[i]), user;
        if (!span_take_field(&submodule, '=', &user) || !is_repository(user, true) ||
            !is_repository(submodule, false))
            return error_set(err, ERR_INVALID,
                             SETTINGS_PREFIX SETTING ": %.200s is not like acme/app=acme/lib or "
                                                     "acme/*=acme/lib",
                             entries.items[i]);
        if (covers(user, repository))
            strlist_add_once(out, submodule.data);
    }
    return true;
}

bool submodule_tokens_check(const struct settings *settings, struct error *err)
{
    AUTO_STRLIST none = {0};
    return list_allowed(settings, "", &none, err);
}

static bool issue(struct github_app *app, const char *name, struct request_source *source,
                  struct submodule_tokens *out, struct error *err)
{
    struct github_token *token = ARRAY_PUSH(out->items, out->count);
    char *url = NULL;
    if (github_other_read_token(app, name, token, &url, err)) {
        *ARRAY_PUSH(source->submodules, source->submodule_count) =
            (struct request_submodule){url, xstrdup(token->secret)};
        return true;
    }
    if (err->kind == ERR_UNAVAILABLE)
        return false;
    log_warn(SETTINGS_PREFIX SETTING ": %s", err->message);
    return true;
}

bool submodule_tokens_issue(const struct settings *settings, struct github_app *app,
                            struct review_request *request, struct submodule_tokens *out,
                            struct error *err)
{
    AUTO_STRLIST allowed = {0};
    if (!list_allowed(settings, request->repository, &allowed, err))
        return false;
    if (allowed.len == 0 || !review_request_is_trusted(request))
        return true;

    struct http_options http = settings_http(settings);
    AUTO_BUF modules = BUF_INIT(MIB);
    if (!github_read_file(&http, request->source.api_url, request->source.token, request->base_tip,
                          ".gitmodules", &modules, err))
        return err->kind == ERR_NOT_FOUND || error_wrap(err, "reading .gitmodules");
    for (size_t i = 0; i < allowed.len; i++) {
        /* This only spares tokens that are of no use. The review compares whole URLs. */
        if (strcasestr(buf_str(&modules), path_name(allowed.items[i])) != NULL &&
            !issue(app, allowed.items[i], &request->source, out, err))
            return false;
    }
    return true;
}

void submodule_tokens_revoke(struct github_repo *repo, struct submodule_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        github_token_revoke(repo, &tokens->items[i]);
    free(tokens->items);
    *tokens = (struct submodule_tokens){0};
}
