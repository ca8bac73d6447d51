#include "sandbox/vmm/firecracker_api.h"

#include "base/io.h"
#include "base/json.h"
#include "base/text.h"

#define MESSAGE_LIMIT (8 * KIB)
#define FAULT_QUOTED 500
#define VERSION_LIMIT 40

static bool read_more(int fd, struct deadline by, struct buf *answer, struct error *err)
{
    char chunk[KIB];
    size_t got = 0;
    if (!io_read_some(fd, chunk, sizeof chunk, by, &got, err))
        return false;
    if (got == 0)
        return error_set(err, ERR_CLOSED, "it closed the connection");
    buf_add(answer, span_bytes(chunk, got));
    return buf_check(answer, "its answer", err);
}

/* False while some of the answer is still to come. The socket stays open, and a
 * success has no Content-Length, so there is no end of stream to wait for. */
static bool split_answer(struct span rest, struct span *status_line, struct span *body)
{
    uint64_t length = 0;
    struct span line;
    if (!span_take_line(&rest, status_line))
        return false;
    while (span_has_byte(rest, '\n') && span_take_line(&rest, &line)) {
        struct span name;
        if (line.len == 0)
            return span_take(&rest, length, body);
        if (span_take_field(&line, ':', &name) && span_is_nocase(name, "Content-Length") &&
            !span_to_number(span_trim(line), MESSAGE_LIMIT, &length))
            length = 0;
    }
    return false;
}

/* Faults of HTTP itself are not always JSON. */
static bool report_fault(struct span status_line, struct span body, struct error *err)
{
    AUTO_JSON fault = NULL;
    struct span text = body.len > 0 ? body : status_line;
    if (json_parse(body, &fault, err) && json_at(fault, "fault_message") != NULL)
        text = json_span_at(fault, "fault_message");
    AUTO_BUF line = BUF_INIT(MESSAGE_LIMIT);
    text_add_line(&line, text_head(text, FAULT_QUOTED));
    return error_set(err, ERR_PROTOCOL, "%s", buf_str(&line));
}

static bool read_answer(int fd, struct deadline by, struct error *err)
{
    AUTO_BUF answer = BUF_INIT(MESSAGE_LIMIT);
    struct span status_line, body;
    while (!split_answer(buf_span(&answer), &status_line, &body)) {
        if (!read_more(fd, by, &answer, err))
            return false;
    }
    return span_starts(status_line, "HTTP/1.1 204") || report_fault(status_line, body, err);
}

bool firecracker_call(int fd, struct deadline by, struct error *err, const char *request,
                      const char *fmt, ...)
{
    AUTO_BUF body = BUF_INIT(MESSAGE_LIMIT);
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&body, fmt, ap);
    va_end(ap);

    AUTO_BUF message = BUF_INIT(2 * MESSAGE_LIMIT);
    buf_addf(&message,
             "%s HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
             request, body.len, buf_str(&body));
    return (buf_check(&body, "the request", err) && io_write_all(fd, buf_span(&message), by, err) &&
            read_answer(fd, by, err)) ||
           error_wrap(err, "Firecracker, %s", request);
}

bool firecracker_dial(int fd, unsigned port, struct deadline by, struct error *err)
{
    /* In one write, because Firecracker drops a partial line. */
    AUTO_BUF line = BUF_INIT(32);
    buf_addf(&line, "CONNECT %u\n", port);
    if (!io_write_all(fd, buf_span(&line), by, err))
        return false;

    buf_truncate(&line, 0);
    for (char byte = 0; byte != '\n' && !line.overflowed; buf_add_byte(&line, byte)) {
        if (!io_read_exact(fd, &byte, 1, by, err))
            return false;
    }
    return (!line.overflowed && span_starts(buf_span(&line), "OK ")) ||
           error_set(err, ERR_PROTOCOL, "Firecracker's answer on its vsock socket makes no sense");
}

static bool parse_version(struct span s, uint64_t *major, uint64_t *minor, uint64_t *patch)
{
    return s.len <= VERSION_LIMIT && text_is_name(s, ".-+_") && span_take_decimal(&s, major) &&
           span_skip(&s, ".") && span_take_decimal(&s, minor) && span_skip(&s, ".") &&
           span_take_decimal(&s, patch);
}

bool firecracker_check_version(struct span output, struct span *version, struct error *err)
{
    struct span line;
    uint64_t major = 0, minor = 0, patch = 0;
    if (!span_take_line(&output, &line) || !span_skip(&line, "Firecracker v") ||
        !parse_version(line, &major, &minor, &patch))
        return error_set(err, ERR_INVALID, "it does not give a version of Firecracker");
    if (major > 1)
        return error_set(err, ERR_REFUSED, "Firecracker %.*s is too new: install 1.x",
                         SPAN_ARG(line));

    /* Before 1.16.0 a restore can break new connections; in it, a guest can stop sending. */
    if (major < 1 || minor < 16 || (minor == 16 && patch == 0))
        return error_set(err, ERR_REFUSED,
                         "Firecracker %.*s can lose vsock data after a restore: install 1.16.1 "
                         "or later",
                         SPAN_ARG(line));
    *version = line;
    return true;
}
