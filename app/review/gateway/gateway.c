#include "app/review/gateway/gateway.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "app/review/gateway/git_route.h"
#include "app/review/gateway/registry_route.h"
#include "base/log.h"
#include "base/thread.h"

#define REFUSED_MAX 64
/* A transfer notices within a second that it was cut off. */
#define CUT_OFF_PATIENCE_MS (5 * SECOND_MS)

/* Stands in the record for a name that is not fit to show. */
#define MALFORMED_NAME "malformed-name.invalid"

/* A connection from a guest, and the route that was open when it came. */
struct visit {
    LIST_ENTRY(visit) link;
    struct gateway_session *session;
    enum gateway_route route;
    int fd;
};

struct gateway {
    struct upstream *upstream;
    struct git_route *git;
    struct registry_route *registries;

    pthread_mutex_t lock; /* over the visits, and every session's fields */
    LIST_HEAD(, visit) visits;
    pthread_cond_t visit_ended;
};

struct gateway_session {
    struct gateway *gateway;
    enum gateway_route route;
    struct strlist refused;
    struct strlist looked_up; /* during setup; a registry may yet name one as its own */
    char *advice;
    struct outages outages;
    unsigned visit_count;
};

bool gateway_check_settings(const struct settings *settings, struct error *err)
{
    AUTO(gateway_config) config = NULL;
    return gateway_config_read(settings, NULL, false, &config, err);
}

bool gateway_new(const struct settings *settings, const struct gateway_options *options,
                 struct gateway **out, struct error *err)
{
    const char *data_dir = NULL;
    AUTO(gateway_config) config = NULL;
    if (!gateway_config_read(settings, options->repository, options->trusted, &config, err) ||
        !settings_data_dir(settings, &data_dir, err))
        return false;
    AUTO_FREE char *folder = xasprintf("%s/gateway", data_dir);

    AUTO(gateway) gateway = xcalloc(1, sizeof *gateway);
    pthread_mutex_init(&gateway->lock, NULL);
    pthread_cond_init(&gateway->visit_ended, NULL);
    gateway->upstream = upstream_new(settings_http(settings));
    gateway->registries = registry_route_new(TAKE(config), folder, gateway->upstream);
    if (!git_route_new(options, folder, gateway->upstream, &gateway->git, err))
        return false;
    *out = TAKE(gateway);
    return true;
}

void gateway_free(struct gateway *gateway)
{
    if (gateway == NULL)
        return;
    git_route_free(gateway->git);
    registry_route_free(gateway->registries);
    upstream_free(gateway->upstream);
    pthread_mutex_destroy(&gateway->lock);
    pthread_cond_destroy(&gateway->visit_ended);
    free(gateway);
}

void gateway_set_git_credentials(struct gateway *gateway, const char *user, const char *password)
{
    git_route_set_credentials(gateway->git, user, password);
}

char *gateway_git_failure(struct gateway *gateway)
{
    return git_route_failure(gateway->git);
}

void gateway_close_git(struct gateway *gateway)
{
    git_route_close(gateway->git);
    LOCKED(&gateway->lock);
    struct visit *visit;
    LIST_FOREACH(visit, &gateway->visits, link)
    {
        if (visit->route == GATEWAY_GIT)
            shutdown(visit->fd, SHUT_RDWR);
    }
}

bool gateway_find_registries(struct gateway *gateway, struct snapshot *template,
                             const struct vm_options *options, struct error *err)
{
    return registry_route_find(gateway->registries, template, options, err);
}

bool gateway_offers_conda(const struct gateway *gateway)
{
    return registry_route_offers_conda(gateway->registries);
}

