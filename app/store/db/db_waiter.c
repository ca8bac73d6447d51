/* db_waiter.c: sleeping until another process says that there is work. */
#include <poll.h>
#include <stdlib.h>

#include "app/store/db/db_backend.h"

#define RECONNECT_PAUSE_MS SECOND_MS

struct db_waiter {
    const struct db_backend *backend;
    struct settings *settings;
    void *listener; /* NULL while the server is away */
    int fd;
};

static bool start_listening(struct db_waiter *waiter, struct error *err)
{
    return waiter->backend->listener_open(waiter->settings, &waiter->listener, &waiter->fd, err);
}

static void stop_listening(struct db_waiter *waiter)
{
    if (waiter->listener != NULL)
        waiter->backend->listener_close(TAKE(waiter->listener));
    waiter->fd = -1;
}

bool db_waiter_open(const struct settings *settings, struct db_waiter **out, struct error *err)
{
    static const char *const needed[] = {"DATABASE_URL", "DATA_DIR", NULL};
    AUTO_JSON kept = settings_export(settings, needed);
    AUTO(db_waiter) waiter = xcalloc(1, sizeof *waiter);
    waiter->backend = db_backend_for(settings);
    waiter->settings = settings_import(kept);
    if (!start_listening(waiter, err))
        return false;
    *out = TAKE(waiter);
    return true;
}

void db_waiter_free(struct db_waiter *waiter)
{
    if (waiter == NULL)
        return;
    stop_listening(waiter);
    settings_free(waiter->settings);
    free(waiter);
}

void db_waiter_wait(struct db_waiter *waiter, int other_fd, struct deadline by)
{
    /* The caller's own statements report a server that is away. */
    struct error ignored = {0};
    if (waiter->listener == NULL) {
        if (start_listening(waiter, &ignored))
            return;
        by = deadline_earlier(by, deadline_in(RECONNECT_PAUSE_MS));
    }
    struct pollfd fds[] = {{.fd = waiter->fd, .events = POLLIN},
                           {.fd = other_fd, .events = POLLIN}};
    if (poll(fds, ARRAY_LEN(fds), deadline_left_ms(by)) > 0 && fds[0].revents != 0 &&
        !waiter->backend->listener_drain(waiter->listener))
        stop_listening(waiter);
}
