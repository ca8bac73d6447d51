/* The dispatcher: the one thread that empties the inbox, claims jobs and keeps
 * their leases. It talks to the database only, so GitHub cannot hold it up. */
#include "app/worker/worker.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/worker/events/intake.h"
#include "app/worker/jobs/upkeep.h"
#include "app/worker/pool.h"
#include "base/log.h"

/* No notice is given when a delay or a lease runs out. */
#define TICK_MS 500

/* A flood of deliveries must not keep leases from being renewed. */
#define INTAKE_SLICE_MS 200

#define COMPLAINT_INTERVAL_MS (30 * SECOND_MS)

struct dispatcher {
    struct worker worker;
    struct db_waiter *waiter;
    int signal_fd;
    struct deadline quiet_until;
};

bool worker_check_settings(const struct settings *settings, struct error *err)
{
    AUTO_WORKER_OPTIONS options = {0};
    AUTO(github_app) app = NULL;
    return worker_options_load(settings, &options, err) && github_app_new(settings, &app, err);
}

static bool open_signals(int *out, struct error *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    *out = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return *out >= 0 || error_errno(err, "watching for signals");
}

static bool take_signal(const struct dispatcher *d)
{
    struct signalfd_siginfo info;
    return read(d->signal_fd, &info, sizeof info) > 0;
}

static bool dispatcher_open(struct dispatcher *d, struct error *err)
{
    struct worker *w = &d->worker;
    if (!open_signals(&d->signal_fd, err) || !worker_options_load(w->settings, &w->options, err) ||
        !github_app_new(w->settings, &w->app, err) ||
        !db_open(w->settings, &work_schema, DB_WRITE, &w->db, err) ||
        !inbox_reader_open(w->settings, w->db, &w->inbox, err) ||
        !db_waiter_open(w->settings, &d->waiter, err))
        return false;

    /* A SQLite file has one writer, so the jobs of a killed one need not wait. */
    return db_is_postgres(w->db) || jobs_expire_leases(w->db, err);
}

static void dispatcher_release(struct dispatcher *d)
{
    db_waiter_free(d->waiter);
    inbox_reader_free(d->worker.inbox);
    db_free(d->worker.db);
    github_app_free(d->worker.app);
    worker_options_release(&d->worker.options);
    fd_close(&d->signal_fd);
}

/* An outage fails every tick, which is not worth a line each. */
static void complain(struct dispatcher *d, const struct error *err)
{
    if (!deadline_passed(d->quiet_until))
        return;
    log_error("the queue is stalled: %s", err->message);
    d->quiet_until = deadline_in(COMPLAINT_INTERVAL_MS);
}

/* True if deliveries are still waiting. */
static bool take_in_deliveries(struct dispatcher *d)
{
    struct deadline by = deadline_in(INTAKE_SLICE_MS);
    struct error err = {0};
    bool found = true;
    while (found && !deadline_passed(by)) {
        if (!intake_next(&d->worker, &found, &err)) {
            complain(d, &err);
            return false;
        }
    }
    return found;
}

static void dispatch(struct dispatcher *d, struct pool *pool)
{
    while (!take_signal(d)) {
        bool more = take_in_deliveries(d);
        struct error err = {0};
        if (!pool_tend(pool, &err) || !pool_fill(pool, &err))
            complain(d, &err);
        db_waiter_wait(d->waiter, d->signal_fd, deadline_in(more ? 0 : TICK_MS));
    }
}

static void drain(struct dispatcher *d, struct pool *pool)
{
    struct deadline by = deadline_in(d->worker.options.drain_ms);
    log_info("draining %zu jobs", pool_size(pool));
    for (;;) {
        struct error err = {0};
        if (!pool_tend(pool, &err))
            complain(d, &err);
        if (pool_size(pool) == 0 || deadline_passed(by))
            return;
        db_waiter_wait(d->waiter, -1, deadline_in(TICK_MS));
    }
}

static bool work_until_signal(struct dispatcher *d, struct error *err)
{
    AUTO(upkeep) upkeep = NULL;
    if (!upkeep_start(&d->worker, &upkeep, err))
        return false;
    AUTO(pool) pool = pool_new(&d->worker);
    dispatch(d, pool);
    drain(d, pool);
    return true;
}

int worker_main(const struct settings *settings)
{
    struct dispatcher d = {.worker.settings = settings, .signal_fd = -1};
    struct error err = {0};
    bool ok = dispatcher_open(&d, &err) && work_until_signal(&d, &err);
    if (!ok)
        log_error("%s", err.message);
    dispatcher_release(&d);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
