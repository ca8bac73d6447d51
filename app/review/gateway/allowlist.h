/* allowlist.h: which URLs a guest may download from, and with whose credentials.
 * It does no input or output. Any thread may call. */
#pragma once

#include "app/review/gateway/managers.h"

struct allowlist;

/* Borrows the config. */
NONNULL_RESULT struct allowlist *allowlist_new(const struct gateway_config *config,
                                               const struct manager_answers *answers);
void allowlist_free(struct allowlist *allowlist);
DEFINE_CLEANUP(allowlist)

/* The prefix that an ecosystem's packages come from, or NULL. */
const char *allowlist_upstream(const struct allowlist *allowlist, enum ecosystem ecosystem);

/* Allows one more prefix, without credentials. */
void allowlist_allow(struct allowlist *allowlist, const char *prefix);

/* Permission to download one URL. */
struct grant {
    char *url;                 /* at the upstream, if the guest used the usual name */
    const char *authorization; /* a header, or NULL */
    const char *denial;        /* why credentials that are meant for it are withheld, or NULL */
    bool package_file;
    bool pypi_page; /* its links are relative, so the guest must know its true URL */
    bool renamed;   /* `url` is not what was asked for */
};

/* AUTO_GRANT grant = {0}; */
#define AUTO_GRANT __attribute__((cleanup(grant_release))) struct grant
void grant_release(struct grant *grant);

/* `origin` is as in struct url, and `target` a path with perhaps a query. A
 * refusal is ERR_REFUSED if a setting could lift it, and then names the setting. */
MUST_USE bool allowlist_judge(struct allowlist *allowlist, const char *origin, const char *target,
                              struct grant *out, struct error *refusal);

/* The same for a redirect, on the way from what was granted as `asked`. */
MUST_USE bool allowlist_judge_redirect(struct allowlist *allowlist, const struct grant *asked,
                                       const char *origin, const char *target, struct grant *out,
                                       struct error *refusal);

/* True if anything may be downloaded from the host. */
bool allowlist_has_host(struct allowlist *allowlist, const char *host);

/* Adds the proxy variables that a guest needs to reach every prefix, if any, and the
 * options that tell Java the same. */
void allowlist_add_proxy_env(struct allowlist *allowlist, struct strlist *env,
                             struct buf *java_options);
