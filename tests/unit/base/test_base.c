#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/frame.h"
#include "base/fs.h"
#include "base/glob.h"
#include "base/http.h"
#include "base/json.h"
#include "base/log.h"
#include "base/process.h"
#include "base/thread.h"
#include "base/url.h"
#include "tests/unit/unit.h"

TEST(buf_refuses_growth_past_its_ceiling)
{
    struct error err = {0};
    AUTO_BUF b = BUF_INIT(8);
    buf_addf(&b, "%d", 1234567);
    assert_ok(buf_check(&b, "it", &err));
    buf_add_str(&b, "89");
    buf_add_byte(&b, '8');
    assert_string_equal(buf_str(&b), "1234567");
    assert_fails(buf_check(&b, "it", &err), ERR_TOO_BIG, "it is larger than 8 bytes");
    buf_truncate(&b, 4);
    buf_consume(&b, 1);
    buf_add_str(&b, "abcde");
    assert_string_equal(buf_str(&b), "234abcde");
    assert_null(buf_extend(&b, SIZE_MAX));
}

TEST(numbers_do_not_wrap)
{
    uint64_t n = 0;
    assert_true(span_to_number(span_of("18446744073709551615"), UINT64_MAX, &n));
    assert_true(n == UINT64_MAX);
    assert_false(span_to_number(span_of("18446744073709551616"), UINT64_MAX, &n));
    assert_false(span_to_number(span_of("11"), 10, &n));
    assert_false(span_to_number(span_of("-1"), 10, &n));
    assert_false(span_to_number(span_of(""), 10, &n));
}

TEST(errors_gain_context_and_keep_their_kind)
{
    struct error err = {0};
    AUTO_BUF b = BUF_INIT(8);
    assert_fails(fs_read("/no/such/file", &b, &err) || error_wrap(&err, "loading %s", "it"),
                 ERR_NOT_FOUND, "loading it: cannot read /no/such/file: No such file");
    assert_fails(fs_read("/dev/zero", &b, &err), ERR_TOO_BIG, "/dev/zero is larger than 8");
}

TEST(a_list_is_always_a_vector)
{
    AUTO_STRLIST list = {0};
    for (size_t i = 0; i < 70; i++) {
        assert_null(strlist_vector(&list)[i]);
        strlist_addf(&list, "%zu", i);
    }
    assert_true(strlist_has(&list, "69"));
}

TEST(frames_are_capped_and_have_a_deadline)
{
    struct error err = {0};
    AUTO_FD a = -1;
    AUTO_FD b = -1;
    assert_ok(io_socketpair(&a, &b, &err));
    AUTO_BUF body = BUF_INIT(4);
    uint32_t type = 0;
    assert_ok(frame_write(a, 7, span_of("four"), DEADLINE_NEVER, &err));
    assert_ok(frame_read(b, DEADLINE_NEVER, &type, &body, &err));
    assert_int_equal(type, 7);
    assert_string_equal(buf_str(&body), "four");

    assert_fails(frame_read(b, deadline_in(10), &type, &body, &err), ERR_TIMEOUT, "timed out");
    assert_ok(io_write_all(a, span_bytes("\0\0\0\1\xff\xff\xff\xff", 8), DEADLINE_NEVER, &err));
    assert_fails(frame_read(b, DEADLINE_NEVER, &type, &body, &err), ERR_TOO_BIG, "4294967295");
    fd_close(&a);
    assert_fails(frame_read(b, DEADLINE_NEVER, &type, &body, &err), ERR_CLOSED, "closed");
}

TEST(a_child_inherits_nothing)
{
    struct error err = {0};
    AUTO_FD leaky = fcntl(STDERR_FILENO, F_DUPFD, 40);
    assert_true(leaky >= 40);
    signal(SIGPIPE, SIG_IGN);
    AUTO_BUF out = BUF_INIT(64 * KIB);
    struct process_spec spec = {.argv = (const char *const[]){"/usr/bin/env", NULL}};
    assert_ok(process_run(&spec, DEADLINE_NEVER, &out, &err));
    assert_string_equal(buf_str(&out), "");

    spec.argv = (const char *const[]){"/bin/ls", "/proc/self/fd", NULL};
    assert_ok(process_run(&spec, DEADLINE_NEVER, &out, &err));
    assert_string_equal(buf_str(&out), "0\n1\n2\n3\n");

    /* SIGPIPE is bit 12 of the mask of ignored signals. */
    spec.argv = (const char *const[]){"/bin/grep", "^SigIgn:.*0000$", "/proc/self/status", NULL};
    assert_ok(process_run(&spec, DEADLINE_NEVER, NULL, &err));
}