bool gateway_find_conda(struct gateway *gateway, struct snapshot *template,
                        const struct vm_options *options, struct error *err)
{
    if (!gateway_find_registries(gateway, template, options, err))
        return false;
    struct gateway_session *session = gateway_session_new(gateway);
    struct vm_options online = *options;
    online.gateway = gateway_session_hook(session);
    gateway_session_open(session, GATEWAY_REGISTRIES);
    AUTO_STRLIST env = {0};
    gateway_guest_env(gateway, &env);
    gateway_session_env(session, &env);
    bool found = registry_route_find_conda(gateway->registries, template, &online,
                                           strlist_vector(&env), err);
    gateway_session_open(session, GATEWAY_CLOSED);
    struct outage outage = gateway_session_outage(session);
    gateway_session_free(session);
    if (!found && outage_happened(&outage))
        return error_set(err, ERR_UNAVAILABLE, "%s", outage.cause);
    return found;
}

void gateway_guest_env(struct gateway *gateway, struct strlist *env)
{
    (void)gateway;
    /* Calls that package managers make unasked would be refused, and read as egress. */
    strlist_add_all(env, "npm_config_audit=false", "npm_config_fund=false",
                    "npm_config_update_notifier=false", "YARN_ENABLE_TELEMETRY=0",
                    "PIP_DISABLE_PIP_VERSION_CHECK=1", NULL);
}

struct gateway_session *gateway_session_new(struct gateway *gateway)
{
    struct gateway_session *session = xcalloc(1, sizeof *session);
    session->gateway = gateway;
    return session;
}

void gateway_session_free(struct gateway_session *session)
{
    if (session == NULL)
        return;
    strlist_release(&session->refused);
    strlist_release(&session->looked_up);
    free(session->advice);
    outages_release(&session->outages);
    free(session);
}

void gateway_session_open(struct gateway_session *session, enum gateway_route route)
{
    LOCKED(&session->gateway->lock);
    session->route = route;
    struct visit *visit;
    LIST_FOREACH(visit, &session->gateway->visits, link)
    {
        if (visit->session == session && visit->route != route && visit->route != GATEWAY_CLOSED)
            shutdown(visit->fd, SHUT_RDWR);
    }
}

static enum gateway_route open_route(struct gateway_session *session)
{
    LOCKED(&session->gateway->lock);
    return session->route;
}

void gateway_session_env(struct gateway_session *session, struct strlist *env)
{
    if (open_route(session) == GATEWAY_REGISTRIES)
        registry_route_env(session->gateway->registries, env);
}

static void add_once(struct strlist *hosts, const char *host)
{
    if (!strlist_has(hosts, host))
        strlist_add(hosts, host);
}

void gateway_session_refused(struct gateway_session *session, struct strlist *hosts)
{
    LOCKED(&session->gateway->lock);
    for (size_t i = 0; i < session->refused.len; i++)
        add_once(hosts, session->refused.items[i]);
    for (size_t i = 0; i < session->looked_up.len; i++) {
        if (!registry_route_has_host(session->gateway->registries, session->looked_up.items[i]))
            add_once(hosts, session->looked_up.items[i]);
    }
}

char *gateway_session_advice(struct gateway_session *session)
{
    LOCKED(&session->gateway->lock);
    return session->advice == NULL ? NULL : xstrdup(session->advice);
}

struct outage gateway_session_outage(struct gateway_session *session)
{
    struct gateway *gateway = session->gateway;
    struct deadline by = deadline_in(CUT_OFF_PATIENCE_MS);
    LOCKED(&gateway->lock);
    while (session->visit_count > 0 &&
           deadline_cond_wait(&gateway->visit_ended, &gateway->lock, by))
        continue;
    return outages_worst(&session->outages);
}

static void record_outage(struct gateway_session *session, const struct exchange *x)
{
    if (!x->served && !outage_happened(&x->outage))
        return;
    AUTO_FREE char *url = xasprintf("%s %s%s", x->method, x->origin, x->target);
    LOCKED(&session->gateway->lock);
    outages_note(&session->outages, url, &x->outage);
}

