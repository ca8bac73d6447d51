#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

#include "guest/agent/agent.h"

#define RETRY_MS 10

/* The first path that matches, for the caller to free, or NULL. */
static char *find(const char *pattern)
{
    glob_t found = {0};
    char *path = glob(pattern, 0, NULL, &found) == 0 ? xstrdup(found.gl_pathv[0]) : NULL;
    globfree(&found);
    return path;
}

static int open_serial(unsigned number)
{
    /* A port appears, and is then connected, some time after its device. Until
     * then a read would see the end of the stream. */
    AUTO_FREE char *pattern = xasprintf("/dev/vport*p%u", number);
    struct pollfd port = {.fd = -1, .events = POLLOUT};
    for (;; deadline_sleep(deadline_in(RETRY_MS))) {
        AUTO_FREE char *path = find(pattern);
        if (port.fd < 0 && path != NULL)
            port.fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
        if (poll(&port, 1, 0) == 1 && port.revents == POLLOUT)
            return port.fd;
    }
}

static int listen_vsock(unsigned number)
{
    struct sockaddr_vm address = {
        .svm_family = AF_VSOCK, .svm_port = number, .svm_cid = VMADDR_CID_ANY};
    int fd = must(socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0), "vsock");
    must(bind(fd, (struct sockaddr *)&address, sizeof address), "binding to vsock");
    must(listen(fd, 4), "listening on vsock");
    return fd;
}

struct port port_open(unsigned serial_port, unsigned vsock_port)
{
    AUTO_FREE char *device = find("/sys/bus/virtio/drivers/virtio_console/virtio*");
    if (device != NULL)
        return (struct port){.fd = open_serial(serial_port)};
    return (struct port){.fd = listen_vsock(vsock_port), .is_vsock = true};
}

int port_accept(struct port port)
{
    if (!port.is_vsock)
        return must(fcntl(port.fd, F_DUPFD_CLOEXEC, 0), "dup");
    for (;;) {
        struct sockaddr_vm peer = {0};
        socklen_t size = sizeof peer;
        AUTO_FD fd =
            accept4(port.fd, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0 && peer.svm_cid == VMADDR_CID_HOST)
            return TAKE_FD(fd);
    }
}
