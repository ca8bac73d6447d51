/* gateway.h: the host's side of a guest's only way out.
 * One gateway serves a review, from any thread. Each VM has a session, which
 * refuses and records everything until a route is opened. */
#pragma once

#include "app/review/gateway/outage.h"
#include "app/settings/settings.h"
#include "base/crypto.h"
#include "base/rpc.h"
#include "sandbox/sandbox.h"

/* What a guest gives to git, whatever the repository really is. */
#define GATEWAY_GIT_URL "http://git.glovebox.invalid/repo.git"

struct gateway_options {
    /* The one repository: a URL without credentials, or else a local path. */
    const char *git_url;
    const char *git_path;

    /* For private registries: "owner/name" or NULL, and whether the code comes
     * from someone with write access or was approved by one. */
    const char *repository;
    bool trusted;
};

struct gateway;
struct gateway_session;

/* Checks the gateway's settings, for use at start-up. */
MUST_USE bool gateway_check_settings(const struct settings *settings, struct error *err);

MUST_USE bool gateway_new(const struct settings *settings, const struct gateway_options *options,
                          struct gateway **out, struct error *err);
void gateway_free(struct gateway *gateway);
DEFINE_CLEANUP(gateway)

/* Lets another process use that gateway's routes, over a link of base/rpc.h. */
MUST_USE bool gateway_serve(struct gateway *gateway, int link,
                            void (*on_breach)(const struct error *breach), struct rpc_server **out,
                            struct error *err);

/* That process's gateway, which has only sessions. It cannot be served, be given credentials, or
 * find a registry. `link` stays the caller's. */
NONNULL_RESULT struct gateway *gateway_connect(int link);

/* The HTTP Basic credentials of the git route. May be called again. */
void gateway_set_git_credentials(struct gateway *gateway, const char *user, const char *password);

/* The same for the submodule at exactly that URL. */
void gateway_set_submodule_credentials(struct gateway *gateway, const char *url, const char *user,
                                       const char *password);

/* Adds a submodule to the git route, and gives the URL that a guest fetches it from, for the
 * caller to free. It must be on the repository's own server, which alone is sent credentials,
 * or be one that `setup` could fetch. */
MUST_USE bool gateway_add_submodule(struct gateway *gateway, const char *url, bool with_credentials,
                                    char **out, struct error *err);

/* The same for the copy that a local repository keeps under modules/ in its git folder. */
MUST_USE bool gateway_add_local_submodule(struct gateway *gateway, const char *module, char **out,
                                          struct error *err);

struct lfs_object {
    char oid[SHA256_HEX_SIZE];
    uint64_t size;
};

/* Lets a guest get it from GATEWAY_GIT_URL/lfs/OID. */
void gateway_add_lfs_object(struct gateway *gateway, const struct lfs_object *object);

/* Why the git route has failed upstream since the last call, for the caller to free; or NULL. */
char *gateway_git_failure(struct gateway *gateway);

/* Closes the git route for good, and wipes its credentials. */
void gateway_close_git(struct gateway *gateway);

/* Learns where the registries are. Call it before the registries route is first
 * opened; later calls, from any thread, do nothing. It may start one VM, with
 * `options`, to ask the image's package managers. Their word is trusted, so
 * `template` must be what sandbox_template() gave, never a later snapshot. */
MUST_USE bool gateway_find_registries(struct gateway *gateway, struct snapshot *template,
                                      const struct vm_options *options, struct error *err);

/* False if a setting keeps toolchains from being fetched. */
bool gateway_offers_conda(const struct gateway *gateway);

/* Likewise finds the registries and then conda-forge, in one more VM. One thread at a time.
 * ERR_REFUSED if it cannot be found, and trying again will not help. */
MUST_USE bool gateway_find_conda(struct gateway *gateway, struct snapshot *template,
                                 const struct vm_options *options, struct error *err);

/* Adds the "NAME=value" entries that point a guest's tools at the gateway. */
void gateway_guest_env(struct gateway *gateway, struct strlist *env);

enum gateway_route { GATEWAY_CLOSED, GATEWAY_GIT, GATEWAY_REGISTRIES };

/* Free the session after its VM. */
NONNULL_RESULT struct gateway_session *gateway_session_new(struct gateway *gateway);
void gateway_session_free(struct gateway_session *session);
struct vm_gateway gateway_session_hook(struct gateway_session *session);

/* Opens one route in place of any other, whose transfers are cut off. */
void gateway_session_open(struct gateway_session *session, enum gateway_route route);

/* Of github.com, lets it read only these repositories, and what the operator lists.
 * They are named as by gateway_session_repositories(). */
void gateway_session_limit(struct gateway_session *session, const struct strlist *repositories);

/* Appends those that it has asked for, allowed or not, each once: "github.com/owner/name". */
void gateway_session_repositories(struct gateway_session *session, struct strlist *out);

/* Appends the hosts and repositories refused so far, each once. Their number is capped. */
void gateway_session_refused(struct gateway_session *session, struct strlist *hosts);

/* Adds what commands need, beyond gateway_guest_env(), for the route that is open. */
void gateway_session_env(struct gateway_session *session, struct strlist *env);

/* Why a download was first refused, with the setting that would allow it, for
 * the caller to free; or NULL. It quotes a URL of the guest's choice. */
char *gateway_session_advice(struct gateway_session *session);

/* Appends a line of text for each answer that it got and that may be another tomorrow, such as a
 * package's list of versions. False if they are not all there. */
MUST_USE bool gateway_session_answers(struct gateway_session *session, struct strlist *out);
void gateway_session_forget_answers(struct gateway_session *session);

/* Asks for each of those again. True if all are still the same. Find the registries first. */
bool gateway_answers_hold(struct gateway *gateway, const struct strlist *answers,
                          struct deadline by);

/* A download that its upstream failed, and that no later request made good. Close the
 * route first: this waits for the transfers that were cut off. */
struct outage gateway_session_outage(struct gateway_session *session);
