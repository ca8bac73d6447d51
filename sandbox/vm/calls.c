#include "sandbox/vm/calls.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/crypto.h"
#include "sandbox/vm/clip.h"
#include "sandbox/wire/wire.h"

/* A transfer earns a millisecond for this many bytes, on top of the patience. */
#define SLOWEST_BYTES_PER_MS 64
#define PATH_MAX_BYTES (4 * KIB)

/* The frame that was read last. */
struct guest_reply {
    uint32_t type;
    struct buf body;
};

static void reply_release(struct guest_reply *reply)
{
    buf_release(&reply->body);
}

#define AUTO_REPLY(name) \
    __attribute__((cleanup(reply_release))) struct guest_reply name = {.body = BUF_INIT(WIRE_CHUNK)}

static bool violation(struct channel *channel, const struct guest_reply *reply, struct error *err)
{
    channel->broken = true;
    return error_set(
        err, ERR_PROTOCOL,
        "the guest broke the protocol: a frame of type %u and %zu bytes is out of place",
        reply->type, reply->body.len);
}

static bool lose(struct channel *channel, struct error *err)
{
    channel->broken = true;
    if (err->kind == ERR_TIMEOUT)
        return error_set(err, ERR_TIMEOUT, "the guest's agent did not answer in time");
    if (err->kind == ERR_TOO_BIG)
        return error_set(err, ERR_PROTOCOL, "the guest broke the protocol: %s", err->message);
    return error_wrap(err, "the connection to the guest failed");
}

static bool tell(struct channel *channel, enum wire_type type, struct span body, struct deadline by,
                 struct error *err)
{
    return wire_send(channel->fd, type, body, by, err) || lose(channel, err);
}

static bool hear(struct channel *channel, struct deadline by, struct guest_reply *reply,
                 struct error *err)
{
    /* A guest that always has a frame ready never makes a read time out. */
    bool in_time = !deadline_passed(by) || error_set(err, ERR_TIMEOUT, "timed out");
    return (in_time && frame_read(channel->fd, by, &reply->type, &reply->body, err)) ||
           lose(channel, err);
}

static enum error_kind kind_of_failure(uint32_t number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return ERR_NOT_FOUND;
    case EFBIG:
        return ERR_TOO_BIG;
    case EACCES:
    case EPERM:
        return ERR_REFUSED;
    case EISDIR:
    case ELOOP:
    case WIRE_NOT_REGULAR:
        return ERR_INVALID;
    default:
        return ERR_SYSTEM;
    }
}

/* Only the number comes from the guest; the words are ours. */
static bool take_failure(struct channel *channel, const struct guest_reply *reply,
                         struct error *err)
{
    struct span body = buf_span(&reply->body);
    uint32_t number = 0;
    char text[128];
    if (reply->type != WIRE_FAILED || !span_take_be32(&body, &number) || body.len > 0)
        return violation(channel, reply, err);
    return error_set(err, kind_of_failure(number), "%s",
                     number == WIRE_NOT_REGULAR ? "not a regular file"
                                                : strerror_r((int)number, text, sizeof text));
}

static bool await_answer(struct channel *channel, struct deadline by, struct error *err)
{
    AUTO_REPLY(reply);
    return hear(channel, by, &reply, err) &&
           (reply.type == WIRE_DONE || take_failure(channel, &reply, err));
}

bool calls_wake(struct channel *channel, struct deadline by, struct error *err)
{
    AUTO_BUF body = BUF_INIT(sizeof(uint64_t) + WIRE_SEED_BYTES);
    buf_add_be64(&body, (uint64_t)clock_unix_ms());
    crypto_random(buf_extend(&body, WIRE_SEED_BYTES), WIRE_SEED_BYTES);
    return tell(channel, WIRE_WAKE, buf_span(&body), by, err) && await_answer(channel, by, err);
}

bool calls_sleep(struct channel *channel, struct deadline by, struct error *err)
{
    return tell(channel, WIRE_SLEEP, span_of(""), by, err) && await_answer(channel, by, err);
}

static bool check_path(const char *path, struct error *err)
{
    return strlen(path) < PATH_MAX_BYTES ||
           error_set(err, ERR_INVALID, "a path is longer than %zu bytes", PATH_MAX_BYTES);
}

