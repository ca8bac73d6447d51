#include "app/web/worker_link.h"

#include <poll.h>

#include "app/protocol/health.h"
#include "app/protocol/metrics.h"
#include "base/frame.h"

#define ANSWER_TIMEOUT_MS (5 * SECOND_MS)

/* Anyone may ask for /metrics, so an answer serves for a while. */
#define FRESH_MS 500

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
    uint32_t type = HEALTH_NOT_READY;
    buf_release(&link->metrics);
    link->metrics = BUF_INIT(METRICS_MAX_BYTES);
    link->ready = ask(link, &type, &err) && type == HEALTH_READY;
    link->fresh_until = deadline_in(FRESH_MS);
}

void worker_link_release(struct worker_link *link)
{
    buf_release(&link->metrics);
    fd_close(&link->fd);
}
