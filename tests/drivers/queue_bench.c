/* queue_bench COUNT: fills the queue with that many jobs, then prints the median
 * microseconds of a claim. It uses the database that the settings name. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "app/store/work/jobs.h"

#define REPOSITORIES 50
#define CLAIMS 301

struct filling {
    uint64_t next;
    uint64_t end;
};

static bool fill(struct db *db, void *context, struct error *err)
{
    for (struct filling *f = context; f->next < f->end; f->next++) {
        AUTO_FREE char *lane = xasprintf("review:%" PRIu64, f->next);
        struct job_spec spec = {
            .queue = JOB_REVIEW,
            .lane = lane,
            .repository_id = (int64_t)(f->next % REPOSITORIES),
            .delivery = "",
        };
        if (!jobs_add(db, &spec, err))
            return false;
    }
    return true;
}

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int compare(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* Each job that is taken is replaced, so the queue keeps its length. */
static bool measure(struct db *db, uint64_t count, int64_t *median_us, struct error *err)
{
    struct filling filling = {0, count};
    int64_t took_us[CLAIMS];
    for (size_t i = 0; i < CLAIMS; i++, filling.end++) {
        AUTO_JOB job = {0};
        if (!db_transaction(db, fill, &filling, err))
            return false;
        int64_t start_us = now_us();
        if (!jobs_claim(db, JOB_REVIEW, MINUTE_MS, &job, err))
            return false;
        took_us[i] = now_us() - start_us;
        if (!jobs_finish(db, &job, err))
            return false;
    }
    qsort(took_us, CLAIMS, sizeof *took_us, compare);
    *median_us = took_us[CLAIMS / 2];
    return true;
}

int main(int argc, char **argv)
{
    uint64_t count = 0;
    if (argc != 2 || !span_to_number(span_of(argv[1]), INT32_MAX, &count))
        return 2;
    AUTO(settings) settings = NULL;
    AUTO(db) db = NULL;
    struct error err = {0};
    int64_t median_us = 0;
    if (!settings_load(NULL, SETTINGS_ALL, &settings, &err) ||
        !db_open(settings, &work_schema, DB_WRITE, &db, &err) ||
        !measure(db, count, &median_us, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    printf("%" PRId64 "\n", median_us);
    return 0;
}
