#include "webhooks/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "base/deadline.h"
#include "base/span.h"

/* A predecessor that was just killed may take a moment to let go of the port. */
#define BIND_PATIENCE_MS SECOND_MS
#define BIND_PAUSE_MS 20

/* The receiver checks its memory between turns, and one turn can read 256 of these
 * buffers. The kernel doubles this size; left to itself, it grows one to megabytes. */
#define RECEIVE_BUFFER_BYTES (128 * 1024)

static bool split_address(const char *address, char **host, char **port, struct error *err)
{
    struct span text = span_trim(span_of(address));
    const char *colon = text.len == 0 ? NULL : memrchr(text.data, ':', text.len);
    size_t name_len = colon == NULL ? text.len : (size_t)(colon - text.data);
    struct span name = span_head(text, name_len);
    struct span digits = span_tail(text, colon == NULL ? 0 : text.len - name_len - 1);
    bool bracketed = span_ends(name, "]") && span_skip(&name, "[");
    uint64_t number = 0;
    if (!span_to_number(digits, UINT16_MAX, &number) || (!bracketed && span_has_byte(name, ':')))
        return error_set(err, ERR_INVALID,
                         "expected HOST:PORT, such as 127.0.0.1:8080 or [::]:8080, not \"%s\"",
                         address);
    *host = span_dup(span_head(name, bracketed ? name.len - 1 : name.len));
    *port = span_dup(digits);
    return true;
}

/* Returns -1 with errno set. */
static int listen_at(const struct addrinfo *at)
{
    static const int on = 1, off = 0, receive_buffer = RECEIVE_BUFFER_BYTES;
    AUTO_FD fd = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &receive_buffer, sizeof receive_buffer);
    if (at->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    struct deadline by = deadline_in(BIND_PATIENCE_MS);
    while (bind(fd, at->ai_addr, at->ai_addrlen) < 0) {
        if (errno != EADDRINUSE || deadline_passed(by))
            return -1;
        deadline_sleep(deadline_in(BIND_PAUSE_MS));
    }
    return listen(fd, SOMAXCONN) < 0 ? -1 : TAKE_FD(fd);
}

static bool listen_on_host(const char *host, const char *port, int *fd, struct error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host, port, &hints, &found);
    if (failure != 0)
        return error_set(err, ERR_INVALID, "cannot resolve %s: %s", host, gai_strerror(failure));

    /* Go on only past an address that this machine lacks, not past one in use. */
    for (const struct addrinfo *at = found; at != NULL; at = at->ai_next) {
        if ((*fd = listen_at(at)) >= 0)
            break;
        failure = errno;
        if (failure != EAFNOSUPPORT && failure != EADDRNOTAVAIL)
            break;
    }
    freeaddrinfo(found);
    errno = failure;
    return *fd >= 0 || error_errno(err, "cannot listen on port %s of %s", port, host);
}

bool listener_open(const char *address, int *fd, struct error *err)
{
    AUTO_FREE char *host = NULL;
    AUTO_FREE char *port = NULL;
    *fd = -1;
    if (!split_address(address, &host, &port, err))
        return false;
    if (host[0] != '\0')
        return listen_on_host(host, port, fd, err);
    return listen_on_host("::", port, fd, err) || listen_on_host("0.0.0.0", port, fd, err);
}

char *listener_address(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t len = sizeof address;
    char host[NI_MAXHOST] = "?";
    char port[NI_MAXSERV] = "?";
    if (getsockname(fd, (struct sockaddr *)&address, &len) == 0)
        getnameinfo((struct sockaddr *)&address, len, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return xasprintf(address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
