/* intake.c: the deliveries that arrive during one sync share the next. */
#include "app/web/intake.h"

#include <stdlib.h>

#include "app/protocol/metrics.h"
#include "app/store/inbox/inbox.h"
#include "app/web/batcher.h"
#include "base/log.h"
#include "webhooks/delivery.h"
#include "webhooks/event.h"

#define UPKEEP_INTERVAL_MS (2 * SECOND_MS)
#define COMPLAINT_INTERVAL_MS (10 * SECOND_MS)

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
    struct inbox *inbox;
    struct batcher *writer;
    struct deadline next_upkeep;
    struct deadline next_complaint;
    _Atomic bool failing;
    _Atomic int64_t counts[RESULT_COUNT];
    _Atomic int64_t commits;
};

struct pending {
    struct request *request;
    struct delivery delivery;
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

static void finish(struct intake *intake, struct pending *pending, bool stored, bool repeat)
{
    log_set_ids(pending->delivery.id, NULL);
    if (stored)
        log_info("received %s%s", pending->delivery.event, repeat ? " again" : "");
    else
        log_warn("could not store %s", pending->delivery.event);
    log_set_ids(NULL, NULL);

    if (!stored)
        answer(intake, pending->request, NOT_STORED, "the delivery could not be stored");
    else if (repeat)
        answer(intake, pending->request, REPEATED, "received before; retried only if it failed");
    else
        answer(intake, pending->request, STORED, "stored");
    free(pending);
}

static void store(struct intake *intake, void **items, size_t count)
{
    AUTO_FREE struct inbox_entry *entries = xcalloc(count, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        const struct delivery *d = &((struct pending *)items[i])->delivery;
        entries[i] = (struct inbox_entry){
            .id = d->id, .event = d->event, .is_form = d->is_form, .body = d->body};
    }
    struct error err = {0};
    bool stored = inbox_add(intake->inbox, entries, count, &err);
    intake->commits += stored;
    note_health(intake, stored, &err);
    for (size_t i = 0; i < count; i++)
        finish(intake, items[i], stored, entries[i].repeat);
}

/* Also keeps /readyz true to life when a load balancer sends us no deliveries. */
static void keep_up(struct intake *intake)
{
    struct error err = {0};
    bool more = false;
    bool works = inbox_prune(intake->inbox, &more, &err) &&
                 (!intake->failing || inbox_probe(intake->inbox, &err));
    note_health(intake, works, &err);
    intake->next_upkeep = deadline_in(works && more ? 0 : UPKEEP_INTERVAL_MS);
}

static struct deadline write_batch(void *context, void **items, size_t count)
{
    struct intake *intake = context;
    if (count > 0)
        store(intake, items, count);
    if (deadline_passed(intake->next_upkeep))
        keep_up(intake);
    return intake->next_upkeep;
}

bool intake_open(const struct settings *settings, struct intake **out, struct error *err)
{
    AUTO(intake) intake = xcalloc(1, sizeof *intake);
    intake->secrets[1] = settings_get(settings, "GITHUB_WEBHOOK_SECRET_PREVIOUS");
    if (!settings_require(settings, "GITHUB_WEBHOOK_SECRET", &intake->secrets[0], err) ||
        !inbox_open(settings, &intake->inbox, err) ||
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
    inbox_free(intake->inbox);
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
