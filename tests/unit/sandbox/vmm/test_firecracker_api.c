#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "sandbox/vmm/firecracker_api.h"
#include "tests/unit/unit.h"

#define PATIENCE deadline_in(MINUTE_MS)
#define NO_CONTENT "HTTP/1.1 204 \r\nServer: Firecracker API\r\nConnection: keep-alive\r\n\r\n"

/* Our end of a socket whose peer has already said `answer`. */
static int connect_to(struct span answer, int *peer)
{
    struct error err = {0};
    int fd = -1;
    assert_ok(io_socketpair(&fd, peer, &err));
    assert_ok(io_write_all(*peer, answer, PATIENCE, &err));
    return fd;
}

static bool call(const char *answer, struct deadline by, struct error *err)
{
    AUTO_FD peer = -1;
    AUTO_FD fd = connect_to(span_of(answer), &peer);
    return firecracker_call(fd, by, err, "PATCH /vm", "{\"n\":%d}", 1);
}

TEST(success_does_not_wait_for_the_socket_to_close)
{
    struct error err = {0};
    assert_ok(call(NO_CONTENT, PATIENCE, &err));
}

TEST(a_fault_is_quoted_as_one_line)
{
    struct error err = {0};
    assert_fails(call("HTTP/1.1 400 \r\ncontent-length: 24\r\n\r\n{\"fault_message\":\"a\\nb\"}",
                      PATIENCE, &err),
                 ERR_PROTOCOL, "PATCH /vm: a b");
    assert_fails(call("HTTP/1.1 400 \r\nContent-Length: 8\r\n\r\n{ broken", PATIENCE, &err),
                 ERR_PROTOCOL, "{ broken");
    assert_fails(call("HTTP/1.1 503 \r\n\r\n", PATIENCE, &err), ERR_PROTOCOL, "503");
}

TEST(no_part_of_an_answer_passes_for_the_whole)
{
    for (size_t len = 0; len < strlen(NO_CONTENT); len++) {
        struct error err = {0};
        AUTO_FD peer = -1;
        AUTO_FD fd = connect_to(span_bytes(NO_CONTENT, len), &peer);
        shutdown(peer, SHUT_WR);
        assert_fails(firecracker_call(fd, PATIENCE, &err, "PUT /x", "{}"), ERR_CLOSED, "closed");
    }
}

TEST(an_endless_or_silent_answer_ends)
{
    struct error err = {0};
    char endless[20 * KIB] = {0};
    memset(endless, 'x', sizeof endless - 1);
    assert_fails(call(endless, PATIENCE, &err), ERR_TOO_BIG, "its answer");
    assert_fails(call("HTTP/1.1 204", deadline_in(20), &err), ERR_TIMEOUT, "PATCH /vm");
}

TEST(dialling_leaves_the_guests_bytes_unread)
{
    struct error err = {0};
    AUTO_FD peer = -1;
    AUTO_FD fd = connect_to(span_of("OK 1073741824\nhello"), &peer);
    assert_ok(firecracker_dial(fd, 52, PATIENCE, &err));
    char heard[32] = {0};
    assert_int_equal(read(fd, heard, sizeof heard), 5);
    assert_int_equal(read(peer, heard, sizeof heard), 11);
    assert_string_equal(heard, "CONNECT 52\n");
}

TEST(dialling_tells_nobody_there_from_nonsense)
{
    struct error err = {0};
    AUTO_FD peer = -1;
    AUTO_FD fd = connect_to(span_of("OK 1111111111111111111111111111111111111111"), &peer);
    assert_fails(firecracker_dial(fd, 52, PATIENCE, &err), ERR_PROTOCOL, "no sense");
    shutdown(peer, SHUT_WR);
    assert_fails(firecracker_dial(fd, 52, PATIENCE, &err), ERR_CLOSED, "");
}

static bool accepts(const char *output, struct error *err)
{
    struct span version;
    return firecracker_check_version(span_of(output), &version, err);
}

TEST(versions_are_compared_as_numbers)
{
    struct error err = {0};
    assert_ok(accepts("Firecracker v1.16.1\n\nexiting", &err));
    assert_ok(accepts("Firecracker v1.17.0-dev\n", &err));
    assert_ok(accepts("Firecracker v1.100.0\n", &err));
    assert_fails(accepts("Firecracker v1.16.0\n", &err), ERR_REFUSED, "install 1.16.1");
    assert_fails(accepts("Firecracker v1.9.9\n", &err), ERR_REFUSED, "1.9.9");
    assert_fails(accepts("Firecracker v0.25.2\n", &err), ERR_REFUSED, "0.25.2");
    assert_fails(accepts("Firecracker v2.0.0\n", &err), ERR_REFUSED, "too new");
    assert_fails(accepts("Firecracker v1.16\n", &err), ERR_INVALID, "version");
    assert_fails(accepts("Jailer v1.16.1\n", &err), ERR_INVALID, "version");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(success_does_not_wait_for_the_socket_to_close),
        cmocka_unit_test(a_fault_is_quoted_as_one_line),
        cmocka_unit_test(no_part_of_an_answer_passes_for_the_whole),
        cmocka_unit_test(an_endless_or_silent_answer_ends),
        cmocka_unit_test(dialling_leaves_the_guests_bytes_unread),
        cmocka_unit_test(dialling_tells_nobody_there_from_nonsense),
        cmocka_unit_test(versions_are_compared_as_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
