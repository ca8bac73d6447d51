#include "app/web/worker_link.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "app/protocol/metrics.h"
#include "app/store/inbox/inbox.h"
#include "app/store/work/runs.h"
#include "base/frame.h"
#include "base/log.h"
#include "base/thread.h"

#define ANSWER_TIMEOUT_MS (5 * SECOND_MS)

/* Anyone may ask for /metrics, so an answer serves for a while. */
#define FRESH_MS 500

enum { FRAME_NOT_READY, FRAME_READY };

struct worker_reporter {
    const struct settings *settings;
    int fd;
    pthread_t thread;
    struct db *db;
    struct inbox_reader *inbox;
};

static void add_counts(struct buf *out, const struct run_counts *counts, int64_t deliveries)
{
    metrics_add(out, "deliveries_waiting", "Stored deliveries that no worker has read yet.",
                deliveries);
    metrics_describe(out, "jobs", "Jobs in the queue.");
    metrics_add_labelled(out, "jobs", "state", "waiting", counts->jobs_waiting);
    metrics_add_labelled(out, "jobs", "state", "running", counts->jobs_running);
    metrics_add(out, "oldest_waiting_job_seconds", "How long the oldest job has waited.",
                counts->oldest_waiting_ms / SECOND_MS);
    metrics_describe(out, "runs", "Runs whose records are kept.");
    for (enum run_state state = 0; state < RUN_STATE_COUNT; state++)
        metrics_add_labelled(out, "runs", "state", run_state_name(state), counts->by_state[state]);
    metrics_describe(out, "model_tokens", "Tokens used by the runs whose records are kept.");
    metrics_add_labelled(out, "model_tokens", "direction", "input", counts->input_tokens);
    metrics_add_labelled(out, "model_tokens", "direction", "output", counts->output_tokens);
}

static bool gather(struct worker_reporter *r, struct buf *out, struct error *err)
{
    struct run_counts counts = {0};
    int64_t deliveries = 0;
    if ((r->db == NULL && !db_open(r->settings, &work_schema, DB_READ, &r->db, err)) ||
        (r->inbox == NULL && !inbox_reader_open(r->settings, r->db, &r->inbox, err)) ||
        !runs_count(r->db, &counts, err) || !inbox_count(r->inbox, &deliveries, err))
        return false;
    add_counts(out, &counts, deliveries);
    return true;
}

static void *report(void *context)
{
    struct worker_reporter *r = context;
    struct error err = {0};
    for (char question; io_read_exact(r->fd, &question, 1, DEADLINE_NEVER, &err);) {
        AUTO_BUF metrics = BUF_INIT(METRICS_MAX_BYTES);
        bool ready = gather(r, &metrics, &err);
        if (!ready)
            log_debug("not ready: %s", err.message);
        if (!frame_write(r->fd, ready ? FRAME_READY : FRAME_NOT_READY, buf_span(&metrics),
                         DEADLINE_NEVER, &err))
            break;
    }
    return NULL;
}

bool worker_reporter_start(const struct settings *settings, int fd, struct worker_reporter **out,
                           struct error *err)
{
    AUTO_FREE struct worker_reporter *r = xcalloc(1, sizeof *r);
    *r = (struct worker_reporter){.settings = settings, .fd = fd};
    if (!thread_start(report, r, &r->thread, err))
        return false;
    *out = TAKE(r);
    return true;
}

void worker_reporter_free(struct worker_reporter *reporter)
{
    if (reporter == NULL)
        return;
    shutdown(reporter->fd, SHUT_RDWR);
    pthread_join(reporter->thread, NULL);
    inbox_reader_free(reporter->inbox);
    db_free(reporter->db);
    fd_close(&reporter->fd);
    free(reporter);
}

/* An answer that comes late is taken by the next call, which asks nothing new. */
static bool ask(struct worker_link *link, uint32_t *type, struct error *err)
{
    struct deadline by = deadline_in(ANSWER_TIMEOUT_MS);
    if (!link->asked && !io_write_all(link->fd, span_of("?"), by, err))
        return false;
    link->asked = !io_wait(link->fd, POLLIN, by, err);
    return !link->asked && frame_read(link->fd, DEADLINE_NEVER, type, &link->metrics, err);
}

void worker_link_refresh(struct worker_link *link)
{
    if (!deadline_passed(link->fresh_until))
        return;
    struct error err = {0};
    uint32_t type = FRAME_NOT_READY;
    buf_release(&link->metrics);
    link->metrics = BUF_INIT(METRICS_MAX_BYTES);
    link->ready = ask(link, &type, &err) && type == FRAME_READY;
    link->fresh_until = deadline_in(FRESH_MS);
}

void worker_link_release(struct worker_link *link)
{
    buf_release(&link->metrics);
    fd_close(&link->fd);
}
