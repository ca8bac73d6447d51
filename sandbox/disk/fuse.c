/* fuse.c: five of the kernel's requests are all that one file needs. libfuse would
 * mount it by a name, and through a program that is setuid root. */
#include "sandbox/disk/fuse.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* The first with `max_pages`: Linux 4.20. */
#define PROTOCOL_MINOR 28
#define PAGE_BYTES (4 * KIB)
#define MODE (S_IFREG | 0666)

/* A jail may have another user id. */
static bool configure(int context, int device)
{
    const struct {
        const char *name;
        unsigned value;
    } options[] = {{"fd", (unsigned)device},
                   {"rootmode", MODE},
                   {"user_id", geteuid()},
                   {"group_id", getegid()},
                   {"max_read", FUSE_PAYLOAD_MAX}};
    for (size_t i = 0; i < ARRAY_LEN(options); i++) {
        /* The mode is read as octal, and so is any number with a leading zero. */
        AUTO_FREE char *value = xasprintf("%#o", options[i].value);
        if (fsconfig(context, FSCONFIG_SET_STRING, options[i].name, value, 0) < 0)
            return false;
    }
    return fsconfig(context, FSCONFIG_SET_FLAG, "allow_other", NULL, 0) == 0 &&
           fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
}

bool fuse_mount(int *device, int *file, struct error *err)
{
    AUTO_FD opened = open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (opened < 0)
        return error_errno(err, "cannot open /dev/fuse");
    AUTO_FD context = fsopen("fuse", FSOPEN_CLOEXEC);
    if (context < 0 || !configure(context, opened))
        return error_errno(err, "cannot make a FUSE file system");
    *file =
        fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
    if (*file < 0)
        return error_errno(err, "cannot mount a FUSE file system");
    *device = TAKE_FD(opened);
    return true;
}

struct fuse_exchange {
    int device;
    struct disk *disk;
    struct fuse_in_header head;
    struct span body;
    char *message; /* holds the body, and may be reused once that is read */
};

static bool reply(const struct fuse_exchange *x, int error_number, void *body, size_t len,
                  struct error *err)
{
    struct fuse_out_header head = {
        .len = (uint32_t)(sizeof head + len), .error = -error_number, .unique = x->head.unique};
    const struct iovec parts[] = {{&head, sizeof head}, {body, len}};

    /* ENOENT: whoever asked has been killed. */
    return writev(x->device, parts, ARRAY_LEN(parts)) >= 0 || errno == ENOENT ||
           error_errno(err, "cannot answer on /dev/fuse");
}

static bool take(struct span *body, void *to, size_t len, struct error *err)
{
    struct span bytes;
    if (!span_take(body, len, &bytes))
        return error_set(err, ERR_PROTOCOL, "a malformed request");
    memcpy(to, bytes.data, len);
    return true;
}

static bool answer_init(const struct fuse_exchange *x, struct error *err)
{
    struct fuse_init_out out = {.major = FUSE_KERNEL_VERSION,
                                .minor = PROTOCOL_MINOR,
                                .flags = FUSE_BIG_WRITES | FUSE_MAX_PAGES,
                                .max_write = FUSE_PAYLOAD_MAX,
                                .max_pages = FUSE_PAYLOAD_MAX / PAGE_BYTES};
    return reply(x, 0, &out, sizeof out, err);
}

static bool answer_getattr(const struct fuse_exchange *x, struct error *err)
{
    struct fuse_attr_out out = {.attr = {.ino = FUSE_ROOT_ID,
                                         .size = disk_size(x->disk),
                                         .mode = MODE,
                                         .nlink = 1,
                                         .uid = geteuid(),
                                         .gid = getegid()}};
    return reply(x, 0, &out, sizeof out, err);
}

/* The host has the disk's files in its cache already. */
static bool answer_open(const struct fuse_exchange *x, struct error *err)
{
    struct fuse_open_out out = {.open_flags = FOPEN_DIRECT_IO};
    return reply(x, 0, &out, sizeof out, err);
}

static bool answer_read(struct fuse_exchange *x, struct error *err)
{
    struct fuse_read_in in;
    if (!take(&x->body, &in, sizeof in, err))
        return false;
    uint64_t at = MIN_OF(in.offset, disk_size(x->disk));
    size_t len = MIN_OF(MIN_OF(in.size, FUSE_PAYLOAD_MAX), disk_size(x->disk) - at);
    return disk_read(x->disk, at, x->message, len, err) && reply(x, 0, x->message, len, err);
}

static bool answer_write(struct fuse_exchange *x, struct error *err)
{
    struct fuse_write_in in;
    if (!take(&x->body, &in, sizeof in, err) || !disk_write(x->disk, in.offset, x->body, err))
        return false;
    struct fuse_write_out out = {.size = (uint32_t)x->body.len};
    return reply(x, 0, &out, sizeof out, err);
}

bool fuse_answer(int device, struct disk *disk, char message[static FUSE_MESSAGE_MAX],
                 struct error *err)
{
    ssize_t n = read(device, message, FUSE_MESSAGE_MAX);
    if (n < 0)
        return errno == EAGAIN || errno == ENOENT || error_errno(err, "cannot read /dev/fuse");
    struct fuse_exchange x = {
        .device = device, .disk = disk, .body = span_bytes(message, (size_t)n), .message = message};
    if (!take(&x.body, &x.head, sizeof x.head, err))
        return false;
    switch (x.head.opcode) {
    case FUSE_INIT:
        return answer_init(&x, err);
    case FUSE_GETATTR:
        return answer_getattr(&x, err);
    case FUSE_OPEN:
        return answer_open(&x, err);
    case FUSE_READ:
        return answer_read(&x, err);
    case FUSE_WRITE:
        return answer_write(&x, err);
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
    case FUSE_INTERRUPT:
        return true;
    default:
        /* To a flush or a sync, the kernel takes this as success. */
        return reply(&x, ENOSYS, NULL, 0, err);
    }
}
