/* Both ends of the multiplexer, joined by a socket pair and stepped in turn. */
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "sandbox/wire/mux.h"
#include "tests/unit/unit.h"

struct rig {
    int wire[2];
    struct mux *host;
    struct mux *guest;
    int accepted; /* the far end of the newest stream */
};

static void make_pair(int *a, int *b)
{
    struct error err = {0};
    assert_ok(io_socketpair(a, b, &err));
    assert_int_equal(fcntl(*a, F_SETFL, O_NONBLOCK) | fcntl(*b, F_SETFL, O_NONBLOCK), 0);
}

static int accept_stream(void *context)
{
    struct rig *rig = context;
    int ours = -1;
    fd_close(&rig->accepted);
    make_pair(&ours, &rig->accepted);
    return ours;
}

static bool step(struct mux *mux, bool *busy, struct error *err)
{
    struct pollfd fds[MUX_POLL_FDS];
    mux_watch(mux, fds);
    *busy = poll(fds, MUX_POLL_FDS, 0) > 0 || *busy;
    return mux_step(mux, fds, err);
}

/* Never returns if an end would spin. */
static void settle(struct rig *rig)
{
    struct error err = {0};
    for (bool busy = true; busy;) {
        busy = false;
        assert_ok(step(rig->host, &busy, &err) && step(rig->guest, &busy, &err));
    }
}

static void rig_init(struct rig *rig)
{
    make_pair(&rig->wire[0], &rig->wire[1]);
    rig->accepted = -1;
    rig->host = mux_new_host(rig->wire[0], accept_stream, rig);
    rig->guest = mux_new_guest(rig->wire[1]);
    assert_false(mux_can_open(rig->guest));
    settle(rig);
}

static void rig_release(struct rig *rig)
{
    mux_free(rig->host);
    mux_free(rig->guest);
    fd_close(&rig->wire[0]);
    fd_close(&rig->wire[1]);
    fd_close(&rig->accepted);
}

#define AUTO_RIG(name)                                     \
    __attribute__((cleanup(rig_release))) struct rig name; \
    rig_init(&(name))

/* ends[0] is in the guest, and ends[1] on the host. */
static void open_stream(struct rig *rig, int ends[2])
{
    int theirs = -1;
    make_pair(&ends[0], &theirs);
    assert_true(mux_can_open(rig->guest));
    mux_open(rig->guest, theirs);
    settle(rig);
    ends[1] = TAKE_FD(rig->accepted);
}

/* One direction of a stream. Byte number n has the value n mod 251. */
struct flow {
    size_t total;
    size_t sent;
    size_t received;
    bool ended;
};

static void push(struct flow *flow, int fd, size_t most)
{
    static unsigned char bytes[100 * KIB];
    size_t len = MIN_OF(most, flow->total - flow->sent);
    for (size_t i = 0; i < len; i++)
        bytes[i] = (unsigned char)((flow->sent + i) % 251);
    ssize_t n = send(fd, bytes, len, MSG_NOSIGNAL);
    flow->sent += n > 0 ? (size_t)n : 0;
    if (flow->sent == flow->total)
        shutdown(fd, SHUT_WR);
}

static void pull(struct flow *flow, int fd, size_t most)
{
    static unsigned char bytes[100 * KIB];
    ssize_t n = read(fd, bytes, most);
    flow->ended = flow->ended || n == 0;
    for (ssize_t i = 0; i < n; i++) {
        if (bytes[i] != flow->received++ % 251)
            fail_msg("byte %zu is wrong", flow->received - 1);
    }
}

TEST(streams_arrive_whole_in_any_order_of_events)
{
    enum { FLOWS = 8 };
    struct error err = {0};
    AUTO_RIG(rig);
    for (uint64_t round = 0, seed = 1; round < 4; round++) {
        int ends[FLOWS];
        struct flow flows[FLOWS];
        for (size_t i = 0; i < FLOWS; i++) {
            flows[i] = (struct flow){.total = unit_random(&seed, i % 3 ? MIB : 10)};
            if (i % 2 == 0)
                open_stream(&rig, &ends[i]);
        }
        for (size_t ended = 0; ended < FLOWS;) {
            size_t i = unit_random(&seed, FLOWS);
            bool busy = false, had_ended = flows[i].ended;
            push(&flows[i], ends[i], 1 + unit_random(&seed, 100 * KIB));
            if (unit_random(&seed, 3) == 0)
                pull(&flows[i], ends[i ^ 1], 1 + unit_random(&seed, 100 * KIB));
            assert_ok(step(unit_random(&seed, 2) ? rig.host : rig.guest, &busy, &err));
            ended += flows[i].ended && !had_ended;
        }
        for (size_t i = 0; i < FLOWS; i++) {
            assert_int_equal(flows[i].received, flows[i].total);
            close(ends[i]);
        }
    }
}

