#include "sandbox/vm/watch.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/thread.h"

/* A guest sees a full host as a failing disk. Its files are then damaged, and its code
 * would get the blame, even if there is room again by the time that a command ends. */
#define DISK_CHECK_MS 50

struct watch {
    const struct vmm *vmm;
    const struct drive *drive;
    struct deadline check_disk_at;
    int64_t ttl_ms;
    struct deadline end_of_life;

    pthread_t thread;
    bool running;
    int doorbell; /* an eventfd, which ends the thread */
    struct error failure;
};

static bool step(struct watch *watch, bool *is_over, struct error *err)
{
    enum { OUTPUT, EXIT, DOORBELL };
    struct pollfd fds[] = {
        [OUTPUT] = {.fd = jail_output_fd(watch->vmm->jail), .events = POLLIN},
        [EXIT] = {.fd = jail_exit_fd(watch->vmm->jail), .events = POLLIN},
        [DOORBELL] = {.fd = watch->doorbell, .events = POLLIN},
    };
    poll(fds, ARRAY_LEN(fds), deadline_left_ms(watch->check_disk_at));
    if (deadline_passed(watch->check_disk_at)) {
        watch->check_disk_at = deadline_in(DISK_CHECK_MS);
        if (!drive_check(watch->drive, err))
            return false;
    }
    if (deadline_passed(watch->end_of_life))
        return error_set(err, ERR_TIMEOUT, "the VM reached the end of its life, after %jd s",
                         (intmax_t)(watch->ttl_ms / SECOND_MS));
    if (fds[EXIT].revents != 0)
        jail_kill(watch->vmm->jail);
    if (fds[OUTPUT].revents != 0 && !jail_read_output(watch->vmm->jail))
        return error_set(err, ERR_CLOSED, "the VMM ended");
    *is_over = fds[DOORBELL].revents != 0;
    return true;
}

static void *run(void *context)
{
    struct watch *watch = context;
    for (bool is_over = false; step(watch, &is_over, &watch->failure);) {
        if (is_over)
            return NULL;
    }
    if (watch->failure.kind == ERR_CLOSED)
        jail_explain(watch->vmm->jail, &watch->failure);
    jail_kill(watch->vmm->jail);
    shutdown(watch->vmm->calls, SHUT_RDWR);
    shutdown(watch->vmm->streams, SHUT_RDWR);
    return NULL;
}

bool watch_start(const struct vmm *vmm, const struct drive *drive, int64_t ttl_ms,
                 struct watch **out, struct error *err)
{
    AUTO_FD doorbell = eventfd(0, EFD_CLOEXEC);
    if (doorbell < 0)
        return error_errno(err, "cannot watch the VM");
    AUTO_FREE struct watch *watch = xcalloc(1, sizeof *watch);
    *watch = (struct watch){.vmm = vmm,
                            .drive = drive,
                            .ttl_ms = ttl_ms,
                            .end_of_life = deadline_in(ttl_ms),
                            .doorbell = doorbell};
    if (!thread_start(run, watch, &watch->thread, err))
        return false;
    watch->running = true;
    doorbell = -1;
    *out = TAKE(watch);
    return true;
}

static void join(struct watch *watch)
{
    eventfd_write(watch->doorbell, 1);
    if (watch->running)
        pthread_join(watch->thread, NULL);
    watch->running = false;
}

bool watch_end(struct watch *watch, struct error *err)
{
    join(watch);
    if (watch->failure.kind == ERR_NONE)
        return true;
    *err = watch->failure;
    return false;
}

void watch_free(struct watch *watch)
{
    if (watch == NULL)
        return;
    join(watch);
    fd_close(&watch->doorbell);
    free(watch);
}
