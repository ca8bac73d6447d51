#include "app/github/app/accounts.h"

#include "base/text.h"

#define EVERYONE "*"

bool accounts_load(const struct settings *settings, struct strlist *out, struct error *err)
{
    const char *name = "GITHUB_ALLOWED_ACCOUNTS";
    settings_list(settings, name, out);
    if (out->len == 0 && settings_is_set(settings, name))
        return error_set(err, ERR_INVALID, "GLOVEBOX_%s names no account", name);
    for (size_t i = 0; i < out->len; i++) {
        struct span account = span_of(out->items[i]);
        if (!text_is_name(account, "-_.") && !span_is(account, EVERYONE))
            return error_set(err, ERR_INVALID,
                             "GLOVEBOX_%s: %s is not the name of a user or an organization", name,
                             out->items[i]);
    }
    return true;
}

bool accounts_include(const struct strlist *accounts, struct span account)
{
    for (size_t i = 0; i < accounts->len; i++) {
        if (span_is_nocase(account, accounts->items[i]))
            return true;
    }
    return strlist_has(accounts, EVERYONE);
}
