#include "tests/unit/unit.h"

#include <string.h>

#include "base/json.h"
#include "webhooks/event.h"

#define SHA_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define SHA_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

/* One payload with the fields of all events. */
static const char payload[] =
    "{\"action\": \"synchronize\", \"before\": \"" SHA_B "\", \"installation\": {\"id\": 7},"
    " \"repository\": {\"id\": 8, \"full_name\": \"acme/wid.gets\"},"
    " \"sender\": {\"login\": \"ada\", \"type\": \"User\"},"
    " \"pull_request\": {\"number\": 3, \"body\": null, \"user\": null,"
    "  \"head\": {\"sha\": \"" SHA_A "\", \"repo\": null}},"
    " \"issue\": {\"number\": 4, \"pull_request\": {}},"
    " \"comment\": {\"id\": 9007199254740993, \"body\": \"a\\u0000b\", \"line\": null,"
    "  \"path\": \"a b.c\", \"created_at\": \"2020-01-01T01:00:01+01:00\","
    "  \"user\": {\"login\": \"maya\", \"type\": \"User\"}},"
    " \"check_run\": {\"head_sha\": \"" SHA_A "\", \"external_id\": \"f00\", \"pull_requests\":"
    "  [{\"number\": 1, \"base\": {\"repo\": {\"id\": 99}}},"
    "   {\"number\": 5, \"base\": {\"repo\": {\"id\": 8}}}]},"
    " \"merge_group\": {\"head_sha\": \"" SHA_A "\", \"base_ref\": \"refs/heads/rel/1\"},"
    " \"repositories_removed\": [{\"id\": 8, \"full_name\": \"acme/a\"},"
    "  {\"id\": 9, \"full_name\": \"acme/b\"}]}";

/* Sets `key` of the object at `path`, unless `path` is NULL. Steals `value`. */
static bool parse_with(const char *name, const char *action, const char *path, const char *key,
                       json_t *value, struct event *out, struct error *err)
{
    AUTO_JSON root = NULL;
    assert_true(json_parse(span_of(payload), &root, err));
    json_put_str(root, "action", action);
    if (path)
        json_put(path[0] ? json_at(root, path) : root, key, value);
    AUTO_BUF text = BUF_INIT(MIB);
    json_add_to_buf(&text, root);
    event_release(out);
    return event_parse(name, buf_span(&text), out, err);
}

static bool parse(const char *name, const char *action, struct event *out, struct error *err)
{
    return parse_with(name, action, NULL, NULL, NULL, out, err);
}

TEST(reads_each_kind)
{
    AUTO_EVENT event = {0};
    struct error err = {0};
    assert_ok(parse("pull_request", "synchronize", &event, &err));
    assert_true(event.kind == EVENT_PULL && event.installation_id == 7 && event.pull_number == 3);
    assert_string_equal(event.repository, "acme/wid.gets");
    assert_string_equal(event.head, SHA_A);
    assert_string_equal(event.before, SHA_B);

    assert_ok(parse("issue_comment", "created", &event, &err));
    assert_true(event.kind == EVENT_COMMENT && event.pull_number == 4 && !event.comment.thread_id);
    assert_int_equal(event.comment.id, INT64_C(9007199254740993));
    assert_int_equal(event.comment.created_ms, INT64_C(1577836801000));
    assert_string_equal(event.comment.body, "a\xef\xbf\xbd\x62");
    assert_string_equal(event.sender, "maya");

    assert_ok(parse("pull_request_review_comment", "created", &event, &err));
    assert_int_equal(event.comment.thread_id, event.comment.id);
    assert_ok(parse_with("pull_request_review_comment", "created", "comment", "in_reply_to_id",
                         json_integer(6), &event, &err));
    assert_int_equal(event.comment.thread_id, 6);

    assert_ok(parse("check_run", "rerequested", &event, &err));
    assert_true(event.kind == EVENT_RERUN && event.pull_number == 5);
    assert_string_equal(event.external_id, "f00");

    assert_ok(parse("merge_group", "checks_requested", &event, &err));
    assert_string_equal(event.base_ref, "rel/1");
    assert_ok(parse("installation_repositories", "removed", &event, &err));
    assert_true(event.repository_count == 2 && event.repositories[1].id == 9);
    assert_string_equal(event.repositories[1].name, "acme/b");
}