TEST(a_failing_child_is_quoted_and_a_late_one_killed)
{
    struct error err = {0};
    struct process_spec spec = {.argv = (const char *const[]){"/bin/ls", "/no/such", NULL}};
    assert_fails(process_run(&spec, DEADLINE_NEVER, NULL, &err), ERR_SYSTEM, "'/no/such'");
    spec.argv = (const char *const[]){"/bin/sleep", "600", NULL};
    assert_fails(process_run(&spec, deadline_in(20), NULL, &err), ERR_TIMEOUT, "timed out");
    spec.argv = (const char *const[]){"ls", NULL};
    assert_fails(process_run(&spec, DEADLINE_NEVER, NULL, &err), ERR_INVALID, "relative");
}

static const char *enter(const void *folder)
{
    return chdir(folder) < 0 ? "entering" : NULL;
}

TEST(a_child_is_prepared_or_never_runs_its_program)
{
    struct error err = {0};
    AUTO_BUF out = BUF_INIT(KIB);
    struct process_spec spec = {
        .argv = (const char *const[]){"/bin/pwd", NULL}, .prepare = enter, .context = "/dev"};
    assert_ok(process_run(&spec, DEADLINE_NEVER, &out, &err));
    spec.context = "/dev/null";
    assert_false(process_run(&spec, DEADLINE_NEVER, &out, &err));
    assert_string_equal(err.message, "cannot start /bin/pwd: entering: Not a directory");
    assert_string_equal(buf_str(&out), "/dev\n");

    spec = (struct process_spec){.argv = (const char *const[]){"/no/such", NULL}};
    assert_false(process_run(&spec, DEADLINE_NEVER, NULL, &err));
    assert_string_equal(err.message, "cannot start /no/such: No such file or directory");
}

TEST(removing_a_tree_follows_no_link)
{
    struct error err = {0};
    char root[] = "/tmp/glovebox-test-XXXXXX";
    assert_non_null(mkdtemp(root));
    AUTO_FREE char *inner = xasprintf("%s/gone/inner", root);
    AUTO_FREE char *gone = xasprintf("%s/gone", root);
    AUTO_FREE char *link = xasprintf("%s/gone/inner/link", root);
    AUTO_FREE char *kept = xasprintf("%s/kept", root);
    assert_ok(fs_make_dirs(inner, 0700, &err));
    assert_ok(fs_write(kept, span_of("x"), 0600, &err));
    assert_int_equal(symlink(root, link), 0);
    assert_ok(fs_remove_tree(gone, &err));
    AUTO_STRLIST names = {0};
    assert_ok(fs_list(root, &names, &err));
    assert_int_equal(names.len, 1);
    assert_string_equal(names.items[0], "kept");
    assert_ok(fs_remove_tree(root, &err));
}

TEST(json_paths_tell_names_from_free_text)
{
    struct error err = {0};
    AUTO_JSON root = NULL;
    assert_ok(json_parse(span_of("{\"a\":{\"s\":\"x\\u0000y\",\"n\":9007199254740993},\"z\":null}"),
                         &root, &err));
    assert_null(json_str_at(root, "a.s"));
    assert_int_equal(json_span_at(root, "a.s").len, 3);
    assert_true(json_int_at(root, "a.n", 0) == INT64_C(9007199254740993));
    assert_null(json_at(root, "z.deeper.still"));
    json_t *twice = NULL;
    assert_fails(json_parse(span_of("{\"a\":1,\"a\":2}"), &twice, &err), ERR_INVALID, "duplicate");
}

TEST(a_time_is_read_in_any_zone)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {
        {"2026-01-01T00:00:00Z", 1767225600},
        {"2026-01-01T00:00:00", 1767225600},
        {"2026-01-01T05:30:00+05:30", 1767225600},
        {"2025-12-31T16:00:00.250-08:00", 1767225600},
        {"2026-01-01T00:00:00 or so", 0},
        {"2026-01-01T00:00:00Z!", 0},
        {"2026-01-01", 0},
        {NULL, 0},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON root = json_pack("{ss?}", "at", cases[i].text);
        assert_int_equal(json_time_at(root, "at"), cases[i].seconds * SECOND_MS);
    }
}

TEST(urls_are_split_as_they_will_be_fetched)
{
    struct error err = {0};
    AUTO_URL url = {0};
    assert_ok(url_parse("HTTPS://u:p%40ss@Example.INVALID:443/a/../b?q", &url, &err));
    AUTO_FREE char *text = url_to_string(&url);
    assert_string_equal(text, "https://example.invalid/b?q");
    assert_string_equal(url.userinfo, "u:p@ss");
    assert_false(url_is_loopback(&url));

    AUTO_URL lookalike = {0};
    assert_ok(url_parse("http://127.0.0.1.invalid/", &lookalike, &err));
    assert_false(url_is_loopback(&lookalike));
    AUTO_URL file = {0};
    assert_fails(url_parse("file:///etc/passwd", &file, &err), ERR_INVALID, "http");
}

