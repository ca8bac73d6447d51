/* The broker, with the test as a web process that may have been taken over. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "app/broker/broker.h"
#include "app/protocol/link.h"
#include "base/fs.h"
#include "tests/unit/unit.h"

static struct error err;

struct step {
    bool on_certificate_link;
    uint32_t type;
    const char *body;
};

/* All the steps wait in the sockets before the broker starts. The last must be a breach. */
static void assert_breach(bool stores, const struct step *steps, size_t count, const char *words)
{
    char folder[] = "/tmp/glovebox-broker-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO_JSON values = json_pack("{ss}", "DATA_DIR", folder);
    AUTO(settings) settings = settings_import(values);
    AUTO_FD our_inbox = -1;
    AUTO_FD its_inbox = -1;
    AUTO_FD our_certificate = -1;
    AUTO_FD its_certificate = -1;
    assert_ok(io_socketpair(&our_inbox, &its_inbox, &err));
    assert_ok(io_socketpair(&our_certificate, &its_certificate, &err));
    int fd = -1;
    for (size_t i = 0; i < count; i++) {
        fd = steps[i].on_certificate_link ? our_certificate : our_inbox;
        assert_ok(frame_write(fd, steps[i].type, span_of(steps[i].body), DEADLINE_NEVER, &err));
    }
    shutdown(fd, SHUT_WR);
    assert_fails(broker_serve(settings, (struct broker_links){its_inbox, its_certificate, NULL},
                              stores, &err),
                 ERR_PROTOCOL, words);
    assert_ok(fs_remove_tree(folder, &err));
}

#define ASSERT_BREACH(stores, words, ...)                                                          \
    assert_breach(stores, (struct step[]){__VA_ARGS__}, ARRAY_LEN(((struct step[]){__VA_ARGS__})), \
                  words)

TEST(a_request_out_of_its_place_ends_the_broker)
{
    const struct step open = {false, BROKER_OPEN_INBOX, ""};
    ASSERT_BREACH(true, "not allowed", {false, BROKER_STORE, ""});
    ASSERT_BREACH(true, "not allowed", open, open);
    ASSERT_BREACH(false, "not allowed", open);
    ASSERT_BREACH(true, "not allowed", {true, BROKER_OPEN_INBOX, ""});
    ASSERT_BREACH(true, "not allowed", {false, BROKER_READ_KEY, ""});
    ASSERT_BREACH(true, "not allowed", {false, BROKER_READ_KEY + 1, ""});
    ASSERT_BREACH(true, "takes no body", {true, BROKER_READ_KEY, "another.pem"});
    ASSERT_BREACH(true, "malformed", open, {false, BROKER_STORE, "a/b push 0 0\n"});
    ASSERT_BREACH(true, "too large", open,
                  {false, BROKER_STORE, "a push 0 26214400\nb push 0 1\n"});
}

TEST(a_list_comes_back_and_a_damaged_one_stays_within_its_limits)
{
    uint64_t seed = 16;
    for (int round = 0; round < 2000; round++) {
        AUTO_BUF list = BUF_INIT(BROKER_LIST_MAX_BYTES);
        char id[BROKER_NAME_SIZE] = "";
        memset(id, 'a', 1 + unit_random(&seed, BROKER_NAME_SIZE - 1));
        size_t size = unit_random(&seed, BROKER_MAX_BODY_BYTES / 2);
        broker_list_add(&list, "first", "push", false, size);
        broker_list_add(&list, id, "pull_request", true, size);
        bool damaged = round % 2 == 1;
        if (damaged)
            list.data[unit_random(&seed, (uint32_t)list.len)] = (char)unit_random(&seed, 128);

        AUTO_FREE struct broker_delivery *parsed = NULL;
        size_t count = 0, bytes = 0;
        bool ok = broker_list_parse(buf_span(&list), &parsed, &count, &bytes, &err);
        assert_true(bytes <= BROKER_MAX_BODY_BYTES);
        if (damaged)
            continue;
        assert_true(ok && count == 2 && bytes == 2 * size && !parsed[0].is_form &&
                    parsed[1].is_form);
        assert_string_equal(parsed[1].id, id);
    }
}

TEST(a_list_has_a_limit)
{
    AUTO_BUF list = BUF_INIT(BROKER_LIST_MAX_BYTES);
    for (int i = 0; i <= BROKER_MAX_DELIVERIES; i++)
        broker_list_add(&list, "a", "b", false, 0);
    AUTO_FREE struct broker_delivery *parsed = NULL;
    size_t count = 0, bytes = 0;
    assert_fails(broker_list_parse(buf_span(&list), &parsed, &count, &bytes, &err), ERR_PROTOCOL,
                 "too many");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_out_of_its_place_ends_the_broker),
        cmocka_unit_test(a_list_comes_back_and_a_damaged_one_stays_within_its_limits),
        cmocka_unit_test(a_list_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