static bool receive_file(struct channel *channel, struct span request, struct buf *out,
                         struct error *err)
{
    AUTO_REPLY(reply);
    struct deadline by = deadline_in(channel->patience_ms);
    if (!tell(channel, WIRE_READ, request, by, err))
        return false;
    while (hear(channel, deadline_earlier(by, deadline_in(channel->patience_ms)), &reply, err)) {
        if (reply.type != WIRE_DATA)
            return reply.type == WIRE_DONE || take_failure(channel, &reply, err);
        buf_add(out, buf_span(&reply.body));
        if (out->overflowed)
            return violation(channel, &reply, err);
        by.at_ms += (int64_t)reply.body.len / SLOWEST_BYTES_PER_MS;
    }
    return false;
}

bool calls_read(struct channel *channel, const char *path, struct buf *out, struct error *err)
{
    size_t before = out->len;
    if (!check_path(path, err) || !buf_check(out, "the text", err))
        return false;
    AUTO_BUF request = BUF_INIT(WIRE_CHUNK);
    buf_add_be64(&request, out->limit - before);
    buf_add_str(&request, path);
    if (receive_file(channel, buf_span(&request), out, err))
        return true;
    buf_truncate(out, before);
    if (err->kind == ERR_TOO_BIG)
        return error_set(err, ERR_TOO_BIG, "%s is larger than %zu bytes", path,
                         out->limit - before);
    return error_wrap(err, "cannot read %s", path);
}

bool calls_write(struct channel *channel, const char *path, struct span bytes, struct error *err)
{
    if (!check_path(path, err))
        return false;
    struct deadline by =
        deadline_in(channel->patience_ms + (int64_t)(bytes.len / SLOWEST_BYTES_PER_MS));
    bool sent = tell(channel, WIRE_WRITE, span_of(path), by, err);
    for (struct span chunk; sent && bytes.len > 0;) {
        span_take(&bytes, MIN_OF(bytes.len, WIRE_CHUNK), &chunk);
        sent = tell(channel, WIRE_DATA, chunk, by, err);
    }
    return (sent && tell(channel, WIRE_DATA, span_of(""), by, err) &&
            await_answer(channel, by, err)) ||
           error_wrap(err, "cannot write %s", path);
}

struct command_call {
    struct channel *channel;
    const struct vm_command *command;
    struct deadline by;
    struct deadline heard_by;
    struct span input; /* what is left of it */
    off_t input_at;
    bool input_is_wanted;
    struct clip *output;
    bool refused; /* by on_output, which said why in: */
    struct error refusal;
};

static void add_string(struct buf *out, const char *s)
{
    buf_add(out, span_bytes(s, strlen(s) + 1));
}

static bool encode_command(const struct vm_command *command, struct buf *out, struct error *err)
{
    uint32_t argc = 0;
    while (command->argv[argc] != NULL)
        argc++;
    if (argc == 0)
        return error_set(err, ERR_INVALID, "the command is empty");
    bool has_input = command->input.len > 0 || command->input_fd != NULL;
    buf_add_be64(out, (uint64_t)MAX_OF(command->timeout_ms, 0));
    buf_add_be32(out, (has_input ? WIRE_RUN_HAS_INPUT : 0) |
                          (command->on_output != NULL ? WIRE_RUN_SPLIT_OUTPUT : 0));
    buf_add_be32(out, argc);
    add_string(out, command->directory != NULL ? command->directory : GUEST_WORK);
    for (uint32_t i = 0; i < argc; i++)
        add_string(out, command->argv[i]);
    for (const char *const *entry = command->env; entry != NULL && *entry != NULL; entry++)
        add_string(out, *entry);
    return buf_check(out, "the command with its environment", err);
}

static struct deadline next_deadline(const struct command_call *run)
{
    return deadline_earlier(run->by, run->heard_by);
}

/* Sends the next piece of input, unless the guest has something to say first. */
static bool offer_input(struct command_call *run, struct error *err)
{
    char chunk[WIRE_CHUNK];
    struct span piece = {0};
    if (run->command->input_fd == NULL) {
        span_take(&run->input, MIN_OF(run->input.len, WIRE_CHUNK), &piece);
    } else {
        struct pollfd fds[] = {{.fd = *run->command->input_fd, .events = POLLIN},
                               {.fd = run->channel->fd, .events = POLLIN}};
        while (poll(fds, ARRAY_LEN(fds), deadline_left_ms(next_deadline(run))) < 0 &&
               errno == EINTR)
            continue;
        if (fds[0].revents == 0)
            return true;
        ssize_t n = run->command->from_start ? pread(fds[0].fd, chunk, sizeof chunk, run->input_at)
                                             : read(fds[0].fd, chunk, sizeof chunk);
        if (n < 0 && (errno == EAGAIN || errno == EINTR))
            return true;
        piece = span_bytes(chunk, n < 0 ? 0 : (size_t)n);
        run->input_at += (off_t)piece.len;
    }
    run->input_is_wanted = false;
    return tell(run->channel, WIRE_INPUT, piece, next_deadline(run), err);
}

