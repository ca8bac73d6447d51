/* Requests and their parser, with the test as a process that may have been taken over. */
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "base/rpc.h"
#include "base/thread.h"
#include "tests/unit/unit.h"

static struct error err;
static atomic_int handled, breaches;

enum { ECHO, FAIL, WRITE, GAP, LAST };

static bool echo(void *context, const struct rpc_message *request, struct rpc_line *line,
                 struct error *why)
{
    (void)context;
    handled++;
    struct rpc_message answer = *request;
    answer.type = 0;
    return rpc_answer(line, &answer, why);
}

static bool refuse(void *context, const struct rpc_message *request, struct rpc_line *line,
                   struct error *why)
{
    (void)context, (void)request, (void)line;
    handled++;
    return error_set(why, ERR_NOT_FOUND, "no such thing");
}

static bool write_to(void *context, const struct rpc_message *request, struct rpc_line *line,
                     struct error *why)
{
    (void)context, (void)line;
    handled++;
    return io_write_all(request->fds[0], span_of("!"), DEADLINE_NEVER, why);
}

static const struct rpc_rule rules[] = {
    [ECHO] = {.handle = echo, .texts = 1, .max_bytes = 4},
    [FAIL] = {.handle = refuse},
    [WRITE] = {.handle = write_to, .fds = 1},
    [LAST] = {.handle = refuse},
};
static const struct rpc_table table = {rules, ARRAY_LEN(rules)};

static void count_breach(const struct error *breach)
{
    breaches += breach->kind == ERR_PROTOCOL;
}

struct served {
    int link, theirs;
    struct rpc_server *server;
};

static void served_release(struct served *served)
{
    rpc_server_free(served->server);
    fd_close(&served->link);
    fd_close(&served->theirs);
}

#define AUTO_SERVED __attribute__((cleanup(served_release))) struct served

static struct served serve(void)
{
    struct served served = {0};
    handled = breaches = 0;
    assert_ok(io_socketpair(&served.link, &served.theirs, &err));
    assert_ok(rpc_server_start(served.theirs, &table, NULL, count_breach, &served.server, &err));
    return served;
}

static void ask_for_echo(void *context, size_t index)
{
    const struct served *served = context;
    const struct rpc_message request = {.type = ECHO,
                                        .numbers = {[RPC_NUMBERS - 1] = (int64_t)index},
                                        .texts = {""},
                                        .bytes = span_bytes("a\0b", 3)};
    struct error why = {0};
    AUTO_RPC answer = {0};
    bool is_same = rpc_ask(served->link, &request, &answer, &why) &&
                   answer.numbers[RPC_NUMBERS - 1] == (int64_t)index && answer.texts[0] != NULL &&
                   answer.texts[1] == NULL && answer.bytes.len == 3;
    breaches += !is_same;
}

TEST(each_thread_gets_its_own_answer)
{
    AUTO_SERVED served = serve();
    thread_for_each(200, 8, ask_for_echo, &served);
    assert_int_equal(handled, 200);
    assert_int_equal(breaches, 0);
}

TEST(errors_and_descriptors_cross)
{
    AUTO_SERVED served = serve();
    assert_fails(rpc_ask(served.link, &(struct rpc_message){.type = FAIL}, NULL, &err),
                 ERR_NOT_FOUND, "no such thing");

    AUTO_FD from = -1;
    AUTO_FD to = -1;
    assert_ok(io_pipe(&from, &to, &err));
    assert_ok(rpc_ask(served.link, &(struct rpc_message){.type = WRITE, .fds = {to}, .fd_count = 1},
                      NULL, &err));
    fd_close(&to);
    AUTO_BUF got = BUF_INIT(8);
    assert_ok(io_read_all(from, deadline_in(MINUTE_MS), &got, &err));
    assert_string_equal(buf_str(&got), "!");
}

TEST(a_text_that_is_too_long_is_not_sent_and_a_lost_server_is_an_outage)
{
    AUTO_SERVED served = serve();
    AUTO_FREE char *text = xasprintf("%*s", (int)RPC_TEXT_MAX_BYTES, "");
    assert_fails(rpc_ask(served.link, &(struct rpc_message){.texts = {text}}, NULL, &err),
                 ERR_INVALID, "too long");
    rpc_server_free(TAKE(served.server));
    assert_int_equal(breaches, 0);
    assert_fails(rpc_ask(served.link, &(struct rpc_message){.type = FAIL}, NULL, &err),
                 ERR_UNAVAILABLE, "does not answer");
}

