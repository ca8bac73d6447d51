/* The signer, with the test as a worker that may have been taken over. */
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <sys/socket.h>

#include "app/github/app/jwt.h"
#include "app/github/app/signing.h"
#include "app/protocol/link.h"
#include "app/signer/signer.h"
#include "tests/unit/unit.h"

static struct error err;

static struct settings *settings_with_a_key(void)
{
    EVP_PKEY *key = EVP_RSA_gen(2048);
    BIO *text = BIO_new(BIO_s_mem());
    assert_int_equal(PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL), 1);
    char *pem = NULL;
    size_t len = (size_t)BIO_get_mem_data(text, &pem);
    AUTO_JSON values = json_pack("{ss ss%}", "GITHUB_APP_ID", "7", "GITHUB_PRIVATE_KEY", pem, len);
    BIO_free(text);
    EVP_PKEY_free(key);
    return settings_import(values);
}

static void ask(int fd, uint32_t type, int64_t unix_ms)
{
    AUTO_BUF body = BUF_INIT(KIB);
    buf_add_be64(&body, (uint64_t)unix_ms);
    assert_ok(frame_write(fd, type, buf_span(&body), DEADLINE_NEVER, &err));
}

TEST(it_signs_for_a_wrong_clock_but_not_for_times_to_come)
{
    AUTO(settings) settings = settings_with_a_key();
    AUTO_FD ours = -1;
    AUTO_FD its = -1;
    assert_ok(io_socketpair(&ours, &its, &err));
    int64_t soon = clock_unix_ms() + 14 * HOUR_MS;
    ask(ours, SIGNING_REQUEST, soon);
    ask(ours, SIGNING_REQUEST, soon + 14 * HOUR_MS);
    ask(ours, SIGNING_REQUEST, -1);
    shutdown(ours, SHUT_WR);
    assert_ok(signer_serve(settings, its, &err));

    AUTO_SECRET expected = NULL;
    AUTO_BUF jwt = BUF_INIT(4 * KIB);
    assert_ok(
        github_jwt_sign(7, settings_get(settings, "GITHUB_PRIVATE_KEY"), soon, &expected, &err));
    assert_ok(link_await(ours, &jwt, &err));
    assert_string_equal(buf_str(&jwt), expected);
    assert_fails(link_await(ours, &jwt, &err), ERR_UNAVAILABLE, "more than a day");
    assert_fails(link_await(ours, &jwt, &err), ERR_UNAVAILABLE, "more than a day");
}

TEST(anything_else_ends_it)
{
    static const struct {
        uint32_t type;
        const char *body;
    } cases[] = {{SIGNING_REQUEST + 1, "12345678"},
                 {SIGNING_REQUEST, "1234567"},
                 {SIGNING_REQUEST, "123456789"}};
    AUTO(settings) settings = settings_import(NULL);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FD ours = -1;
        AUTO_FD its = -1;
        assert_ok(io_socketpair(&ours, &its, &err));
        assert_ok(frame_write(ours, cases[i].type, span_of(cases[i].body), DEADLINE_NEVER, &err));
        shutdown(ours, SHUT_WR);
        assert_false(signer_serve(settings, its, &err));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_signs_for_a_wrong_clock_but_not_for_times_to_come),
        cmocka_unit_test(anything_else_ends_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
