#include "app/review/monitor/serve.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/protocol/channel.h"
#include "app/review/context/guest.h"
#include "app/review/monitor/confinement.h"
#include "app/review/monitor/state.h"
#include "app/settings/public.h"
#include "base/fs.h"
#include "base/io.h"
#include "base/log.h"
#include "llm/relay.h"

/* For the review to end, and for the monitor to clear up. An owner that is alive allows less. */
#define GRACE_S 60

bool monitor_start_logging(const struct review *review, struct error *err)
{
    const struct review_request *request = review->request;
    if (request->run_id == NULL)
        return true;
    log_set_process_ids(request->delivery, request->run_id);
    return settings_start_logging(review->settings, "review", err);
}

static bool receive(const struct shape *shape, void *out, struct error *err)
{
    AUTO_JSON value = NULL;
    return channel_receive(CHANNEL_FD, deadline_in(CHANNEL_TIMEOUT_MS), &value, err) &&
           codec_decode(shape, value, out, err);
}

static const char *git_user(const struct monitor *monitor)
{
    const char *user = monitor->review.request->source.user;
    return user == NULL ? "x-access-token" : user;
}

static void use_token(const struct monitor *monitor, const char *token)
{
    log_hide(token);
    if (token != NULL && monitor->gateway != NULL)
        gateway_set_git_credentials(monitor->gateway, git_user(monitor), token);
}

static bool open_gateway(struct monitor *monitor, struct error *err)
{
    const struct review_request *request = monitor->review.request;
    const struct gateway_options options = {
        .git_url = request->source.url,
        .git_path = request->source.path,
        .repository = request->repository,
        .trusted = review_request_is_trusted(request),
    };
    if (!gateway_new(monitor->review.settings, &options, &monitor->gateway, err))
        return false;
    use_token(monitor, request->source.token);
    for (size_t i = 0; i < request->source.submodule_count; i++) {
        const struct request_submodule *submodule = &request->source.submodules[i];
        log_hide(submodule->token);
        gateway_set_submodule_credentials(monitor->gateway, submodule->url, git_user(monitor),
                                          submodule->token);
    }
    return true;
}

/* Without one, the review only misses a short cut. */
static void make_folders(const struct strlist *folders)
{
    for (size_t i = 0; i < folders->len; i++) {
        struct error err = {0};
        if (!fs_make_dirs(folders->items[i], 0700, &err))
            log_warn("%s", err.message);
    }
}

static void open_model(struct monitor *monitor)
{
    const struct review_request *request = monitor->review.request;
    struct error err = {0};
    if (!model_options_read(monitor->review.settings, &monitor->model, &err))
        monitor->model_failure = err;
    else if (monitor->model.llm.model != NULL && request->evidence_only == NULL &&
             request->kind != REQUEST_WARM)
        monitor->relay = relay_new(&monitor->model.llm);
}

static bool get_ready(struct monitor *monitor, struct error *err)
{
    if (!open_gateway(monitor, err))
        return false;
    AUTO_VIEW view = {0};
    confinement_view(&monitor->review, &view);
    make_folders(&view.read_only);
    make_folders(&view.writable);
    open_model(monitor);
    return true;
}

/* This is PID 1 of its namespace, so the kernel ends the review and every VMM too. */
static void on_breach(const struct error *breach)
{
    log_error("the review broke the rules: %s", breach->message);
    _exit(EXIT_BREACH);
}

/* A link that is not served is shut, so that whoever asks there is not kept waiting. */
static bool start_servers(struct monitor *monitor, const int *links, struct rpc_server **servers,
                          struct error *err)
{
    if (!rpc_server_start(links[LINK_MONITOR], &monitor_requests, monitor, on_breach,
                          &servers[LINK_MONITOR], err) ||
        !rpc_server_start(links[LINK_SANDBOX], &sandbox_requests, monitor->sandbox, on_breach,
                          &servers[LINK_SANDBOX], err))
        return false;
    if (monitor->gateway == NULL)
        shutdown(links[LINK_GATEWAY], SHUT_RDWR);
    else if (!gateway_serve(monitor->gateway, links[LINK_GATEWAY], on_breach,
                            &servers[LINK_GATEWAY], err))
        return false;
    if (monitor->relay == NULL)
        shutdown(links[LINK_MODEL], SHUT_RDWR);
    return monitor->relay == NULL ||
           rpc_server_start(links[LINK_MODEL], &relay_requests, monitor->relay, on_breach,
                            &servers[LINK_MODEL], err);
}

static bool send_opening(const struct review *review, int channel, struct error *err)
{
    static char withheld[] = "";
    struct review_request request = *review->request;
    size_t count = request.source.submodule_count;
    AUTO_FREE struct request_submodule *submodules = xcalloc(count + 1, sizeof *submodules);
    for (size_t i = 0; i < count; i++)
        submodules[i] = (struct request_submodule){request.source.submodules[i].url, withheld};
    request.source.submodules = submodules;
    request.source.token = NULL;

    AUTO_JSON settings = settings_without_secrets(review->settings);
    AUTO_JSON opening = codec_encode(&opening_shape, &(struct opening){settings, request});
    return channel_send(channel, opening, deadline_in(CHANNEL_TIMEOUT_MS), err);
}

