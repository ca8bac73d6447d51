/* One VM's side of the gateway: which route is open to it, and what it has asked for. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "app/review/gateway/handover.h"
#include "app/review/gateway/internal.h"
#include "base/log.h"
#include "base/thread.h"

#define REFUSED_MAX 64
#define REPOSITORIES_MAX 2000
#define ANSWERS_MAX 10000
#define RECHECKS_AT_ONCE 16
/* A transfer notices within a second that it was cut off. */
#define CUT_OFF_PATIENCE_MS (5 * SECOND_MS)

/* Stands in the record for a name that is not fit to show. */
#define MALFORMED_NAME "malformed-name.invalid"

struct gateway_session {
    struct gateway *gateway;
    enum gateway_route route;
    struct strlist refused;
    struct strlist looked_up;    /* during setup; a registry may yet name one as its own */
    struct strlist repositories; /* on github.com, that it has asked for */
    bool is_limited;
    struct strlist permitted; /* if it is limited */
    char *advice;
    struct outages outages;
    unsigned visit_count;
    struct strlist answers; /* that may change; see describe_answer() */
    bool lacks_answers;
};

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
    strlist_release(&session->repositories);
    strlist_release(&session->permitted);
    strlist_release(&session->answers);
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
    if (open_route(session) != GATEWAY_REGISTRIES)
        return;
    AUTO_RPC answer = {0};
    gateway_ask(session->gateway, &(struct rpc_message){.type = ROUTES_ENV}, &answer);
    rpc_unpack(answer.bytes, env);
}

void gateway_session_limit(struct gateway_session *session, const struct strlist *repositories)
{
    LOCKED(&session->gateway->lock);
    session->is_limited = true;
    for (size_t i = 0; i < repositories->len; i++)
        strlist_add_once(&session->permitted, repositories->items[i]);
}

void gateway_session_repositories(struct gateway_session *session, struct strlist *out)
{
    LOCKED(&session->gateway->lock);
    for (size_t i = 0; i < session->repositories.len; i++)
        strlist_add_once(out, session->repositories.items[i]);
}