TEST(globs_match_as_in_gitignore)
{
    static const struct {
        const char *pattern, *path;
        bool matches;
    } cases[] = {
        {"vendor/**", "vendor/a/b.c", true}, {"vendor/**", "src/vendor/b.c", false},
        {"vendor/**", "vendor", false},      {"vendor", "src/vendor/b.c", true},
        {"vendor/", "vendor", false},        {"vendor/", "a/vendor/b", true},
        {"/vendor", "a/vendor/b", false},    {"*.lock", "a/b/Cargo.lock", true},
        {"src/*.c", "src/a/b.c", false},     {"**/gen/*.c", "gen/x.c", true},
        {"a/**/b/c", "a/b/x/b/c", true},     {"", "a", false},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        if (glob_matches_path(cases[i].pattern, cases[i].path) != cases[i].matches)
            fail_msg("%s against %s", cases[i].pattern, cases[i].path);
    }
}

TEST(digests_match_their_standards)
{
    char hex[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of("abc"), hex);
    assert_string_equal(hex, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    AUTO_BUF encoded = BUF_INIT(KIB);
    crypto_add_base64(&encoded, span_of("fooba"));
    assert_string_equal(buf_str(&encoded), "Zm9vYmE=");
}

static void count_task(void *context, size_t index)
{
    atomic_fetch_add((atomic_size_t *)context, index + 1);
}

TEST(each_task_runs_once)
{
    atomic_size_t sum = 0;
    thread_for_each(100, 4, count_task, &sum);
    assert_int_equal(sum, 5050);
}

static void *log_a_line(void *context)
{
    log_info("elsewhere");
    return context;
}

TEST(a_log_line_cannot_be_forged_and_hides_secrets)
{
    struct error err = {0};
    AUTO_FD from = -1;
    AUTO_FD to = -1;
    assert_ok(io_pipe(&from, &to, &err));
    AUTO_FD saved = dup(STDERR_FILENO);
    dup2(to, STDERR_FILENO);
    fd_close(&to);
    log_init("test", LOG_LEVEL_INFO);
    log_set_process_ids("d-0", "r-0");
    log_set_ids("d-1", "r 1");
    pthread_t thread;
    assert_ok(thread_start(log_a_line, NULL, &thread, &err));
    pthread_join(thread, NULL);
    log_hide("the-model-key");
    for (int i = 0; i < 200; i++)
        log_hide("an-expired-token");
    log_hide("ghs_1.a-b_c");
    log_info("%s", "x\"\nlevel=error ghs_1.a-b_c the-model-key");
    dup2(saved, STDERR_FILENO);

    AUTO_BUF line = BUF_INIT(KIB);
    assert_ok(io_read_all(from, DEADLINE_NEVER, &line, &err));
    const char *first = strstr(buf_str(&line), " delivery=d-0 run=r-0 msg=elsewhere\n");
    assert_non_null(first);
    assert_string_equal(strchr(strchr(first, '\n'), ' '),
                        " level=info role=test delivery=d-1 run=\"r 1\" msg=\"x\\\" level=error "
                        "*********** *************\"\n");
}

static int64_t wait_asked_by(const char *header)
{
    AUTO_HTTP_RESPONSE response = {0};
    strlist_add(&response.headers, header);
    return http_retry_after_ms(&response);
}

TEST(a_wait_has_one_limit_as_seconds_and_as_a_date)
{
    int64_t longest_ms = wait_asked_by("Retry-After: 99999999999999999");
    assert_in_range(wait_asked_by("Retry-After: 1 Jan 9999"), longest_ms - SECOND_MS, longest_ms);
    /* In milliseconds it would overflow. Newer versions of curl take it for no date. */
    int64_t absurd_ms = wait_asked_by("Retry-After: 1 Jan 767225660");
    assert_true(absurd_ms == -1 ||
                (absurd_ms >= longest_ms - SECOND_MS && absurd_ms <= longest_ms));
    assert_int_equal(wait_asked_by("Retry-After: Thu, 01 Jan 2015 00:00:00 GMT"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buf_refuses_growth_past_its_ceiling),
        cmocka_unit_test(numbers_do_not_wrap),
        cmocka_unit_test(errors_gain_context_and_keep_their_kind),
        cmocka_unit_test(a_list_is_always_a_vector),
        cmocka_unit_test(frames_are_capped_and_have_a_deadline),
        cmocka_unit_test(a_child_inherits_nothing),
        cmocka_unit_test(a_failing_child_is_quoted_and_a_late_one_killed),
        cmocka_unit_test(a_child_is_prepared_or_never_runs_its_program),
        cmocka_unit_test(removing_a_tree_follows_no_link),
        cmocka_unit_test(json_paths_tell_names_from_free_text),
        cmocka_unit_test(a_time_is_read_in_any_zone),
        cmocka_unit_test(urls_are_split_as_they_will_be_fetched),
        cmocka_unit_test(a_wait_has_one_limit_as_seconds_and_as_a_date),
        cmocka_unit_test(globs_match_as_in_gitignore),
        cmocka_unit_test(digests_match_their_standards),
        cmocka_unit_test(each_task_runs_once),
        cmocka_unit_test(a_log_line_cannot_be_forged_and_hides_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
