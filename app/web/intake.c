/* intake.c: the deliveries that arrive during one sync share the next. They go to the broker
 * before those of the last are answered, so that the disk waits for as little as can be. */
#include "app/web/intake.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "app/protocol/link.h"
#include "app/protocol/metrics.h"
#include "app/web/batcher.h"
#include "base/log.h"
#include "webhooks/delivery.h"
#include "webhooks/event.h"

#define UPKEEP_INTERVAL_MS (2 * SECOND_MS)
#define COMPLAINT_INTERVAL_MS (10 * SECOND_MS)

_Static_assert(RECEIVER_MAX_BODY_BYTES <= BROKER_MAX_BODY_BYTES &&
                   DELIVERY_NAME_SIZE <= BROKER_NAME_SIZE,
               "the broker must take any delivery");

enum intake_result { STORED, REPEATED, IGNORED, UNSIGNED, MALFORMED, NOT_STORED, RESULT_COUNT };

static const struct {
    const char *name;
    int status;
} results[RESULT_COUNT] = {
    [STORED] = {"stored", 202},       [REPEATED] = {"repeated", 200},
    [IGNORED] = {"ignored", 200},     [UNSIGNED] = {"bad_signature", 401},
    [MALFORMED] = {"malformed", 400}, [NOT_STORED] = {"not_stored", 503},
};

struct intake {
    const char *secrets[3];
    int broker_fd;
    char *bodies; /* shared with the broker */
    struct batcher *writer;
    struct pending *settled[BROKER_MAX_DELIVERIES]; /* by the broker, and not yet answered */
    size_t settled_count;
    struct deadline next_upkeep;
    struct deadline next_complaint;
    _Atomic bool failing;
    _Atomic int64_t counts[RESULT_COUNT];
    _Atomic int64_t commits;
};

struct pending {
    struct request *request;
    struct delivery delivery;
    enum intake_result result;
};

static void answer(struct intake *intake, struct request *request, enum intake_result result,
                   const char *line)
{
    intake->counts[result]++;
    request_answer_line(request, results[result].status, line);
}

static void note_health(struct intake *intake, bool works, const struct error *err)
{
    if (works && intake->failing)
        log_info("deliveries can be stored again");
    if (!works && !intake->failing)
        log_error("deliveries cannot be stored: %s", err->message);
    intake->failing = !works;
}

static void finish(struct intake *intake, struct pending *pending)
{
    static const char *const lines[RESULT_COUNT] = {
        [STORED] = "stored",
        [REPEATED] = "received before; retried only if it failed",
        [NOT_STORED] = "the delivery could not be stored",
    };
    enum intake_result result = pending->result;
    log_set_ids(pending->delivery.id, NULL);
    if (result == NOT_STORED)
        log_warn("could not store %s", pending->delivery.event);
    else
        log_info("received %s%s", pending->delivery.event, result == REPEATED ? " again" : "");
    log_set_ids(NULL, NULL);
    answer(intake, pending->request, result, lines[result]);
    free(pending);
}

static void finish_settled(struct intake *intake)
{
    for (size_t i = 0; i < intake->settled_count; i++)
        finish(intake, intake->settled[i]);
    intake->settled_count = 0;
}

static const struct delivery *delivery_of(const void *item)
{
    return &((const struct pending *)item)->delivery;
}

static bool send_to_broker(struct intake *intake, void **items, size_t count, struct buf *repeats,
                           struct error *err)
{
    AUTO_BUF list = BUF_INIT(BROKER_LIST_MAX_BYTES);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const struct delivery *d = delivery_of(items[i]);
        broker_list_add(&list, d->id, d->event, d->is_form, d->body.len);
        if (d->body.len > 0)
            memcpy(intake->bodies + used, d->body.data, d->body.len);
        used += d->body.len;
    }
    bool sent = link_send(intake->broker_fd, BROKER_STORE, buf_span(&list), err);
    finish_settled(intake);
    bool stored = sent && link_await(intake->broker_fd, repeats, err);
    if (used > BROKER_KEPT_BYTES)
        madvise(intake->bodies + BROKER_KEPT_BYTES, used - BROKER_KEPT_BYTES, MADV_REMOVE);
    return stored;
}

