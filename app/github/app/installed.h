/* installed.h: the repositories that the App is installed on. */
#pragma once

#include "app/github/app/app.h"

struct github_installed {
    int64_t installation_id;
    int64_t id;
    char *name; /* owner/name; owner, a slash and a star if it stands for a whole installation */
    char *default_branch;
    bool archived;

    /* An installation that is not served, or is suspended, is one item, and gets no token. */
    bool unserved, suspended;
};

struct github_installed_list {
    struct github_installed *items; /* by name */
    size_t count;
};

#define AUTO_INSTALLED_LIST \
    __attribute__((cleanup(github_installed_release))) struct github_installed_list
void github_installed_release(struct github_installed_list *list);

/* `accounts` are served besides the App's owner. */
MUST_USE bool github_list_installed(struct github_app *app, const struct strlist *accounts,
                                    struct github_installed_list *out, struct error *err);
