/* The dispatcher: the one thread that empties the inbox, claims jobs and keeps
 * their leases. It talks to the database only, so GitHub cannot hold it up. */
#include "app/worker/worker.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/worker/events/intake.h"
#include "app/worker/jobs/faults.h"
#include "app/worker/jobs/upkeep.h"
#include "app/worker/pool.h"
#include "app/worker/runs/submodule_tokens.h"
#include "base/log.h"

/* No notice is given when a delay or a lease runs out. */
#define TICK_MS 500

/* A flood of deliveries must not keep leases from being renewed. */
#define INTAKE_SLICE_MS 200

#define IMAGE_INTERVAL_MS (2 * SECOND_MS)

struct dispatcher {
    struct worker worker;
    struct db_waiter *waiter;
    int signal_fd;
    struct deadline next_image_check;
};

bool worker_check_settings(const struct settings *settings, struct error *err)
{
    AUTO_WORKER_OPTIONS options = {0};
    AUTO(github_app) app = NULL;
    return worker_options_load(settings, &options, err) && submodule_tokens_check(settings, err) &&
           github_app_new(settings, &app, err);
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

    faults_verify_database(w->settings);
    if (faults_has(FAULT_DATABASE))
        return true;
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

/* *more says that deliveries are still waiting. */
static bool take_in_deliveries(struct dispatcher *d, bool *more, struct error *err)
{
    struct deadline by = deadline_in(INTAKE_SLICE_MS);
    for (*more = true; *more && !deadline_passed(by);) {
        if (!intake_next(&d->worker, more, err))
            return false;
    }
    return true;
}

static void look_for_faults(struct dispatcher *d)
{
    if (db_is_damaged(d->worker.db))
        faults_set(FAULT_DATABASE, "work.db in the data folder is damaged");
    if (deadline_passed(d->next_image_check)) {
        faults_look_for_image(d->worker.settings);
        d->next_image_check = deadline_in(IMAGE_INTERVAL_MS);
    }
}

/* True if deliveries are still waiting. With a damaged database they stay in the inbox,
 * where they outlast its repair. */
static bool take_work(struct dispatcher *d, struct pool *pool)
{
    struct error err = {0};
    bool more = false;
    bool sound = !faults_has(FAULT_DATABASE);
    bool taken = !sound || take_in_deliveries(d, &more, &err);
    bool tended = pool_tend(pool, &err);
    bool filled = !sound || (tended && pool_fill(pool, &err));
    faults_set(FAULT_QUEUE, taken && tended && filled ? NULL : err.message);
    return taken && more;
}

static void dispatch(struct dispatcher *d, struct pool *pool)
{
    while (!take_signal(d)) {
        look_for_faults(d);
        bool more = take_work(d, pool);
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
            faults_set(FAULT_QUEUE, err.message);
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
