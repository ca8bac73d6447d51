#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

bool io_wait(int fd, short events, struct deadline by, struct error *err)
{
    for (;;) {
        struct pollfd p = {.fd = fd, .events = events};
        int ready = poll(&p, 1, deadline_left_ms(by));
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return error_errno(err, "poll");
        if (deadline_passed(by))
            return error_set(err, ERR_TIMEOUT, "timed out");
    }
}

bool io_read_some(int fd, void *to, size_t size, struct deadline by, size_t *got, struct error *err)
{
    for (;;) {
        if (!io_wait(fd, POLLIN, by, err))
            return false;
        ssize_t n = read(fd, to, size);
        if (n >= 0) {
            *got = (size_t)n;
            return true;
        }
        if (errno != EINTR && errno != EAGAIN)
            return error_errno(err, "read");
    }
}

bool io_read_exact(int fd, void *to, size_t size, struct deadline by, struct error *err)
{
    for (size_t done = 0, got = 0; done < size; done += got) {
        if (!io_read_some(fd, (char *)to + done, size - done, by, &got, err))
            return false;
        if (got == 0)
            return error_set(err, ERR_CLOSED, "the other end closed the connection");
    }
    return true;
}

bool io_read_all(int fd, struct deadline by, struct buf *out, struct error *err)
{
    for (;;) {
        char chunk[16 * KIB];
        size_t got = 0;
        if (!io_read_some(fd, chunk, sizeof chunk, by, &got, err))
            return false;
        if (got == 0)
            return true;
        buf_add(out, span_bytes(chunk, got));
        if (!buf_check(out, "the input", err))
            return false;
    }
}

bool io_write_all(int fd, struct span bytes, struct deadline by, struct error *err)
{
    while (bytes.len > 0) {
        ssize_t n = send(fd, bytes.data, bytes.len, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (n < 0 && errno == ENOTSOCK)
            n = write(fd, bytes.data, bytes.len);
        if (n >= 0)
            bytes = span_tail(bytes, bytes.len - (size_t)n);
        else if (errno != EINTR && errno != EAGAIN)
            return error_errno(err, "write");
        else if (!io_wait(fd, POLLOUT, by, err))
            return false;
    }
    return true;
}

bool io_socketpair(int *a, int *b, struct error *err)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
        return error_errno(err, "socketpair");
    *a = fds[0];
    *b = fds[1];
    return true;
}

bool io_pipe(int *read_end, int *write_end, struct error *err)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC) < 0)
        return error_errno(err, "pipe");
    *read_end = fds[0];
    *write_end = fds[1];
    return true;
}