static bool take_output(struct command_call *run, const struct guest_reply *reply,
                        struct error *err)
{
    const struct vm_command *command = run->command;
    clip_add(run->output, buf_span(&reply->body));
    if (command->on_output == NULL || run->refused)
        return true;
    int64_t began_ms = clock_monotonic_ms();
    run->refused =
        !command->on_output(command->context, reply->type == WIRE_STDOUT ? VM_STDOUT : VM_STDERR,
                            buf_span(&reply->body), &run->refusal);

    /* A slow reader holds the agent up, which is not the guest's fault. */
    run->by.at_ms += clock_monotonic_ms() - began_ms;
    if (!run->refused)
        return true;
    run->input_is_wanted = false;
    run->by = deadline_in(run->channel->patience_ms);
    return tell(run->channel, WIRE_KILL, span_of(""), run->by, err);
}

/* Leaves the frame that ends the command in `reply`. */
static bool follow(struct command_call *run, struct guest_reply *reply, struct error *err)
{
    for (;;) {
        run->heard_by = deadline_in(run->channel->patience_ms);
        if ((run->input_is_wanted && !offer_input(run, err)) ||
            !hear(run->channel, next_deadline(run), reply, err))
            return false;
        if (reply->type == WIRE_STDOUT || reply->type == WIRE_STDERR) {
            if (!take_output(run, reply, err))
                return false;
        } else if (reply->type == WIRE_WANT_INPUT) {
            run->input_is_wanted = !run->refused;
        } else if (reply->type != WIRE_ALIVE) {
            return true;
        }
    }
}

static bool take_exit(struct channel *channel, const struct guest_reply *reply,
                      struct vm_result *result, struct error *err)
{
    struct span body = buf_span(&reply->body);
    uint32_t code = 0, flags = 0;
    if (reply->type != WIRE_EXITED || !span_take_be32(&body, &code) ||
        !span_take_be32(&body, &flags) || body.len > 0 || code > UINT8_MAX)
        return violation(channel, reply, err);
    result->exit_code = (int)code;
    result->timed_out = (flags & WIRE_EXIT_TIMED_OUT) != 0;
    result->out_of_memory = (flags & WIRE_EXIT_OUT_OF_MEMORY) != 0;
    result->out_of_disk = (flags & WIRE_EXIT_OUT_OF_DISK) != 0;
    return true;
}

bool calls_run(struct channel *channel, const struct vm_command *command, struct vm_result *result,
               struct error *err)
{
    AUTO_BUF request = BUF_INIT(WIRE_REQUEST_MAX);
    if (!encode_command(command, &request, err))
        return false;
    int64_t began_ms = clock_monotonic_ms();
    int64_t timeout_ms = MIN_OF(MAX_OF(command->timeout_ms, 0), INT64_MAX / 2);
    AUTO_CLIP output = clip_init(command->on_output == NULL ? command->output_limit : 0);
    struct command_call run = {.channel = channel,
                               .command = command,
                               .by = deadline_in(timeout_ms + channel->patience_ms),
                               .input = command->input,
                               .output = &output};
    AUTO_REPLY(reply);
    struct vm_result ended = {0};
    bool ok = tell(channel, WIRE_RUN, buf_span(&request), deadline_in(channel->patience_ms), err) &&
              follow(&run, &reply, err) && take_exit(channel, &reply, &ended, err);
    if (ok && run.refused) {
        *err = run.refusal;
        ok = false;
    }
    ended.duration_ms = clock_monotonic_ms() - began_ms;
    ended.output_bytes = output.total;
    ended.output = clip_finish(&output);
    vm_result_release(result);
    *result = ended;
    return ok;
}

void vm_result_release(struct vm_result *result)
{
    buf_release(&result->output);
}