static void record(struct gateway_session *session, struct strlist *hosts, const char *host)
{
    LOCKED(&session->gateway->lock);
    if (hosts->len < REFUSED_MAX)
        add_once(hosts, host == NULL ? MALFORMED_NAME : host);
}

static void record_advice(struct gateway_session *session, const char *advice)
{
    LOCKED(&session->gateway->lock);
    if (session->advice == NULL)
        session->advice = xstrdup(advice);
}

/* During setup every name resolves, so that a request which is then refused can
 * be told what setting it lacks. Otherwise the guest is simply offline. */
static bool look_up(const struct visit *visit, const char *host)
{
    struct gateway_session *session = visit->session;
    if (visit->route == GATEWAY_REGISTRIES) {
        record(session, &session->looked_up, host);
        return true;
    }
    if (visit->route == GATEWAY_GIT && span_is(span_of(host), EGRESS_GIT_HOST))
        return true;
    record(session, &session->refused, host);
    return false;
}

static void serve_lookup(const struct visit *visit, struct span name)
{
    AUTO_FREE char *host = exchange_host_name(name);
    bool resolves = look_up(visit, host);
    struct error err = {0};
    if (!frame_write(visit->fd, EGRESS_ANSWER, span_of(resolves ? "1" : "0"),
                     deadline_in(GUEST_PATIENCE_MS), &err))
        log_debug("gateway: an answer was not delivered: %s", err.message);
}

static bool route_request(const struct visit *visit, struct exchange *x, struct error *refusal)
{
    struct gateway *gateway = visit->session->gateway;
    if (visit->route == GATEWAY_GIT)
        return git_route_serve(gateway->git, x, refusal);
    if (visit->route == GATEWAY_REGISTRIES)
        return registry_route_serve(gateway->registries, x, refusal);
    return error_set(refusal, ERR_REFUSED, "only `setup` can reach the network");
}

static void serve_request(const struct visit *visit, struct span frame)
{
    struct error refusal = {0};
    AUTO_EXCHANGE x = {.fd = visit->fd};
    bool allowed = exchange_parse(&x, frame, &refusal) && route_request(visit, &x, &refusal);
    record_outage(visit->session, &x);
    if (allowed) {
        if (x.advice != NULL)
            record_advice(visit->session, x.advice);
        return;
    }
    record(visit->session, &visit->session->refused, x.host);
    if (visit->route == GATEWAY_REGISTRIES && refusal.kind == ERR_REFUSED)
        record_advice(visit->session, refusal.message);
    exchange_fail(&x, 403, "%s", refusal.message);
}

static void begin_visit(struct visit *visit)
{
    struct gateway *gateway = visit->session->gateway;
    LOCKED(&gateway->lock);
    visit->route = visit->session->route;
    LIST_INSERT_HEAD(&gateway->visits, visit, link);
    visit->session->visit_count++;
}

static void end_visit(struct visit *visit)
{
    LOCKED(&visit->session->gateway->lock);
    LIST_REMOVE(visit, link);
    visit->session->visit_count--;
    pthread_cond_broadcast(&visit->session->gateway->visit_ended);
}

/* The route is looked at only once the request is here: a connection that was
 * opened early and held earns nothing. */
static void serve(void *context, int fd)
{
    struct error err = {0};
    AUTO_BUF frame = BUF_INIT(EGRESS_HEAD_MAX);
    uint32_t type = 0;
    if (!frame_read(fd, deadline_in(GUEST_PATIENCE_MS), &type, &frame, &err))
        return;
    struct visit visit = {.session = context, .fd = fd};
    begin_visit(&visit);
    if (type == EGRESS_LOOKUP)
        serve_lookup(&visit, buf_span(&frame));
    else if (type == EGRESS_REQUEST)
        serve_request(&visit, buf_span(&frame));
    end_visit(&visit);
}

struct vm_gateway gateway_session_hook(struct gateway_session *session)
{
    return (struct vm_gateway){.serve = serve, .context = session};
}
