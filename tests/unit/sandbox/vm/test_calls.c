/* The host's side of the calls, against a peer that plays a script. */
#include <string.h>
#include <sys/socket.h>

#include "base/thread.h"
#include "sandbox/vm/calls.h"
#include "sandbox/vm/clip.h"
#include "sandbox/wire/wire.h"
#include "tests/unit/unit.h"

#define PATIENCE_MS 200

struct peer {
    int fd;
    struct buf script; /* sent again and again, until the host hangs up */
    pthread_t thread;
    struct channel channel;
};

#define AUTO_PEER(name) \
    __attribute__((cleanup(hang_up))) struct peer name = {.script = BUF_INIT(MIB)}

static void *play(void *context)
{
    struct peer *peer = context;
    struct error err = {0};
    while (peer->script.len > 0 &&
           io_write_all(peer->fd, buf_span(&peer->script), DEADLINE_NEVER, &err))
        continue;
    return NULL;
}

static void add_frame(struct peer *peer, enum wire_type type, const char *body, size_t len)
{
    buf_add_be32(&peer->script, type);
    buf_add_be32(&peer->script, (uint32_t)len);
    buf_add(&peer->script, span_bytes(body, len));
}

static struct channel *call(struct peer *peer, int64_t patience_ms)
{
    struct error err = {0};
    peer->channel.patience_ms = patience_ms;
    assert_ok(io_socketpair(&peer->channel.fd, &peer->fd, &err));
    assert_ok(thread_start(play, peer, &peer->thread, &err));
    return &peer->channel;
}

static void hang_up(struct peer *peer)
{
    fd_close(&peer->channel.fd);
    pthread_join(peer->thread, NULL);
    fd_close(&peer->fd);
    buf_release(&peer->script);
}

static const struct vm_command command = {
    .argv = (const char *[]){"true", NULL}, .timeout_ms = 1, .output_limit = KIB};

TEST(no_endless_frame_keeps_a_command_alive)
{
    static const enum wire_type types[] = {WIRE_ALIVE, WIRE_STDOUT, WIRE_WANT_INPUT};
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        struct error err = {0};
        AUTO_VM_RESULT result = {0};
        AUTO_PEER(peer);
        add_frame(&peer, types[i], "x", 1);
        assert_fails(calls_run(call(&peer, PATIENCE_MS), &command, &result, &err), ERR_TIMEOUT,
                     "in time");
        assert_true(peer.channel.broken);
    }
}

TEST(empty_frames_earn_a_read_no_time)
{
    struct error err = {0};
    AUTO_BUF file = BUF_INIT(GIB);
    AUTO_PEER(peer);
    add_frame(&peer, WIRE_DATA, "", 0);
    assert_fails(calls_read(call(&peer, PATIENCE_MS), "a", &file, &err), ERR_TIMEOUT, "in time");
}

TEST(a_file_past_its_limit_is_a_violation_and_adds_nothing)
{
    struct error err = {0};
    AUTO_BUF file = BUF_INIT(100);
    AUTO_PEER(peer);
    buf_add_str(&file, "kept");
    add_frame(&peer, WIRE_DATA, "more", 4);
    assert_fails(calls_read(call(&peer, MINUTE_MS), "a", &file, &err), ERR_PROTOCOL,
                 "out of place");
    assert_string_equal(buf_str(&file), "kept");
}

TEST(a_peer_that_does_not_read_ends_a_write)
{
    struct error err = {0};
    AUTO_FREE char *bytes = xcalloc(1, MIB);
    AUTO_PEER(peer);
    struct channel *channel = call(&peer, PATIENCE_MS);
    setsockopt(channel->fd, SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
    assert_fails(calls_write(channel, "a", span_bytes(bytes, 32 * KIB), &err), ERR_TIMEOUT,
                 "in time");
}

TEST(an_exit_code_must_fit_in_a_byte)
{
    struct error err = {0};
    AUTO_VM_RESULT result = {0};
    AUTO_PEER(peer);
    add_frame(&peer, WIRE_EXITED, "\0\0\1\0\0\0\0\0", 8);
    assert_fails(calls_run(call(&peer, MINUTE_MS), &command, &result, &err), ERR_PROTOCOL,
                 "out of place");
}

TEST(a_command_past_the_limit_is_refused_without_harm)
{
    struct error err = {0};
    AUTO_VM_RESULT result = {0};
    AUTO_FREE char *word = xcalloc(1, WIRE_REQUEST_MAX + 1);
    memset(word, 'x', WIRE_REQUEST_MAX);
    struct vm_command large = {.argv = (const char *[]){word, NULL}};
    struct channel channel = {.fd = -1};
    assert_fails(calls_run(&channel, &large, &result, &err), ERR_TOO_BIG, "the command");
    assert_false(channel.broken);
}

TEST(clipping_keeps_the_head_and_the_tail_however_the_bytes_come)
{
    for (uint64_t round = 0, seed = 1; round < 500; round++) {
        size_t limit = 128 + unit_random(&seed, 300);
        AUTO_BUF all = BUF_INIT(MIB);
        AUTO_CLIP clip = clip_init(limit);
        for (uint32_t pieces = unit_random(&seed, 12); pieces > 0; pieces--) {
            size_t len = unit_random(&seed, round % 2 ? 60 : 900);
            for (size_t i = 0; i < len; i++)
                buf_add_byte(&all, (char)('a' + unit_random(&seed, 26)));
            clip_add(&clip, span_tail(buf_span(&all), len));
        }
        AUTO_BUF kept = clip_finish(&clip);
        size_t half = (limit - 64) / 2;
        AUTO_FREE char *expected =
            all.len <= limit ? xstrdup(buf_str(&all))
                             : xasprintf("%.*s\n[... %zu bytes cut ...]\n%s", (int)half, all.data,
                                         all.len - 2 * half, all.data + all.len - half);
        assert_string_equal(buf_str(&kept), expected);
        assert_true(kept.len <= limit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_endless_frame_keeps_a_command_alive),
        cmocka_unit_test(empty_frames_earn_a_read_no_time),
        cmocka_unit_test(a_file_past_its_limit_is_a_violation_and_adds_nothing),
        cmocka_unit_test(a_peer_that_does_not_read_ends_a_write),
        cmocka_unit_test(an_exit_code_must_fit_in_a_byte),
        cmocka_unit_test(a_command_past_the_limit_is_refused_without_harm),
        cmocka_unit_test(clipping_keeps_the_head_and_the_tail_however_the_bytes_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