TEST(what_was_written_before_a_close_arrives_and_the_number_is_free_again)
{
    AUTO_RIG(rig);
    for (size_t i = 0; i < 2 * MUX_MAX_STREAMS + 2; i++) {
        int ends[2];
        char text[8] = "";
        open_stream(&rig, ends);
        assert_int_equal(write(ends[i % 2], "last", 4), 4);
        assert_int_equal(write(ends[1 - i % 2], "unread", 6), 6);
        close(ends[i % 2]);
        settle(&rig);
        assert_int_equal(read(ends[1 - i % 2], text, sizeof text), 4);
        assert_int_equal(read(ends[1 - i % 2], text, sizeof text), 0);
        close(ends[1 - i % 2]);
    }
}

TEST(a_stalled_stream_takes_bounded_memory_and_stops_cleanly)
{
    AUTO_RIG(rig);
    int ends[2];
    struct flow flow = {.total = GIB};
    open_stream(&rig, ends);
    for (int i = 0; i < 100; i++) {
        push(&flow, ends[0], 100 * KIB);
        settle(&rig);
    }
    assert_in_range(flow.sent, MUX_WINDOW, 4 * MIB);
    mux_stop(rig.host);
    settle(&rig);
    assert_true(mux_has_stopped(rig.host) && mux_has_stopped(rig.guest));
    close(ends[0]);
    close(ends[1]);
}

/* Sends the frames over and over, reading nothing, until the host gives up. */
static void assert_refused(struct rig *rig, struct span frames, const char *words)
{
    struct error err = {0};
    bool ok = true, busy = false;
    struct span rest = {0};
    for (int i = 0; ok && i < 200000; i++) {
        rest = rest.len == 0 ? frames : rest;
        ssize_t n = write(rig->wire[1], rest.data, rest.len);
        rest = span_tail(rest, rest.len - (n > 0 ? (size_t)n : 0));
        ok = step(rig->host, &busy, &err);
    }
    assert_fails(ok, ERR_PROTOCOL, words);
}

static void add_frame(struct buf *frames, enum mux_type type, uint32_t id, size_t payload_len)
{
    buf_add_be32(frames, type);
    buf_add_be32(frames, (uint32_t)(4 + payload_len));
    buf_add_be32(frames, id);
    for (size_t i = 0; i < payload_len; i++)
        buf_add_byte(frames, 1);
}

TEST(a_guest_that_breaks_a_rule_is_refused)
{
    static const struct {
        enum mux_type type;
        uint32_t id;
        size_t len;
    } bad[] = {{MUX_DATA, 0, 60 * KIB}, {MUX_DATA, 1, 1},
               {MUX_OPEN, 0, 0},        {MUX_OPEN, MUX_MAX_STREAMS, 0},
               {MUX_CREDIT, 0, 4},      {MUX_STOP, 0, 0},
               {MUX_START, 0, 0},       {MUX_CLOSE, 0, 0}};
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        AUTO_RIG(rig);
        int ends[2];
        AUTO_BUF frames = BUF_INIT(MIB);
        open_stream(&rig, ends);
        add_frame(&frames, bad[i].type, bad[i].id, bad[i].len);
        assert_refused(&rig, buf_span(&frames), "breaks the rules");
        close(ends[0]);
        close(ends[1]);
    }
}

TEST(a_guest_that_never_reads_is_refused)
{
    AUTO_RIG(rig);
    AUTO_BUF frames = BUF_INIT(MIB);
    for (int i = 0; i < 1000; i++) {
        add_frame(&frames, MUX_OPEN, 0, 0);
        add_frame(&frames, MUX_CLOSE, 0, 0);
    }
    assert_refused(&rig, buf_span(&frames), "does not read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_arrive_whole_in_any_order_of_events),
        cmocka_unit_test(what_was_written_before_a_close_arrives_and_the_number_is_free_again),
        cmocka_unit_test(a_stalled_stream_takes_bounded_memory_and_stops_cleanly),
        cmocka_unit_test(a_guest_that_breaks_a_rule_is_refused),
        cmocka_unit_test(a_guest_that_never_reads_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