TEST(a_request_that_does_not_fit_its_rule_reaches_no_handler)
{
    const struct rpc_message requests[] = {
        {.type = GAP},
        {.type = LAST + 1},
        {.type = UINT32_MAX},
        {.type = ECHO},
        {.type = ECHO, .texts = {NULL, "second"}},
        {.type = ECHO, .texts = {"one", "too many"}},
        {.type = ECHO, .texts = {""}, .bytes = span_of("12345")},
        {.type = ECHO, .texts = {""}, .numbers = {0, -1}},
        {.type = WRITE},
        {.type = FAIL, .fds = {STDERR_FILENO}, .fd_count = 1},
    };
    AUTO_SERVED served = serve();
    for (size_t i = 0; i < ARRAY_LEN(requests); i++)
        assert_fails(rpc_ask(served.link, &requests[i], NULL, &err), ERR_UNAVAILABLE, "");
    rpc_server_free(TAKE(served.server));
    assert_int_equal(handled, 0);
    assert_int_equal(breaches, ARRAY_LEN(requests));
}

/* `size` is what the header claims. */
static struct error breach_by(struct span texts, uint32_t size)
{
    AUTO_FD ours = -1;
    AUTO_FD theirs = -1;
    AUTO_BUF bytes = BUF_INIT(KIB);
    buf_add_be32(&bytes, ECHO);
    buf_add_be32(&bytes, size != 0 ? size : (uint32_t)(RPC_NUMBERS * sizeof(int64_t) + texts.len));
    for (size_t i = 0; i < RPC_NUMBERS; i++)
        buf_add_be64(&bytes, 0);
    buf_add(&bytes, texts);
    assert_ok(io_socketpair(&ours, &theirs, &err));
    assert_ok(io_write_all(ours, buf_span(&bytes), DEADLINE_NEVER, &err));
    shutdown(ours, SHUT_WR);
    struct rpc_line line = {.fd = theirs};
    rpc_serve_next(&line, &table, NULL);
    return line.breach;
}

#define NO_MORE_TEXTS "\0\0\0\0\0\0\0\0\0\0\0\0"
#define BYTES(literal) span_bytes(literal, sizeof(literal) - 1)

TEST(a_malformed_request_is_a_breach)
{
    handled = 0;
    assert_int_equal(breach_by(BYTES("\0\0\0\2x\0" NO_MORE_TEXTS), 0).kind, ERR_NONE);
    assert_int_equal(breach_by(BYTES("\0\0\0\2xy" NO_MORE_TEXTS), 0).kind, ERR_PROTOCOL);
    assert_int_equal(breach_by(BYTES("\0\0\0\2\0\0" NO_MORE_TEXTS), 0).kind, ERR_PROTOCOL);
    assert_int_equal(breach_by(BYTES("\0\0\0\77x\0" NO_MORE_TEXTS), 0).kind, ERR_PROTOCOL);
    assert_int_equal(breach_by(BYTES("\0\0\0\2x\0"), 0).kind, ERR_PROTOCOL);
    assert_int_equal(breach_by(BYTES(""), UINT32_MAX).kind, ERR_PROTOCOL);
    assert_int_equal(handled, 1);
}

TEST(a_list_keeps_its_empty_items)
{
    AUTO_STRLIST list = {0};
    AUTO_STRLIST again = {0};
    AUTO_BUF packed = {0};
    strlist_add_all(&list, "", "a b", "", NULL);
    rpc_unpack(rpc_pack(&list, &packed), &again);
    assert_int_equal(again.len, 3);
    assert_string_equal(again.items[1], "a b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_gets_its_own_answer),
        cmocka_unit_test(errors_and_descriptors_cross),
        cmocka_unit_test(a_text_that_is_too_long_is_not_sent_and_a_lost_server_is_an_outage),
        cmocka_unit_test(a_request_that_does_not_fit_its_rule_reaches_no_handler),
        cmocka_unit_test(a_malformed_request_is_a_breach),
        cmocka_unit_test(a_list_keeps_its_empty_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