/* False once the owner has gone. */
static bool hear_owner(const struct monitor *monitor)
{
    struct error ignored = {0};
    struct token_message message = {0};
    bool heard = receive(&token_message_shape, &message, &ignored);
    AUTO_SECRET token = message.token;
    if (heard)
        use_token(monitor, token);
    return heard;
}

/* False at the end of the review's messages. */
static bool hand_on(int channel)
{
    struct error ignored = {0};
    char chunk[16 * KIB];
    size_t got = 0;
    if (!io_read_some(channel, chunk, sizeof chunk, DEADLINE_NEVER, &got, &ignored))
        return false;
    if (!io_write_all(CHANNEL_FD, span_bytes(chunk, got), deadline_in(CHANNEL_TIMEOUT_MS),
                      &ignored))
        _exit(EXIT_ABANDONED);
    return got > 0;
}

/* Returns once the review has ended, and all that it sent has been handed on. */
static void follow(const struct monitor *monitor, int channel, int review)
{
    enum { OWNER, MESSAGES, ENDED };
    struct pollfd fds[] = {[OWNER] = {.fd = CHANNEL_FD, .events = POLLIN},
                           [MESSAGES] = {.fd = channel, .events = POLLIN},
                           [ENDED] = {.fd = review, .events = POLLIN}};
    while (fds[MESSAGES].fd >= 0 || fds[ENDED].fd >= 0) {
        monitor_wipe_stack();
        if (poll(fds, ARRAY_LEN(fds), -1) <= 0)
            continue;
        if (fds[OWNER].revents != 0 && !hear_owner(monitor)) {
            if (!monitor->is_finishing)
                _exit(EXIT_ABANDONED);
            fds[OWNER].fd = -1;
            alarm(GRACE_S);
        }
        if (fds[MESSAGES].revents != 0 && !hand_on(channel))
            fds[MESSAGES].fd = -1;
        if (fds[ENDED].revents != 0)
            fds[ENDED].fd = -1;
    }
}

static int await_review(const struct monitor *monitor, int channel, pid_t review)
{
    AUTO_FD handle = pidfd_open(review, 0);
    follow(monitor, channel, handle);
    int status = 0;
    while (waitpid(review, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void clear_up(struct monitor *monitor, struct rpc_server **servers)
{
    alarm(GRACE_S);
    for (size_t i = 0; i < LINK_COUNT; i++)
        rpc_server_free(servers[i]);
    relay_free(monitor->relay);
    model_options_release(&monitor->model);
    sandbox_service_free(monitor->sandbox);
    strlist_release(&monitor->layer_folders);
    gateway_free(monitor->gateway);
}

static int serve_opening(const struct opening *opening, pid_t review,
                         struct monitor_sockets sockets, const struct error *containment)
{
    struct error err = {0};
    AUTO(settings) settings = settings_import(opening->settings);
    struct monitor monitor = {.review = {.settings = settings, .request = &opening->request},
                              .failure = *containment,
                              .token_lock = PTHREAD_MUTEX_INITIALIZER,
                              .finding = PTHREAD_MUTEX_INITIALIZER};
    if (!monitor_start_logging(&monitor.review, &err)) {
        log_error("%s", err.message);
        return EXIT_WRONG_USE;
    }
    if (containment->kind == ERR_NONE && !get_ready(&monitor, &err))
        monitor.failure = err;
    confinement_layers(&monitor.review, &monitor.layer_folders);
    monitor.sandbox = sandbox_service_new(
        (struct sandbox_rights){.tiers = TIER_COUNT,
                                .folders = &monitor.layer_folders,
                                .may_keep = opening->request.kind == REQUEST_WARM});

    struct rpc_server *servers[LINK_COUNT] = {0};
    if (!start_servers(&monitor, sockets.links, servers, &err) ||
        !send_opening(&monitor.review, sockets.channel, &err)) {
        log_error("starting the review: %s", err.message);
        _exit(EXIT_ABANDONED);
    }

    /* After a crash, its requests may still be under way. */
    int status = await_review(&monitor, sockets.channel, review);
    if (status != 0)
        _exit(status);
    clear_up(&monitor, servers);
    return 0;
}

int monitor_serve(pid_t review, struct monitor_sockets sockets, const struct error *containment)
{
    struct error err = {0};
    struct opening opening = {0};
    int status = EXIT_ABANDONED;
    if (receive(&opening_shape, &opening, &err))
        status = serve_opening(&opening, review, sockets, containment);
    else if (err.kind == ERR_PROTOCOL)
        log_error("the review's request: %s", err.message);
    codec_release(&opening_shape, &opening);
    return status;
}