TEST(ignores_bots_edits_issues_and_the_unknown)
{
    const struct {
        const char *name, *action, *path, *key;
        json_t *value;
    } cases[] = {
        {"issue_comment", "created", "comment.user", "type", json_string("Bot")},
        {"issue_comment", "created", "comment.user", "login", json_string("other[bot]")},
        {"issue_comment", "created", "comment", "user", json_null()},
        {"issue_comment", "created", "issue", "pull_request", json_null()},
        {"check_run", "rerequested", "sender", "type", json_string("Bot")},
        {.name = "issue_comment", .action = "edited"},
        {.name = "pull_request", .action = "edited"},
        {.name = "pull_request", .action = "teleported"},
        {.name = "check_suite", .action = "requested"},
        {.name = "star", .action = "created"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_EVENT event = {0};
        struct error err = {0};
        assert_ok(parse_with(cases[i].name, cases[i].action, cases[i].path, cases[i].key,
                             cases[i].value, &event, &err));
        assert_int_equal(event.kind, EVENT_IGNORED);
    }
}

static enum event_kind kind_of_push(const char *ref, bool deleted)
{
    AUTO_FREE char *text = xasprintf(
        "{\"ref\": \"%s\", \"deleted\": %s, \"after\": \"" SHA_A
        "\", \"installation\": {\"id\": 7},"
        " \"repository\": {\"id\": 8, \"full_name\": \"a/b\", \"default_branch\": \"main\"}}",
        ref, deleted ? "true" : "false");
    AUTO_EVENT event = {0};
    struct error err = {0};
    assert_ok(event_parse("push", span_of(text), &event, &err));
    return event.kind;
}

TEST(takes_only_a_push_to_the_default_branch)
{
    assert_int_equal(kind_of_push("refs/heads/main", false), EVENT_PUSH);
    assert_int_equal(kind_of_push("refs/heads/main", true), EVENT_IGNORED);
    assert_int_equal(kind_of_push("refs/heads/main2", false), EVENT_IGNORED);
    assert_int_equal(kind_of_push("refs/tags/main", false), EVENT_IGNORED);
}

TEST(refuses_what_is_not_safe_in_a_url)
{
    static const char *const names[] = {"acme", "acme/..", "../x", "a/b/c", "a/b?c", "a/", "a/b\n"};
    AUTO_EVENT event = {0};
    struct error err = {0};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        assert_fails(parse_with("pull_request", "opened", "repository", "full_name",
                                json_string(names[i]), &event, &err),
                     ERR_INVALID, "repository.full_name");
    assert_fails(parse_with("pull_request", "opened", "pull_request.head", "sha",
                            json_string("--upload-pack"), &event, &err),
                 ERR_INVALID, "pull_request.head.sha");
    assert_fails(parse_with("issue_comment", "created", "comment.user", "login",
                            json_string("ada/permission?"), &event, &err),
                 ERR_INVALID, "login");
}

static void spoil(json_t *value, uint64_t *seed)
{
    const char *key = NULL;
    json_t *child = NULL;
    json_object_foreach (value, key, child) {
        json_t *others[] = {json_null(), json_integer(-1), json_string(""), json_array()};
        if (unit_random(seed, 20) == 0)
            json_object_set(value, key, others[unit_random(seed, ARRAY_LEN(others))]);
        else
            spoil(child, seed);
        for (size_t i = 0; i < ARRAY_LEN(others); i++)
            json_decref(others[i]);
    }
}

TEST(whatever_is_accepted_is_whole)
{
    static const char *const kinds[][2] = {
        {"pull_request", "opened"},   {"issue_comment", "created"},
        {"check_run", "rerequested"}, {"pull_request_review_comment", "created"},
        {"merge_group", "destroyed"},
    };
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < 2000; round++) {
        const char *const *kind = kinds[unit_random(&seed, ARRAY_LEN(kinds))];
        AUTO_JSON root = NULL;
        struct error err = {0};
        assert_ok(json_parse(span_of(payload), &root, &err));
        json_put_str(root, "action", kind[1]);
        spoil(root, &seed);
        AUTO_BUF text = BUF_INIT(MIB);
        json_add_to_buf(&text, root);

        AUTO_EVENT event = {0};
        if (!event_parse(kind[0], buf_span(&text), &event, &err) || event.kind == EVENT_IGNORED)
            continue;
        accepted++;
        assert_true(event.installation_id == 7 && event.repository_id == 8 && event.repository);
        if (event.kind == EVENT_COMMENT)
            assert_true(event.sender && event.comment.body && event.pull_number > 0);
        else
            assert_string_equal(event.head, SHA_A);
    }
    assert_in_range(accepted, 500, 1800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_kind),
        cmocka_unit_test(takes_only_a_push_to_the_default_branch),
        cmocka_unit_test(ignores_bots_edits_issues_and_the_unknown),
        cmocka_unit_test(refuses_what_is_not_safe_in_a_url),
        cmocka_unit_test(whatever_is_accepted_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
