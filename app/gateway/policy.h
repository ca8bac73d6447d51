/* policy.h: which URLs a guest may download from, and with whose credentials.
 * It does no input or output. Any thread may call. */
#pragma once

#include "app/gateway/managers.h"

struct policy;

/* Borrows the config. */
NONNULL_RESULT struct policy *policy_new(const struct gateway_config *config,
                                         const struct manager_answers *answers);
void policy_free(struct policy *policy);
DEFINE_CLEANUP(policy)

/* The prefix that an ecosystem's packages come from, or NULL. */
const char *policy_upstream(const struct policy *policy, enum ecosystem ecosystem);

/* Allows one more prefix, without credentials. */
void policy_allow(struct policy *policy, const char *prefix);

/* Leave to download one URL. */
struct grant {
    char *url;                 /* at the upstream, if the guest used the usual name */
    const char *authorization; /* a header, or NULL */
    bool package_file;
    bool pypi_page; /* its links are relative, so the guest must know its true URL */
    bool renamed;   /* `url` is not what was asked for */
};

/* AUTO_GRANT grant = {0}; */
#define AUTO_GRANT __attribute__((cleanup(grant_release))) struct grant
void grant_release(struct grant *grant);

/* `origin` is as in struct url, and `target` a path with perhaps a query. A
 * refusal is ERR_REFUSED if a setting could lift it, and then names the setting. */
MUST_USE bool policy_judge(struct policy *policy, const char *origin, const char *target,
                           struct grant *out, struct error *refusal);

/* True if anything may be downloaded from the host. */
bool policy_has_host(struct policy *policy, const char *host);

/* Adds the proxy variables that a guest needs to reach every prefix, if any. */
void policy_add_proxy_env(struct policy *policy, struct strlist *env);
