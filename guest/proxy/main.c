/* The guest's proxy: it looks like the internet to the guest's programs, and
 * turns what they ask into frames for the host. It decides nothing and holds no
 * secret, so a guest that subverts it gains nothing.
 *
 * The agent starts it as root. It closes standard output when it is ready. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <grp.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/thread.h"
#include "guest/proxy/dns.h"
#include "guest/proxy/host.h"
#include "guest/proxy/local.h"
#include "guest/proxy/relay.h"
#include "guest/proxy/tls.h"
#include "guest/proxy/trust.h"

#define PROXY_ID 999
#define DNS_PORT 53
#define RETRY_MS 100

static const uint16_t http_ports[] = {80, 443, EGRESS_PROXY_PORT};

/* False when the connection is over. */
static bool serve_request(struct proxy_stream *client)
{
    AUTO_REQUEST r = {0};
    if (!request_read_head(client, &r))
        return false;
    bool tunnel = strcmp(r.method, "CONNECT") == 0;
    if (tunnel && !stream_write(client, span_of("HTTP/1.1 200 Connected\r\n\r\n")))
        return false;

    AUTO_FD server = client->tls == NULL && !r.https ? local_connect(&r) : -1;
    if (server >= 0) {
        local_relay(client, &r, server);
        return false;
    }
    if (!tunnel)
        return relay_request(client, &r);

    /* The host hears of the name even if no HTTP follows. */
    uint16_t port = 0;
    AUTO_FREE char *host = request_host(&r, &port);
    host_resolves(span_of(host));
    return stream_detect_tls(client, host);
}

static void *serve_client(void *context)
{
    AUTO_FREE struct proxy_stream *client = context;
    bool open = stream_detect_tls(client, EGRESS_ADDRESS);
    while (open)
        open = serve_request(client);
    stream_close(client);
    return NULL;
}

static void accept_client(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0) {
        deadline_sleep(deadline_in(RETRY_MS)); /* out of descriptors, most likely */
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct proxy_stream *client = xcalloc(1, sizeof *client);
    *client = STREAM_INIT(fd);
    struct error err = {0};
    pthread_t thread;
    if (thread_start(serve_client, client, &thread, &err)) {
        pthread_detach(thread);
    } else {
        stream_close(client);
        free(client);
    }
}

static void *serve_dns(void *context)
{
    const int *fd = context;
    for (;;) {
        char query[DNS_MESSAGE_MAX];
        struct sockaddr_in peer;
        socklen_t size = sizeof peer;
        AUTO_BUF reply = BUF_INIT(DNS_MESSAGE_MAX);
        ssize_t got = recvfrom(*fd, query, sizeof query, 0, (struct sockaddr *)&peer, &size);
        if (got > 0 && dns_reply(span_bytes(query, (size_t)got), host_resolves, &reply))
            sendto(*fd, reply.data, reply.len, 0, (struct sockaddr *)&peer, size);
    }
    return NULL;
}

static bool open_port(int type, uint16_t port, int *out, struct error *err)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(port),
                                  .sin_addr.s_addr = inet_addr(EGRESS_ADDRESS)};
    AUTO_FD fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
        return error_errno(err, "cannot listen on port %u", port);
    *out = TAKE_FD(fd);
    return true;
}

static bool drop_root(struct error *err)
{
    if (setgroups(0, NULL) < 0 || setgid(PROXY_ID) < 0 || setuid(PROXY_ID) < 0)
        return error_errno(err, "cannot give up root");
    return true;
}

/* The descriptor stays taken, so that no socket becomes standard output. */
static bool announce_ready(struct error *err)
{
    AUTO_FD nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nothing < 0 || dup2(nothing, STDOUT_FILENO) < 0)
        return error_errno(err, "cannot close standard output");
    return true;
}

static bool start(struct pollfd *listeners, int *dns, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(http_ports); i++) {
        listeners[i].events = POLLIN;
        if (!open_port(SOCK_STREAM, http_ports[i], &listeners[i].fd, err))
            return false;
    }
    pthread_t thread;
    return open_port(SOCK_DGRAM, DNS_PORT, dns, err) && tls_init(err) &&
           trust_install(tls_authority(), err) && drop_root(err) &&
           thread_start(serve_dns, dns, &thread, err) && announce_ready(err);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    umask(022);
    struct error err = {0};
    struct pollfd listeners[ARRAY_LEN(http_ports)];
    int dns = -1;
    if (!start(listeners, &dns, &err)) {
        fprintf(stderr, "proxy: %s\n", err.message);
        return 1;
    }
    for (;;) {
        if (poll(listeners, ARRAY_LEN(listeners), -1) <= 0)
            continue;
        for (size_t i = 0; i < ARRAY_LEN(listeners); i++) {
            if (listeners[i].revents != 0)
                accept_client(listeners[i].fd);
        }
    }
}
