#include "app/worker/pool.h"

#include <stdlib.h>

#include "app/worker/events/triage.h"
#include "app/worker/runs/attempt.h"
#include "base/log.h"
#include "base/thread.h"

/* These only wait for GitHub, which takes at most 100 calls at once from one installation. */
#define QUICK_TASKS 8

struct seat {
    struct seat *next;
    struct task task;
    enum job_queue queue;
    pthread_t thread;
    struct deadline renew_by;
    atomic_bool done;
};

struct pool {
    const struct worker *worker;
    struct seat *seats;
    int64_t taken[JOB_QUEUE_COUNT];
};

struct pool *pool_new(const struct worker *worker)
{
    struct pool *pool = xcalloc(1, sizeof *pool);
    pool->worker = worker;
    return pool;
}

size_t pool_size(const struct pool *pool)
{
    return (size_t)(pool->taken[JOB_QUICK] + pool->taken[JOB_REVIEW]);
}

static void seat_free(struct seat *seat)
{
    if (!seat)
        return;
    github_repo_free(seat->task.repo);
    job_release(&seat->task.job);
    free(seat);
}
DEFINE_CLEANUP(seat)

static void vacate(struct pool *pool, struct seat **link)
{
    struct seat *seat = *link;
    pthread_join(seat->thread, NULL);
    *link = seat->next;
    pool->taken[seat->queue]--;
    seat_free(seat);
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    for (struct seat *seat = pool->seats; seat; seat = seat->next)
        seat->task.dropped = true;
    while (pool->seats)
        vacate(pool, &pool->seats);
    free(pool);
}

static void *work(void *context)
{
    struct seat *seat = context;
    struct task *task = &seat->task;
    log_set_ids(task->job.delivery, task->job.run_id);
    if (task->job.run_id)
        perform_run(task);
    else
        triage_event(task);

    /* The seat is free now, and so is the job's lane, for any worker. */
    seat->done = true;
    struct error err = {0};
    if (!db_notify(task->worker->db, &err))
        log_debug("waking the workers: %s", err.message);
    return NULL;
}

static struct deadline next_renewal(const struct pool *pool)
{
    return deadline_in(pool->worker->options.lease_ms / 4);
}

static bool fill_queue(struct pool *pool, enum job_queue queue, int64_t room, struct error *err)
{
    const struct worker *worker = pool->worker;
    while (pool->taken[queue] < room) {
        AUTO(seat) seat = xcalloc(1, sizeof *seat);
        seat->task.worker = worker;
        seat->queue = queue;
        seat->renew_by = next_renewal(pool);
        if (!jobs_claim(worker->db, queue, worker->options.lease_ms, &seat->task.job, err))
            return false;
        if (!seat->task.job.id)
            break;
        if (!thread_start(work, seat, &seat->thread, err))
            return false;
        seat->next = pool->seats;
        pool->seats = TAKE(seat);
        pool->taken[queue]++;
    }
    return true;
}

bool pool_fill(struct pool *pool, struct error *err)
{
    return fill_queue(pool, JOB_QUICK, QUICK_TASKS, err) &&
           fill_queue(pool, JOB_REVIEW, pool->worker->options.reviews, err);
}

static bool tend_seat(const struct pool *pool, struct seat *seat, struct error *err)
{
    bool renew = deadline_passed(seat->renew_by);
    if (!task_refresh(&seat->task, renew, err))
        return err->kind == ERR_CLOSED;
    if (renew)
        seat->renew_by = next_renewal(pool);
    return true;
}

bool pool_tend(struct pool *pool, struct error *err)
{
    for (struct seat **link = &pool->seats; *link;) {
        if ((*link)->done)
            vacate(pool, link);
        else
            link = &(*link)->next;
    }
    for (struct seat *seat = pool->seats; seat; seat = seat->next) {
        if (!tend_seat(pool, seat, err))
            return false;
    }
    return true;
}
