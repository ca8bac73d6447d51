#include "app/worker/events/intake.h"

#include <inttypes.h>

#include "app/worker/events/chat.h"
#include "app/worker/runs/schedule.h"
#include "base/log.h"
#include "webhooks/event.h"

static bool record_unreadable(struct db *db, const struct inbox_delivery *delivery,
                              const char *cause, struct error *err)
{
    AUTO_FREE char *error = xasprintf("cannot read the %s delivery: %s", delivery->event, cause);
    log_error("%s", error);
    struct origin origin = {.repository = "", .delivery = delivery->id};
    return schedule_record_failure(db, &origin, 0, error, err);
}

static bool is_wanted(const struct event *event)
{
    if (event->kind == EVENT_COMMENT)
        return chat_may_address(event->comment.body, NULL);
    return event->kind != EVENT_IGNORED;
}

static bool queue_event(struct db *db, const struct inbox_delivery *delivery,
                        const struct event *event, struct error *err)
{
    /* One event of a pull request at a time, so that each decision rests on a
     * later look at it than the one before. A push may wait long, and must hold up none. */
    AUTO_FREE char *lane = xasprintf(
        "%s:%" PRId64 ":%" PRId64 ":%" PRId64, event->kind == EVENT_PUSH ? "pushes" : "events",
        event->installation_id, event->repository_id, event->pull_number);
    struct job_spec spec = {
        .queue = JOB_QUICK,
        .lane = lane,
        .installation_id = event->installation_id,
        .repository_id = event->repository_id,
        .delivery = delivery->id,
        .redelivered = delivery->repeat,
        .event = delivery->event,
        .payload = delivery->payload,
    };
    return jobs_add(db, &spec, err);
}

static bool take_in(struct db *db, const struct inbox_delivery *delivery, void *context,
                    struct error *err)
{
    (void)context;
    log_set_ids(delivery->id, NULL);
    if (delivery->fault)
        return record_unreadable(db, delivery, delivery->fault, err);

    AUTO_EVENT event = {0};
    struct error fault = {0};
    if (!event_parse(delivery->event, delivery->payload, &event, &fault))
        return record_unreadable(db, delivery, fault.message, err);
    return !is_wanted(&event) || queue_event(db, delivery, &event, err);
}

bool intake_next(struct worker *worker, bool *found, struct error *err)
{
    bool ok = inbox_consume(worker->inbox, take_in, NULL, found, err);
    log_set_ids(NULL, NULL);
    return ok;
}
