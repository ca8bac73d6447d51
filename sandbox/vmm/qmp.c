#include "sandbox/vmm/qmp.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/json.h"
#include "base/text.h"

#define LINE_MAX_BYTES (16 * KIB)
#define QUOTE_BYTES 300

/* Peeks first, so that nothing past the line is taken from the socket. */
static bool read_line(int socket, struct deadline by, struct buf *line, struct error *err)
{
    for (const char *end = NULL; end == NULL;) {
        char chunk[KIB];
        if (!io_wait(socket, POLLIN, by, err))
            return false;
        ssize_t n = recv(socket, chunk, sizeof chunk, MSG_PEEK | MSG_DONTWAIT);
        if (n <= 0)
            return error_set(err, ERR_CLOSED, "QEMU closed its control socket");
        end = memchr(chunk, '\n', (size_t)n);
        size_t len = end == NULL ? (size_t)n : (size_t)(end - chunk) + 1;
        if (!io_read_exact(socket, chunk, len, by, err))
            return false;
        buf_add(line, span_bytes(chunk, len));
        if (!buf_check(line, "a message from QEMU", err))
            return false;
    }
    return true;
}

static bool read_message(int socket, struct deadline by, json_t **out, struct error *err)
{
    AUTO_BUF line = BUF_INIT(LINE_MAX_BYTES);
    AUTO_JSON message = NULL;
    if (deadline_passed(by))
        return error_set(err, ERR_TIMEOUT, "QEMU did not answer in time");
    if (!read_line(socket, by, &line, err))
        return false;

    /* Not the parser's own message, which quotes raw bytes. */
    if (!json_parse(buf_span(&line), &message, err))
        return error_set(err, ERR_PROTOCOL, "QEMU sent a message that is not JSON");
    if (json_at(message, "error") != NULL) {
        buf_truncate(&line, 0);
        text_add_line(&line, text_head(json_span_at(message, "error.desc"), QUOTE_BYTES));
        return error_set(err, ERR_SYSTEM, "QEMU refused a command: %s", buf_str(&line));
    }
    *out = TAKE(message);
    return true;
}

/* The descriptor rides on a blank, which JSON ignores. */
static bool pass_fd(int socket, int fd, struct error *err)
{
    char blank = ' ';
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof fd)];
    } control = {.room = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof fd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){&blank, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == 1 ||
           error_errno(err, "cannot pass a file to QEMU");
}

/* The answer and the event may come in either order. */
static bool converse(int socket, const char *command, bool migrating, struct deadline by,
                     struct error *err)
{
    if (!io_write_all(socket, span_of(command), by, err))
        return false;
    for (bool answered = false; !answered || migrating;) {
        AUTO_JSON message = NULL;
        if (!read_message(socket, by, &message, err))
            return false;
        answered = answered || json_at(message, "return") != NULL;
        if (!json_is_at(message, "event", "MIGRATION"))
            continue;
        if (json_is_at(message, "data.status", "failed"))
            return error_set(err, ERR_SYSTEM, "QEMU could not move the VM's state");
        migrating = migrating && !json_is_at(message, "data.status", "completed");
    }
    return true;
}

bool qmp_call(int socket, const char *command, int fd_to_pass, struct deadline by,
              struct error *err)
{
    return (fd_to_pass < 0 || pass_fd(socket, fd_to_pass, err)) &&
           converse(socket, command, false, by, err);
}

bool qmp_migrate(int socket, const char *command, struct deadline by, struct error *err)
{
    return converse(socket, command, true, by, err);
}
