/* All that a stranger sends on one connection, through h2o and up to the signature's check. */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/fuzz/fuzz.h"
#include "webhooks/delivery.h"

static struct receiver *receiver;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static socklen_t address_len = sizeof address;

static void handle(void *context, struct request *request)
{
    static const char *const secrets[] = {"a secret", NULL};
    struct error err = {0};
    struct delivery delivery;
    (void)context;
    if (delivery_verify(request, secrets, &delivery, &err) && !span_is(delivery.body, "{}"))
        abort();
    request_answer_line(request, 200, "read");
}

/* Given no name, the kernel picks an abstract one. */
static void start_receiver(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) < 0 || listen(fd, 1) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &address_len) < 0)
        abort();
    receiver = receiver_new(fd, handle, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (receiver == NULL)
        start_receiver();
    AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (connect(fd, (struct sockaddr *)&address, address_len) < 0 ||
        send(fd, data, MIN_OF(size, 16 * KIB), 0) < 0 || shutdown(fd, SHUT_WR) < 0)
        abort();
    char answer[4 * KIB];
    do {
        receiver_turn(receiver);
        while (recv(fd, answer, sizeof answer, 0) > 0)
            continue;
    } while (receiver_counts(receiver)->connections > 0);
    return 0;
}
