#include "app/protocol/message.h"

#include "tests/unit/unit.h"
#include <string.h>

static json_t *fork_request(void)
{
    struct request_pull pull = {.number = 7, .fork = true};
    return codec_encode(&review_request_shape, &(struct review_request){.pull = &pull});
}

static bool decode_request(const json_t *value, bool *trusted, struct error *err)
{
    AUTO(review_request) request = xcalloc(1, sizeof *request);
    bool ok = codec_decode(&review_request_shape, value, request, err);
    *trusted = review_request_is_trusted(request);
    return ok;
}

static void rename_key(json_t *object, const char *from, const char *to)
{
    json_object_set(object, to, json_object_get(object, from));
    json_object_del(object, from);
}

TEST(no_slip_in_a_request_makes_a_fork_trusted)
{
    struct error err = {0};
    bool trusted = true;
    AUTO_JSON sound = fork_request();
    assert_ok(decode_request(sound, &trusted, &err));
    assert_false(trusted);

    AUTO_JSON missing = fork_request();
    json_object_del(json_at(missing, "pull"), "fork");
    assert_fails(decode_request(missing, &trusted, &err), ERR_PROTOCOL,
                 "`pull`: `fork` is missing");
    AUTO_JSON mistyped = fork_request();
    json_put_str(json_at(mistyped, "pull"), "fork", "true");
    assert_fails(decode_request(mistyped, &trusted, &err), ERR_PROTOCOL, "expected true or false");
    AUTO_JSON renamed = fork_request();
    rename_key(renamed, "pull", "pull_request");
    assert_fails(decode_request(renamed, &trusted, &err), ERR_PROTOCOL,
                 "`pull_request` is not a field");
}

TEST(the_request_that_builds_layers_holds_nothing_of_the_change)
{
    char change[] = "OF-THE-CHANGE", tip[] = "tip";
    struct request_pull pull = {.title = change, .body = change, .head_ref = change, .fork = true};
    struct review_request review = {.head = change,
                                    .base_tip = tip,
                                    .merge_base = change,
                                    .text = change,
                                    .title = change,
                                    .source.token = change,
                                    .pull = &pull};
    AUTO(review_request) warm = review_request_for_layers(&review);
    AUTO_JSON encoded = codec_encode(&review_request_shape, warm);
    AUTO_FREE char *text = json_dumps(encoded, 0);
    assert_null(strstr(text, change));
    assert_string_equal(warm->head, tip);
    assert_false(review_request_is_trusted(warm));

    review.commanded = true;
    AUTO(review_request) approved = review_request_for_layers(&review);
    assert_true(review_request_is_trusted(approved));
}

/* Sends one letter after another: started, progress, spend, or a report that is
 * completed, failed or (k) skipped. Returns how many were accepted. */
static size_t accepted_of(const char *letters)
{
    enum review_phase phase = PHASE_READING_POLICY;
    size_t count = 0;
    for (; letters[count] != '\0'; count++) {
        char letter = letters[count];
        struct report report = {.status = letter == 'c'   ? REPORT_COMPLETED
                                          : letter == 'k' ? REPORT_SKIPPED
                                                          : REPORT_FAILED};
        struct message sent = {.type = MESSAGE_REPORT, .report = &report};
        if (letter == 's')
            sent.type = MESSAGE_STARTED;
        else if (letter == 'p')
            sent.type = MESSAGE_PROGRESS;
        else if (letter == '+' || letter == '-')
            sent = (struct message){.type = MESSAGE_SPEND, .input_tokens = letter == '+' ? 5 : -5};
        AUTO_JSON encoded = message_encode(&sent, MIB);
        AUTO_MESSAGE received = {0};
        struct error err = {0};
        if (!message_accept(encoded, &phase, &received, &err))
            break;
    }
    return count;
}

