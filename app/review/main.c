#include "app/review/main.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/protocol/channel.h"
#include "app/protocol/report.h"
#include "app/review/context/record.h"
#include "app/review/gateway/gateway.h"
#include "app/review/stages.h"
#include "base/log.h"
#include "base/thread.h"

#define SEND_TIMEOUT_MS (5 * MINUTE_MS)
#define EXIT_WRONG_USE 2
#define EXIT_ABANDONED 3

/* What the thread that listens to the owner may touch. */
struct listener {
    pthread_mutex_t lock;
    struct gateway *gateway; /* NULL once the review is over */
    const char *user;
};

static void *listen_to_owner(void *context)
{
    struct listener *listener = context;
    for (;;) {
        struct error err = {0};
        AUTO_JSON message = NULL;
        bool open = channel_receive(CHANNEL_FD, DEADLINE_NEVER, &message, &err);
        LOCKED(&listener->lock);
        if (listener->gateway == NULL)
            return NULL;
        /* This is PID 1 of its namespace, so the kernel ends every VMM too. */
        if (!open)
            _exit(EXIT_ABANDONED);
        const char *token = json_str_at(message, "token");
        log_hide(token);
        if (token != NULL)
            gateway_set_git_credentials(listener->gateway, listener->user, token);
    }
}

static void send_to_owner(void *context, const json_t *message)
{
    (void)context;
    struct error err = {0};
    if (!channel_send(CHANNEL_FD, message, deadline_in(SEND_TIMEOUT_MS), &err))
        _exit(EXIT_ABANDONED);
}

static bool open_gateway(const struct settings *settings, const json_t *request,
                         struct gateway **out, struct error *err)
{
    struct gateway_options options = {
        .git_url = json_str_at(request, "source.url"),
        .git_path = json_str_at(request, "source.path"),
        .repository = json_str_at(request, "repository"),
        .trusted = !json_true_at(request, "pull.fork") || json_true_at(request, "commanded"),
    };
    return gateway_new(settings, &options, out, err);
}

static bool run_review(struct review *review, json_t *report, struct error *err)
{
    AUTO(gateway) gateway = NULL;
    if (!open_gateway(review->settings, review->request, &gateway, err))
        return false;
    const char *user = json_str_at(review->request, "source.user");
    const char *token = json_str_at(review->request, "source.token");
    struct listener listener = {
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .gateway = gateway,
        .user = user == NULL ? "x-access-token" : user,
    };
    log_hide(token);
    if (token != NULL)
        gateway_set_git_credentials(gateway, listener.user, token);
    pthread_t thread;
    if (!thread_start(listen_to_owner, &listener, &thread, err))
        return false;

    review->gateway = gateway;
    bool ok = stages_run(review, report, err);

    pthread_mutex_lock(&listener.lock);
    listener.gateway = NULL;
    pthread_mutex_unlock(&listener.lock);
    shutdown(CHANNEL_FD, SHUT_RD);
    pthread_join(thread, NULL);
    return ok;
}

static json_t *make_report(const struct settings *settings, const json_t *request)
{
    struct error err = {0};
    json_t *report = report_new();
    AUTO(record) record = record_new(send_to_owner, NULL);
    struct review review = {.settings = settings, .request = request, .record = record};
    bool ok = sandbox_contain(&err) && run_review(&review, report, &err);
    record_report(record, report);
    if (!ok) {
        report_fail(report, &err);
        if (err.kind == ERR_UNAVAILABLE)
            json_put_bool(report, "transient", true);
    } else if (json_at(report, "skipped") != NULL) {
        json_put_str(report, "status", "skipped");
    }
    report_fit(report, CHANNEL_MAX_BYTES - KIB);
    return report;
}

static int fail(int status, const char *why)
{
    log_error("%s", why);
    return status;
}

int review_main(void)
{
    struct stat channel;
    if (fstat(CHANNEL_FD, &channel) < 0 || !S_ISSOCK(channel.st_mode))
        return fail(EXIT_WRONG_USE, CHANNEL_COMMAND " is for glovebox's own use");
    fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, "glovebox-review");

    struct error err = {0};
    AUTO_JSON opening = NULL;
    if (!channel_receive(CHANNEL_FD, deadline_in(SEND_TIMEOUT_MS), &opening, &err))
        return EXIT_ABANDONED;
    AUTO(settings) settings = settings_import(json_at(opening, "settings"));
    const json_t *request = json_at(opening, "request");
    if (json_str_at(request, "run_id") != NULL) {
        if (!settings_start_logging(settings, "review", &err))
            return fail(EXIT_WRONG_USE, err.message);
        log_set_process_ids(json_str_at(request, "delivery"), json_str_at(request, "run_id"));
    }

    AUTO_JSON message = json_object();
    json_put_str(message, "type", "report");
    json_put(message, "report", make_report(settings, request));
    if (!channel_send(CHANNEL_FD, message, deadline_in(SEND_TIMEOUT_MS), &err)) {
        log_error("sending the report: %s", err.message);
        return EXIT_ABANDONED;
    }
    return 0;
}
