#include "sandbox/disk/drive.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/thread.h"
#include "sandbox/disk/fuse.h"
#include "sandbox/disk/nbd.h"
#include "sandbox/jail/scratch.h"

struct drive {
    struct disk *disk;
    enum drive_kind kind;
    int ours;
    int theirs;

    pthread_t thread;
    bool running;
    int doorbell; /* an eventfd, which ends the thread */
    struct error failure;
    atomic_bool failed; /* set after `failure` */
};

bool drive_probe(enum drive_kind kind, struct error *err)
{
    AUTO_FD device = -1;
    AUTO_FD file = -1;
    return kind != DRIVE_FUSE || fuse_mount(&device, &file, err);
}

static bool answer_all(struct drive *drive, struct error *err)
{
    enum { REQUEST, DOORBELL };
    AUTO_FREE char *room = xcalloc(1, MAX_OF(NBD_CHUNK, FUSE_MESSAGE_MAX));
    for (;;) {
        struct pollfd fds[] = {[REQUEST] = {.fd = drive->ours, .events = POLLIN},
                               [DOORBELL] = {.fd = drive->doorbell, .events = POLLIN}};
        if (poll(fds, ARRAY_LEN(fds), -1) <= 0)
            continue;
        if (fds[DOORBELL].revents != 0)
            return true;
        bool answered = drive->kind == DRIVE_NBD ? nbd_answer(drive->ours, drive->disk, room, err)
                                                 : fuse_answer(drive->ours, drive->disk, room, err);
        if (!answered)
            return err->kind == ERR_CLOSED;
    }
}

static void *serve(void *context)
{
    struct drive *drive = context;
    if (answer_all(drive, &drive->failure))
        return NULL;
    if (drive->failure.kind == ERR_PROTOCOL)
        error_record_context(&drive->failure, "the VMM broke the protocol of its disk");
    else
        drive->failure.kind = ERR_UNAVAILABLE;
    drive->failed = true;

    /* Else the VMM would wait for its answer, and under FUSE not even SIGKILL would end it. */
    if (drive->kind == DRIVE_FUSE)
        fd_close(&drive->ours);
    else
        shutdown(drive->ours, SHUT_RDWR);
    return NULL;
}

static bool connect_ends(struct drive *drive, struct error *err)
{
    if (drive->kind == DRIVE_FUSE)
        return fuse_mount(&drive->ours, &drive->theirs, err);
    return io_socketpair(&drive->ours, &drive->theirs, err) &&
           nbd_greet(drive->ours, drive->disk, err);
}

static bool start_serving(struct drive *drive, struct error *err)
{
    drive->doorbell = eventfd(0, EFD_CLOEXEC);
    if (drive->doorbell < 0)
        return error_errno(err, "eventfd");
    drive->running = connect_ends(drive, err) && thread_start(serve, drive, &drive->thread, err);
    return drive->running;
}

bool drive_start(struct disk *disk, enum drive_kind kind, struct drive **out, struct error *err)
{
    AUTO(drive) drive = xcalloc(1, sizeof *drive);
    *drive = (struct drive){.disk = disk,
                            .kind = disk_is_whole(disk) ? DRIVE_FILE : kind,
                            .ours = -1,
                            .theirs = -1,
                            .doorbell = -1};
    if (drive->kind != DRIVE_FILE && !start_serving(drive, err))
        return error_wrap(err, "cannot serve the VM's disk");
    *out = TAKE(drive);
    return true;
}

int drive_fd(const struct drive *drive)
{
    return drive->kind == DRIVE_FILE ? disk_file(drive->disk) : drive->theirs;
}

bool drive_check(const struct drive *drive, struct error *err)
{
    if (!scratch_check_room(disk_file(drive->disk), err))
        return false;
    if (!drive->failed)
        return true;
    *err = drive->failure;
    return false;
}

void drive_stop(struct drive *drive)
{
    if (!drive->running)
        return;
    eventfd_write(drive->doorbell, 1);
    if (drive->kind == DRIVE_NBD)
        shutdown(drive->ours, SHUT_RDWR);
    pthread_join(drive->thread, NULL);
    drive->running = false;
}

void drive_free(struct drive *drive)
{
    if (drive == NULL)
        return;
    drive_stop(drive);
    fd_close(&drive->ours);
    fd_close(&drive->theirs);
    fd_close(&drive->doorbell);
    free(drive);
}