TEST(a_review_may_send_only_what_its_phase_allows)
{
    static const struct {
        const char *sent;
        size_t accepted;
    } cases[] = {
        {"sp+p+c", 6}, {"sf", 2}, {"f", 1},  {"k", 1},  {"c", 0},   {"p", 0},
        {"+", 0},      {"ss", 1}, {"sk", 1}, {"s-", 1}, {"scp", 2}, {"ks", 1},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        if (accepted_of(cases[i].sent) != cases[i].accepted)
            fail_msg("%s: %zu were accepted", cases[i].sent, accepted_of(cases[i].sent));
    }
}

static struct report *full_report(void)
{
    struct report *report = report_new();
    *ARRAY_PUSH(report->findings, report->finding_count) =
        (struct finding){.path = xstrdup("a.c"),
                         .line = 3,
                         .reproducer_head = xcalloc(1, sizeof(struct script_run)),
                         .has_fix_verified = true};
    struct check_result *check = ARRAY_PUSH(report->checks, report->check_count);
    check->head.started = true;
    check->base = xcalloc(1, sizeof *check->base);
    strlist_add(&check->tests.flaky, "t");
    struct agent_log *agent = ARRAY_PUSH(report->agents, report->agent_count);
    ARRAY_PUSH(agent->steps, agent->step_count)->arguments = json_object();
    report->usage.has_cost = report->has_comments = report->has_activity = true;
    return report;
}

/* Walks down at random, and there removes a member or gives it another value. */
static void damage(json_t *value, uint64_t *seed)
{
    static const char *const others[] = {"null", "7",   "1.5", "true",        "\"high\"",
                                         "[]",   "[7]", "{}",  "\"a\\u0000\""};
    if (json_is_array(value))
        value = json_array_get(value, 0);
    void *at = json_object_iter(value);
    for (uint32_t n = unit_random(seed, (uint32_t)json_object_size(value)); n > 0; n--)
        at = json_object_iter_next(value, at);
    json_t *member = json_object_iter_value(at);
    bool can_descend = json_object_size(member) > 0 || json_is_object(json_array_get(member, 0));
    if (can_descend && unit_random(seed, 8) > 0)
        damage(member, seed);
    else if (unit_random(seed, 4) == 0)
        json_object_del(value, json_object_iter_key(at));
    else
        json_object_iter_set_new(value, at,
                                 json_loads(others[unit_random(seed, ARRAY_LEN(others))],
                                            JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
}

/* Whether all that `value` says is in `within`, but for what is empty. */
static bool is_kept(json_t *value, const json_t *within)
{
    const char *key;
    json_t *member;
    bool kept = json_is_object(value) || json_is_array(value) || json_equal(value, within) ||
                (json_is_number(value) && json_is_number(within) &&
                 json_number_value(value) == json_number_value(within));
    json_object_foreach (value, key, member)
        kept &= is_kept(member, json_object_get(within, key));
    for (size_t i = 0; i < json_array_size(value); i++)
        kept &= is_kept(json_array_get(value, i), json_array_get(within, i));
    return kept;
}

TEST(a_damaged_report_is_refused_or_read_exactly)
{
    AUTO(report) report = full_report();
    uint64_t seed = 11;
    int refused = 0, rounds = 3000;
    for (int round = 0; round < rounds; round++) {
        AUTO_JSON sent = codec_encode(&report_shape, report);
        damage(sent, &seed);
        AUTO(report) decoded = xcalloc(1, sizeof *decoded);
        struct error err = {0};
        if (!codec_decode(&report_shape, sent, decoded, &err)) {
            refused++;
            continue;
        }
        AUTO_JSON again = codec_encode(&report_shape, decoded);
        assert_true(is_kept(sent, again) && is_kept(again, sent));
    }
    assert_in_range(refused, rounds / 2, rounds - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_slip_in_a_request_makes_a_fork_trusted),
        cmocka_unit_test(the_request_that_builds_layers_holds_nothing_of_the_change),
        cmocka_unit_test(a_review_may_send_only_what_its_phase_allows),
        cmocka_unit_test(a_damaged_report_is_refused_or_read_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
