#include "app/worker/pool.h"

#include <stdlib.h>

#include "app/worker/events/triage.h"
#include "app/worker/jobs/faults.h"
#include "app/worker/runs/attempt.h"
#include "base/log.h"
#include "base/thread.h"

/* Quick jobs only wait for GitHub, which takes at most 100 calls at once from one installation. */
#define QUICK_TASKS 8

struct pool_thread {
    struct pool_thread *next;
    struct task task;
    enum job_queue queue;
    pthread_t thread;
    struct deadline renew_by;
    atomic_bool done;
};

struct pool {
    const struct worker *worker;
    struct pool_thread *threads;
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

static void pool_thread_free(struct pool_thread *running)
{
    if (!running)
        return;
    github_repo_free(running->task.repo);
    job_release(&running->task.job);
    free(running);
}
DEFINE_CLEANUP(pool_thread)

static void join_thread(struct pool *pool, struct pool_thread **link)
{
    struct pool_thread *running = *link;
    pthread_join(running->thread, NULL);
    *link = running->next;
    pool->taken[running->queue]--;
    pool_thread_free(running);
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    for (struct pool_thread *running = pool->threads; running; running = running->next)
        running->task.dropped = true;
    while (pool->threads)
        join_thread(pool, &pool->threads);
    free(pool);
}

static void *work(void *context)
{
    struct pool_thread *running = context;
    struct task *task = &running->task;
    log_set_ids(task->job.delivery, task->job.run_id);
    if (task->job.run_id)
        attempt_run(task);
    else
        triage_event(task);

    /* Any worker may now claim the next job of this lane, and we have room for one. */
    running->done = true;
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
        AUTO(pool_thread) running = xcalloc(1, sizeof *running);
        running->task.worker = worker;
        running->queue = queue;
        running->renew_by = next_renewal(pool);
        if (!jobs_claim(worker->db, queue, worker->options.lease_ms, &running->task.job, err))
            return false;
        if (!running->task.job.id)
            break;
        if (!thread_start(work, running, &running->thread, err))
            return false;
        running->next = pool->threads;
        pool->threads = TAKE(running);
        pool->taken[queue]++;
    }
    return true;
}

bool pool_fill(struct pool *pool, struct error *err)
{
    int64_t reviews = faults_has(FAULT_IMAGE) ? 0 : pool->worker->options.reviews;
    return fill_queue(pool, JOB_QUICK, QUICK_TASKS, err) &&
           fill_queue(pool, JOB_REVIEW, reviews, err);
}

static bool tend_thread(const struct pool *pool, struct pool_thread *running, struct error *err)
{
    bool renew = deadline_passed(running->renew_by);
    if (!task_refresh(&running->task, renew, err))
        return err->kind == ERR_CLOSED;
    if (renew)
        running->renew_by = next_renewal(pool);
    return true;
}

bool pool_tend(struct pool *pool, struct error *err)
{
    for (struct pool_thread **link = &pool->threads; *link;) {
        if ((*link)->done)
            join_thread(pool, link);
        else
            link = &(*link)->next;
    }
    for (struct pool_thread *running = pool->threads; running; running = running->next) {
        if (!tend_thread(pool, running, err))
            return false;
    }
    return true;
}
