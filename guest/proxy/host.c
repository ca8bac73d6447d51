#include "guest/proxy/host.h"

#include <sys/socket.h>
#include <sys/un.h>

int host_connect(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = EGRESS_SOCKET};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        fd_close(&fd);
    return fd;
}

bool host_resolves(struct span name)
{
    struct error err = {0};
    AUTO_FD fd = host_connect();
    AUTO_BUF answer = BUF_INIT(1);
    uint32_t type = 0;
    return fd >= 0 && frame_write(fd, EGRESS_LOOKUP, name, DEADLINE_NEVER, &err) &&
           frame_read(fd, DEADLINE_NEVER, &type, &answer, &err) && type == EGRESS_ANSWER &&
           span_is(buf_span(&answer), "1");
}