/* Settles as many as the broker takes at once, and returns that number. */
static size_t store_some(struct intake *intake, void **items, size_t waiting)
{
    size_t count = 1;
    size_t bytes = delivery_of(items[0])->body.len;
    for (; count < MIN_OF(waiting, BROKER_MAX_DELIVERIES); count++) {
        bytes += delivery_of(items[count])->body.len;
        if (bytes > BROKER_MAX_BODY_BYTES)
            break;
    }
    struct error err = {0};
    AUTO_BUF repeats = BUF_INIT(count);
    bool stored = send_to_broker(intake, items, count, &repeats, &err);
    intake->commits += stored;
    note_health(intake, stored, &err);
    for (size_t i = 0; i < count; i++) {
        struct pending *pending = intake->settled[intake->settled_count++] = items[i];
        bool repeat = i < repeats.len && repeats.data[i] != 0;
        pending->result = !stored ? NOT_STORED : repeat ? REPEATED : STORED;
    }
    return count;
}

/* Also keeps /readyz true to life when a load balancer sends us no deliveries. */
static void keep_up(struct intake *intake)
{
    struct error err = {0};
    AUTO_BUF pruned = BUF_INIT(1);
    bool works = link_ask(intake->broker_fd, BROKER_PRUNE, span_of(""), &pruned, &err);
    if (works && intake->failing)
        works = link_ask(intake->broker_fd, BROKER_PROBE, span_of(""), NULL, &err);
    bool more = buf_str(&pruned)[0] != 0;
    note_health(intake, works, &err);
    intake->next_upkeep = deadline_in(works && more ? 0 : UPKEEP_INTERVAL_MS);
}

static struct deadline write_batch(void *context, void **items, size_t count)
{
    struct intake *intake = context;
    for (size_t done = 0; done < count;)
        done += store_some(intake, items + done, count - done);
    if (count > 0 && !deadline_passed(intake->next_upkeep))
        return deadline_in(0);
    finish_settled(intake);
    if (deadline_passed(intake->next_upkeep))
        keep_up(intake);
    return intake->next_upkeep;
}

bool intake_open(const struct settings *settings, struct broker_links broker, struct intake **out,
                 struct error *err)
{
    AUTO(intake) intake = xcalloc(1, sizeof *intake);
    intake->broker_fd = broker.inbox;
    intake->bodies = broker.bodies;
    intake->secrets[1] = settings_get(settings, "GITHUB_WEBHOOK_SECRET_PREVIOUS");
    if (!settings_require(settings, "GITHUB_WEBHOOK_SECRET", &intake->secrets[0], err) ||
        !link_ask(broker.inbox, BROKER_OPEN_INBOX, span_of(""), NULL, err) ||
        !batcher_start(write_batch, intake, &intake->writer, err))
        return false;
    *out = TAKE(intake);
    return true;
}

void intake_free(struct intake *intake)
{
    if (intake == NULL)
        return;
    batcher_free(intake->writer);
    finish_settled(intake);
    free(intake);
}

/* Anyone can send these, so they must not be able to fill the log. */
static void refuse(struct intake *intake, struct request *request, const struct error *err)
{
    if (deadline_passed(intake->next_complaint)) {
        log_warn("refused a delivery: %s", err->message);
        intake->next_complaint = deadline_in(COMPLAINT_INTERVAL_MS);
    }
    answer(intake, request, err->kind == ERR_REFUSED ? UNSIGNED : MALFORMED, err->message);
}

void intake_handle(struct intake *intake, struct request *request)
{
    struct error err = {0};
    AUTO_FREE struct pending *pending = xcalloc(1, sizeof *pending);
    pending->request = request;
    if (!delivery_verify(request, intake->secrets, &pending->delivery, &err)) {
        refuse(intake, request, &err);
    } else if (!event_is_used(pending->delivery.event)) {
        answer(intake, request, IGNORED, "signature accepted; this event needs no work");
    } else {
        request_trust(request);
        batcher_add(intake->writer, TAKE(pending));
    }
}

bool intake_is_ready(const struct intake *intake)
{
    return !intake->failing;
}

void intake_add_metrics(const struct intake *intake, struct buf *out)
{
    metrics_describe(out, "deliveries_total", "Requests to /webhook, by what became of them.");
    for (size_t i = 0; i < RESULT_COUNT; i++)
        metrics_add_labelled(out, "deliveries_total", "result", results[i].name, intake->counts[i]);
    metrics_add(out, "inbox_commits_total", "Commits that stored deliveries.", intake->commits);
    metrics_add(out, "web_ready", "1 if deliveries can be stored.", intake_is_ready(intake));
}