void gateway_session_refused(struct gateway_session *session, struct strlist *hosts)
{
    struct gateway *gateway = session->gateway;
    LOCKED(&gateway->lock);
    for (size_t i = 0; i < session->refused.len; i++)
        strlist_add_once(hosts, session->refused.items[i]);
    for (size_t i = 0; i < session->looked_up.len; i++) {
        const char *host = session->looked_up.items[i];
        AUTO_RPC answer = {0};
        gateway_ask(gateway, &(struct rpc_message){.type = ROUTES_HAS_HOST, .texts = {host}},
                    &answer);
        if (answer.numbers[0] == 0)
            strlist_add_once(hosts, host);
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
        strlist_add_once(hosts, host == NULL ? MALFORMED_NAME : host);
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

/* Whoever owns a repository sees how often it is read, so reading one can send them a message. */
static bool admit(struct gateway_session *session, const char *repository, bool is_listed,
                  struct error *refusal)
{
    LOCKED(&session->gateway->lock);
    if (session->repositories.len < REPOSITORIES_MAX)
        strlist_add_once(&session->repositories, repository);
    if (!strlist_has(&session->repositories, repository))
        return error_set(refusal, ERR_REFUSED, "`setup` may read at most %d repositories",
                         REPOSITORIES_MAX);
    if (session->is_limited && !is_listed && !strlist_has(&session->permitted, repository))
        return error_set(refusal, ERR_REFUSED,
                         "the base branch does not fetch %s, so a change from a fork may not until "
                         "a maintainer comments `/glovebox review`",
                         repository);
    return true;
}

static bool serve_setup(struct gateway_session *session, struct exchange *x, struct span frame,
                        struct error *refusal)
{
    const struct gateway *gateway = session->gateway;
    const struct rpc_message question = {.type = ROUTES_NAME_REPOSITORY, .bytes = frame};
    AUTO_RPC named = {0};
    if (github_url_has_host(x->host) && !rpc_ask(gateway->link, &question, &named, refusal))
        return handover_failed(x, refusal);

    const char *repository = named.texts[0];
    enum routes_request type = x->fd < 0 ? ROUTES_ASK_AGAIN : ROUTES_SERVE_SETUP;
    if (repository == NULL)
        return handover(gateway->link, type, x, frame, refusal);
    if (admit(session, repository, named.numbers[0] != 0, refusal) &&
        handover(gateway->link, type, x, frame, refusal))
        return true;
    free(x->host);
    x->host = xstrdup(repository);
    return false;
}

static bool route_request(const struct visit *visit, struct exchange *x, struct span frame,
                          struct error *refusal)
{
    if (visit->route == GATEWAY_GIT)
        return handover(visit->session->gateway->link, ROUTES_SERVE_GIT, x, frame, refusal);
    if (visit->route == GATEWAY_REGISTRIES)
        return serve_setup(visit->session, x, frame, refusal);
    return error_set(refusal, ERR_REFUSED, "only `setup` can reach the network");
}

/* Its digest and the request's fields, a line each. */
static char *describe_answer(const struct exchange *x, struct span frame)
{
    AUTO_BUF text = BUF_INIT(EGRESS_HEAD_MAX + KIB);
    buf_addf(&text, "%016" PRIx64 "\n", x->digest);
    for (struct span field; span_take_field(&frame, '\0', &field);)
        buf_addf(&text, "%.*s\n", SPAN_ARG(field));
    return buf_take(&text);
}

/* A fetch with git has a body, which is not kept, so it cannot be asked for again. */
static void record_answer(struct gateway_session *session, const struct exchange *x,
                          struct span frame)
{
    if (!x->served || x->is_fixed || outage_happened(&x->outage))
        return;
    AUTO_FREE char *answer = describe_answer(x, frame);
    LOCKED(&session->gateway->lock);
    if (exchange_is(x, "POST") || session->answers.len == ANSWERS_MAX)
        session->lacks_answers = true;
    else
        strlist_add(&session->answers, answer);
}

bool gateway_session_answers(struct gateway_session *session, struct strlist *out)
{
    LOCKED(&session->gateway->lock);
    for (size_t i = 0; i < session->answers.len; i++)
        strlist_add_once(out, session->answers.items[i]);
    return !session->lacks_answers;
}

void gateway_session_forget_answers(struct gateway_session *session)
{
    LOCKED(&session->gateway->lock);
    strlist_release(&session->answers);
    session->lacks_answers = false;
}

struct answers_check {
    struct gateway_session *session;
    const struct strlist *answers;
    struct deadline by;
    atomic_bool differs;
};

static bool answer_holds(struct gateway_session *session, const char *answer)
{
    AUTO_BUF frame = BUF_INIT(EGRESS_HEAD_MAX);
    struct span rest = span_of(answer), field;
    span_take_field(&rest, '\n', &field);
    while (span_take_field(&rest, '\n', &field)) {
        buf_add(&frame, field);
        buf_add_byte(&frame, '\0');
    }
    struct error ignored = {0};
    AUTO_EXCHANGE x = {.fd = -1};
    if (!exchange_parse(&x, buf_span(&frame), &ignored) ||
        !serve_setup(session, &x, buf_span(&frame), &ignored))
        return false;
    AUTO_FREE char *now = describe_answer(&x, buf_span(&frame));
    return x.served && strcmp(now, answer) == 0;
}

static void check_answer(void *context, size_t index)
{
    struct answers_check *check = context;
    if (!check->differs &&
        (deadline_passed(check->by) || !answer_holds(check->session, check->answers->items[index])))
        check->differs = true;
}

bool gateway_answers_hold(struct gateway *gateway, const struct strlist *answers,
                          struct deadline by)
{
    struct answers_check check = {gateway_session_new(gateway), answers, by, false};
    thread_for_each(answers->len, RECHECKS_AT_ONCE, check_answer, &check);
    gateway_session_free(check.session);
    return !check.differs;
}

static void serve_request(const struct visit *visit, struct span frame)
{
    struct error refusal = {0};
    AUTO_EXCHANGE x = {.fd = visit->fd};
    bool allowed = exchange_parse(&x, frame, &refusal) && route_request(visit, &x, frame, &refusal);
    record_outage(visit->session, &x);
    if (allowed && visit->route == GATEWAY_REGISTRIES)
        record_answer(visit->session, &x, frame);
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
