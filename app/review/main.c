#include "app/review/main.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/protocol/channel.h"
#include "app/protocol/conclusion.h"
#include "app/review/context/monitor.h"
#include "app/review/context/record.h"
#include "app/review/gateway/gateway.h"
#include "app/review/monitor/confinement.h"
#include "app/review/monitor/serve.h"
#include "app/review/stages.h"
#include "base/io.h"
#include "base/log.h"

static bool send_message(const struct message *message, struct error *err)
{
    AUTO_JSON encoded = message_encode(message, CHANNEL_MAX_BYTES);
    return channel_send(CHANNEL_FD, encoded, deadline_in(CHANNEL_TIMEOUT_MS), err);
}

static void send_to_owner(void *context, const struct message *message)
{
    (void)context;
    struct error err = {0};
    if (!send_message(message, &err))
        _exit(EXIT_ABANDONED);
}

static bool run_confined(review_work *work, struct review *review, struct report *report,
                         struct error *err)
{
    if (!monitor_begin(review, err) || !confinement_enter(review, err))
        return false;
    AUTO(gateway) gateway = gateway_connect(review->links[LINK_GATEWAY]);
    review->gateway = gateway;
    return work(review, report, err);
}

static struct message last_message(review_work *work, struct review review)
{
    struct error err = {0};
    AUTO(report) report = report_new();
    AUTO(record) record = record_new(send_to_owner, NULL);
    review.record = record;
    record_waited(record, review.request->waited_ms);
    bool ok = run_confined(work, &review, report, &err);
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

static int review_and_report(review_work *work, const struct opening *opening, const int *links)
{
    struct error err = {0};
    AUTO(settings) settings = settings_import(opening->settings);
    const struct review review = {
        .settings = settings, .request = &opening->request, .links = links};
    if (!monitor_start_logging(&review, &err))
        return fail(EXIT_WRONG_USE, err.message);
    AUTO_MESSAGE message = last_message(work, review);
    monitor_finish(&review);
    if (!send_message(&message, &err)) {
        error_record_context(&err, "sending the report");
        return fail(EXIT_ABANDONED, err.message);
    }
    return 0;
}

/* The owner's channel would bring it tokens, so the monitor's takes its place. */
static int become_review(review_work *work, struct monitor_sockets sockets)
{
    prctl(PR_SET_NAME, "glovebox-review");
    if (dup2(sockets.channel, CHANNEL_FD) < 0)
        return fail(EXIT_ABANDONED, "cannot close the owner's channel");
    fd_close(&sockets.channel);

    struct error err = {0};
    struct opening opening = {0};
    json_t *value = NULL;
    bool heard = channel_receive(CHANNEL_FD, DEADLINE_NEVER, &value, &err) &&
                 codec_decode(&opening_shape, value, &opening, &err);
    json_decref(value);
    int status = heard ? review_and_report(work, &opening, sockets.links) : EXIT_ABANDONED;
    codec_release(&opening_shape, &opening);
    return status;
}

static bool make_sockets(struct monitor_sockets *a, struct monitor_sockets *b, struct error *err)
{
    for (size_t i = 0; i < LINK_COUNT; i++) {
        if (!io_socketpair(&a->links[i], &b->links[i], err))
            return false;
    }
    return io_socketpair(&a->channel, &b->channel, err);
}

static void close_sockets(struct monitor_sockets *sockets)
{
    for (size_t i = 0; i < LINK_COUNT; i++)
        fd_close(&sockets->links[i]);
    fd_close(&sockets->channel);
}

int review_main_with(review_work *work)
{
    struct stat channel;
    if (fstat(CHANNEL_FD, &channel) < 0 || !S_ISSOCK(channel.st_mode))
        return fail(EXIT_WRONG_USE, CHANNEL_COMMAND " is for glovebox's own use");
    closefrom(CHANNEL_FD + 1);
    fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, "glovebox-mon");

    /* Each fork keeps a copy of all memory, so both come before the opening is read. A failure of
     * the first waits for the report. */
    struct error err = {0}, containment = {0};
    if (!sandbox_contain(&err))
        containment = err;
    struct monitor_sockets monitors, reviews;
    if (!make_sockets(&monitors, &reviews, &err))
        return fail(EXIT_ABANDONED, err.message);
    pid_t review = fork();
    if (review < 0)
        return fail(EXIT_ABANDONED, "cannot start the review's process");

    close_sockets(review == 0 ? &monitors : &reviews);
    return review == 0 ? become_review(work, reviews)
                       : monitor_serve(review, monitors, &containment);
}

int review_main(void)
{
    return review_main_with(stages_run);
}
