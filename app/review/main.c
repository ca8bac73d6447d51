#include "app/review/main.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/protocol/channel.h"
#include "app/protocol/conclusion.h"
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

static bool receive(const struct shape *shape, struct deadline by, void *out, struct error *err)
{
    AUTO_JSON value = NULL;
    return channel_receive(CHANNEL_FD, by, &value, err) && codec_decode(shape, value, out, err);
}

static void *listen_to_owner(void *context)
{
    struct listener *listener = context;
    for (;;) {
        struct error err = {0};
        struct token_message message = {0};
        bool open = receive(&token_message_shape, DEADLINE_NEVER, &message, &err);
        AUTO_SECRET token = message.token;
        LOCKED(&listener->lock);
        if (listener->gateway == NULL)
            return NULL;
        /* This is PID 1 of its namespace, so the kernel ends every VMM too. */
        if (!open)
            _exit(EXIT_ABANDONED);
        log_hide(token);
        gateway_set_git_credentials(listener->gateway, listener->user, token);
    }
}

static bool send_message(const struct message *message, struct error *err)
{
    AUTO_JSON encoded = message_encode(message, CHANNEL_MAX_BYTES);
    return channel_send(CHANNEL_FD, encoded, deadline_in(SEND_TIMEOUT_MS), err);
}

static void send_to_owner(void *context, const struct message *message)
{
    (void)context;
    struct error err = {0};
    if (!send_message(message, &err))
        _exit(EXIT_ABANDONED);
}

/* Set before the opening is read, since the process that stays outside keeps a copy of
 * all memory. A failure waits for the report. */
static struct error containment;

static bool is_contained(struct error *err)
{
    *err = containment;
    return containment.kind == ERR_NONE;
}

static bool open_gateway(const struct settings *settings, const struct review_request *request,
                         struct gateway **out, struct error *err)
{
    struct gateway_options options = {
        .git_url = request->source.url,
        .git_path = request->source.path,
        .repository = request->repository,
        .trusted = review_request_is_trusted(request),
    };
    return gateway_new(settings, &options, out, err);
}

static bool run_review(struct review *review, struct report *report, struct error *err)
{
    AUTO(gateway) gateway = NULL;
    if (!open_gateway(review->settings, review->request, &gateway, err))
        return false;
    const char *user = review->request->source.user;
    const char *token = review->request->source.token;
    struct listener listener = {
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .gateway = gateway,
        .user = user == NULL ? "x-access-token" : user,
    };
    log_hide(token);
    for (size_t i = 0; i < review->request->source.submodule_count; i++)
        log_hide(review->request->source.submodules[i].token);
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

static struct message last_message(const struct settings *settings,
                                   const struct review_request *request)
{
    struct error err = {0};
    AUTO(report) report = report_new();
    AUTO(record) record = record_new(send_to_owner, NULL);
    struct review review = {.settings = settings, .request = request, .record = record};
    record_waited(record, request->waited_ms);
    bool ok = is_contained(&err) && run_review(&review, report, &err);
    if (review.wants_layers)
        return (struct message){.type = MESSAGE_WANTS_LAYERS};
    record_report(record, report);
    if (!ok) {
        report_fail(report, err.message);
        report->transient = err.kind == ERR_UNAVAILABLE;
    } else if (report->skipped != SKIP_NONE) {
        report->status = REPORT_SKIPPED;
    } else {
        report->transient |=
            conclusion_awaits_evidence(report) || conclusion_awaits_judgement(report);
    }
    return (struct message){.type = MESSAGE_REPORT, .report = TAKE(report)};
}

static int fail(int status, const char *why)
{
    log_error("%s", why);
    return status;
}

static int review_and_report(const struct opening *opening)
{
    struct error err = {0};
    const struct review_request *request = &opening->request;
    AUTO(settings) settings = settings_import(opening->settings);
    if (request->run_id != NULL) {
        if (!settings_start_logging(settings, "review", &err))
            return fail(EXIT_WRONG_USE, err.message);
        log_set_process_ids(request->delivery, request->run_id);
    }
    AUTO_MESSAGE message = last_message(settings, request);
    if (!send_message(&message, &err)) {
        error_record_context(&err, "sending the report");
        return fail(EXIT_ABANDONED, err.message);
    }
    return 0;
}

int review_main(void)
{
    struct stat channel;
    if (fstat(CHANNEL_FD, &channel) < 0 || !S_ISSOCK(channel.st_mode))
        return fail(EXIT_WRONG_USE, CHANNEL_COMMAND " is for glovebox's own use");
    fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, "glovebox-review");

    struct error err = {0};
    if (!sandbox_contain(&err))
        containment = err;
    struct opening opening = {0};
    int status = EXIT_ABANDONED;
    if (receive(&opening_shape, deadline_in(SEND_TIMEOUT_MS), &opening, &err))
        status = review_and_report(&opening);
    else if (err.kind == ERR_PROTOCOL)
        log_error("the review's request: %s", err.message);
    codec_release(&opening_shape, &opening);
    return status;
}
