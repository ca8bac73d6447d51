#include "app/cli/setup/browser.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

#define STATE_SIZE 33
#define READ_MAX_BYTES (32 * KIB)

/* Browsers open spare connections and leave them silent, holding up the next. */
#define REQUEST_TIMEOUT_MS (2 * SECOND_MS)

struct browser {
    int listener;
    int visitor; /* the connection that awaits an answer, or -1 */
    int input;   /* -1 once standard input has ended */
    struct buf typed;
    char state[STATE_SIZE];
    char *page_url;
    char *return_url;
};

bool browser_new(unsigned port, struct browser **out, struct error *err)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int yes = 1;
    AUTO_FD listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) < 0 ||
        bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        return error_errno(err, "cannot listen on 127.0.0.1:%u", port);

    struct browser *b = xcalloc(1, sizeof *b);
    b->listener = TAKE_FD(listener);
    b->visitor = -1;
    b->input = STDIN_FILENO;
    b->typed = BUF_INIT(READ_MAX_BYTES);
    crypto_random_id(b->state, sizeof b->state);
    b->page_url = xasprintf("http://127.0.0.1:%u/%s", ntohs(address.sin_port), b->state);
    b->return_url = xasprintf("http://127.0.0.1:%u/created", ntohs(address.sin_port));
    *out = b;
    return true;
}

void browser_free(struct browser *b)
{
    if (b == NULL)
        return;
    fd_close(&b->listener);
    fd_close(&b->visitor);
    buf_release(&b->typed);
    free(b->page_url);
    free(b->return_url);
    free(b);
}

const char *browser_state(const struct browser *b)
{
    return b->state;
}

const char *browser_page_url(const struct browser *b)
{
    return b->page_url;
}

const char *browser_return_url(const struct browser *b)
{
    return b->return_url;
}

/* Neither value that we look for needs decoding. */
static struct span parameter_of(struct span address, const char *name)
{
    struct span field;
    span_take_field(&address, '?', &field);
    while (span_take_field(&address, '&', &field)) {
        if (span_skip(&field, name) && span_skip(&field, "="))
            return field;
    }
    return span_of(NULL);
}

static char *code_in(const struct browser *b, struct span address)
{
    bool is_ours = span_is(parameter_of(address, "state"), b->state);
    return is_ours ? span_dup(parameter_of(address, "code")) : NULL;
}

static void answer(struct browser *b, const char *status, const char *header, const char *body)
{
    AUTO_FREE char *text = xasprintf("HTTP/1.1 %s\r\n%s\r\nContent-Length: %zu\r\n"
                                     "Cache-Control: no-store\r\nConnection: close\r\n\r\n%s",
                                     status, header, span_of(body).len, body);
    struct error gone = {0};
    if (!io_write_all(b->visitor, span_of(text), deadline_in(REQUEST_TIMEOUT_MS), &gone))
        fprintf(stderr, "The browser did not wait for its answer.\n");
    fd_close(&b->visitor);
}

static bool read_more(int fd, struct deadline by, struct buf *into)
{
    char bytes[4 * KIB];
    size_t got = 0;
    struct error err = {0};
    if (!io_read_some(fd, bytes, sizeof bytes, by, &got, &err))
        return false;
    buf_add(into, span_bytes(bytes, got));
    return got > 0;
}

static char *serve_visitor(struct browser *b, const char *page)
{
    b->visitor = accept4(b->listener, NULL, NULL, SOCK_CLOEXEC);
    AUTO_BUF request = BUF_INIT(READ_MAX_BYTES);
    struct deadline by = deadline_in(REQUEST_TIMEOUT_MS);
    while (b->visitor >= 0 && !span_contains(buf_span(&request), "\r\n\r\n")) {
        if (!read_more(b->visitor, by, &request) || request.overflowed)
            fd_close(&b->visitor);
    }
    if (b->visitor < 0)
        return NULL;

    struct span rest = buf_span(&request);
    struct span target = {0};
    if (span_skip(&rest, "GET /"))
        span_take_field(&rest, ' ', &target);
    char *code = code_in(b, target);
    if (span_is(target, b->state))
        answer(b, "200 OK", "Content-Type: text/html", page);
    else if (code == NULL)
        answer(b, "404 Not Found", "Content-Type: text/plain",
               "Open the address that `glovebox setup` printed.\n");
    return code;
}

static char *take_pasted(struct browser *b)
{
    if (!read_more(b->input, DEADLINE_NEVER, &b->typed)) {
        b->input = -1;
        buf_add_byte(&b->typed, '\n');
    }
    char *code = NULL;
    struct span rest = buf_span(&b->typed);
    for (struct span line; code == NULL && span_has_byte(rest, '\n');) {
        span_take_line(&rest, &line);
        code = code_in(b, span_trim(line));
        if (code == NULL && span_trim(line).len > 0)
            fprintf(stderr, "That is not the address. It starts with %s and has state=%s.\n",
                    b->return_url, b->state);
    }
    if (b->typed.overflowed)
        buf_release(&b->typed);
    else
        buf_consume(&b->typed, b->typed.len - rest.len);
    return code;
}

bool browser_await_code(struct browser *b, const char *page, struct deadline by, char **code,
                        struct error *err)
{
    for (*code = NULL; *code == NULL;) {
        struct pollfd fds[] = {{.fd = b->listener, .events = POLLIN},
                               {.fd = b->input, .events = POLLIN}};
        int ready = poll(fds, ARRAY_LEN(fds), deadline_left_ms(by));
        if (ready < 0 && errno != EINTR)
            return error_errno(err, "waiting for the browser");
        if (deadline_passed(by))
            return error_set(err, ERR_TIMEOUT, "the browser did not come back from GitHub in time");
        if (fds[0].revents != 0)
            *code = serve_visitor(b, page);
        else if (fds[1].revents != 0)
            *code = take_pasted(b);
    }
    return true;
}

void browser_finish(struct browser *b, const char *text, const char *location)
{
    if (b->visitor < 0)
        return;
    if (location == NULL || text_has_control(span_of(location))) {
        answer(b, "200 OK", "Content-Type: text/plain; charset=utf-8", text);
        return;
    }
    AUTO_FREE char *header = xasprintf("Location: %s", location);
    answer(b, "303 See Other", header, text);
}
