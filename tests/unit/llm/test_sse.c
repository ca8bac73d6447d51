#include "llm/sse.h"
#include "llm/stream.h"
#include "tests/unit/unit.h"

static bool collect(void *context, struct span data, struct error *err)
{
    buf_add(context, data);
    buf_add_byte(context, '|');
    return buf_check(context, "the events", err);
}

static void add_event(uint64_t *seed, const char *end, struct buf *wire, struct buf *expected)
{
    static const char *const noise[] = {": comment", "event: name", "id: 7", "datum: no", "retry"};
    static const char *const values[] = {"", "a", " spaced", "data: nested", "{\"k\":1}", "é🧤"};
    uint32_t lines = unit_random(seed, 4);
    for (uint32_t i = 0; i < lines; i++) {
        if (unit_random(seed, 3) == 0)
            buf_addf(wire, "%s%s", noise[unit_random(seed, ARRAY_LEN(noise))], end);
        const char *value = values[unit_random(seed, ARRAY_LEN(values))];
        bool spaced = value[0] == ' ' || unit_random(seed, 2) == 0;
        buf_addf(wire, "data:%s%s%s", spaced ? " " : "", value, end);
        buf_addf(expected, "%s%s", value, i + 1 < lines ? "\n" : "|");
    }
    buf_add_str(wire, end);
}

TEST(events_are_the_same_wherever_the_bytes_are_split)
{
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    struct error err = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        AUTO_BUF wire = BUF_INIT(64 * KIB);
        AUTO_BUF expected = BUF_INIT(64 * KIB);
        const char *end = ends[round % 3];
        buf_add_str(&wire, round % 5 == 0 ? "\xEF\xBB\xBF" : "");
        for (uint32_t n = unit_random(&seed, 6); n > 0; n--)
            add_event(&seed, end, &wire, &expected);
        buf_addf(&wire, "data: never finished%s", end);

        AUTO_BUF got = BUF_INIT(64 * KIB);
        AUTO_SSE sse = sse_init(KIB, collect, &got);
        for (struct span rest = buf_span(&wire), piece; rest.len > 0;) {
            size_t len = unit_random(&seed, 9);
            span_take(&rest, MIN_OF(len, rest.len), &piece);
            assert_ok(sse_feed(&sse, piece, &err));
        }
        assert_string_equal(buf_str(&got), buf_str(&expected));
    }
}

TEST(a_line_and_an_event_are_capped)
{
    struct error err = {0};
    AUTO_BUF got = BUF_INIT(KIB);
    AUTO_SSE line = sse_init(12, collect, &got);
    assert_fails(sse_feed(&line, span_of(": this goes on and on"), &err), ERR_TOO_BIG, "a line");
    AUTO_SSE event = sse_init(12, collect, &got);
    assert_fails(sse_feed(&event, span_of("data:123456\ndata:123456\n"), &err), ERR_TOO_BIG,
                 "an event");
}

TEST(a_reply_without_end_is_given_up)
{
    AUTO(stream) stream = stream_new(&provider_anthropic, false);
    struct span block =
        span_of("data: {\"type\":\"content_block_start\",\"content_block\":{}}\n\n");
    int fed = 0;
    while (fed < 2 * DRAFT_MAX_PARTS && stream_feed(stream, block))
        fed++;
    assert_int_equal(fed, DRAFT_MAX_PARTS);
    AUTO_REPLY reply = reply_init();
    stream_finish(stream, NULL, NULL, &reply);
    assert_int_equal(reply.outcome, OUTCOME_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_the_same_wherever_the_bytes_are_split),
        cmocka_unit_test(a_line_and_an_event_are_capped),
        cmocka_unit_test(a_reply_without_end_is_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
