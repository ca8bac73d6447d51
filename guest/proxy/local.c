#include "guest/proxy/local.h"

#include <arpa/inet.h>
#include <poll.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "sandbox/wire/egress.h"

static int connect_to(const void *address, socklen_t size, int family)
{
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, address, size) < 0)
        fd_close(&fd);
    return fd;
}

int local_connect(const struct proxy_request *r)
{
    uint16_t port = 0;
    AUTO_FREE char *host = request_host(r, &port);
    bool named = strcasecmp(host, "localhost") == 0;
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 v6 = {
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int fd = -1;
    if (inet_pton(AF_INET, named ? "127.0.0.1" : host, &v4.sin_addr) == 1 &&
        inet_netof(v4.sin_addr) == IN_LOOPBACKNET && strcmp(host, EGRESS_ADDRESS) != 0)
        fd = connect_to(&v4, sizeof v4, AF_INET);
    if (fd < 0 && (named || strcmp(host, "::1") == 0))
        fd = connect_to(&v6, sizeof v6, AF_INET6);
    return fd;
}

/* The client's next request may be for someone else, so this one is the last. */
static void add_head(struct buf *out, const struct proxy_request *r)
{
    buf_addf(out, "%s %s HTTP/1.%d\r\n", r->method, r->target, !r->old);
    for (size_t i = 0; i < r->headers.len; i++) {
        if (!span_is_nocase(span_head(span_of(r->headers.items[i]), 11), "Connection:"))
            buf_addf(out, "%s\r\n", r->headers.items[i]);
    }
    buf_add_str(out, "Connection: close\r\n\r\n");
}

static bool copy_some(int from, int to)
{
    struct error err = {0};
    char chunk[16 * KIB];
    ssize_t got = read(from, chunk, sizeof chunk);
    return got > 0 && io_write_all(to, span_bytes(chunk, (size_t)got), DEADLINE_NEVER, &err);
}

void local_relay(struct proxy_stream *client, const struct proxy_request *r, int server)
{
    struct error err = {0};
    AUTO_BUF first = BUF_INIT(8 * MIB);
    if (strcmp(r->method, "CONNECT") != 0)
        add_head(&first, r);
    buf_add(&first, buf_span(&client->pending));
    if (!io_write_all(server, buf_span(&first), DEADLINE_NEVER, &err))
        return;

    struct pollfd p[] = {{.fd = client->fd, .events = POLLIN}, {.fd = server, .events = POLLIN}};
    while (poll(p, ARRAY_LEN(p), -1) > 0) {
        if (p[0].revents != 0 && !copy_some(client->fd, server)) {
            shutdown(server, SHUT_WR);
            p[0].fd = -1;
        }
        if (p[1].revents != 0 && !copy_some(server, client->fd))
            return;
    }
}
