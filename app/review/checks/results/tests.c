#include "app/review/checks/results/tests.h"

#include "base/text.h"

#define MAX_NAMESAKES 50

void tests_release(struct tests *tests)
{
    json_decref(tests->by_name);
    *tests = (struct tests){0};
}

struct test_count tests_count(const struct tests *tests, const char *name)
{
    const json_t *pair = json_object_get(tests->by_name, name);
    return (struct test_count){
        .passes = (unsigned)json_integer_value(json_array_get(pair, 0)),
        .failures = (unsigned)json_integer_value(json_array_get(pair, 1)),
    };
}

/* Failures get extra room, so that a huge green suite cannot crowd them out. */
static void store(struct tests *tests, const char *name, struct test_count count)
{
    if (tests->by_name == NULL)
        tests->by_name = json_object();
    size_t room = count.failures > 0 ? TESTS_MAX : TESTS_MAX - TESTS_MAX / 10;
    if (json_object_size(tests->by_name) < room || json_object_get(tests->by_name, name) != NULL)
        json_put(tests->by_name, name, json_pack("[ii]", (int)count.passes, (int)count.failures));
}

static char *key_of(struct span name, size_t limit)
{
    AUTO_BUF repaired = BUF_INIT(3 * TESTS_MAX_NAME);
    text_add_line(&repaired, text_head(span_trim(name), limit));
    return span_dup(span_trim(text_head(buf_span(&repaired), limit)));
}

void tests_note(struct tests *run, struct span name, bool passed)
{
    AUTO_FREE char *key = key_of(name, TESTS_MAX_NAME);
    if (key[0] != '\0' && tests_count(run, key).failures == 0)
        store(run, key, (struct test_count){.passes = passed, .failures = !passed});
}

static void note_namesake(struct tests *run, const char *key, unsigned place, bool passed)
{
    AUTO_FREE char *name = place == 1 ? xstrdup(key) : xasprintf("%s (%u)", key, place);
    if (place <= MAX_NAMESAKES)
        tests_note(run, span_of(name), passed);
}

void tests_note_another(struct tests *run, struct tests *seen, struct span name, bool passed)
{
    AUTO_FREE char *key = key_of(name, TESTS_MAX_NAME - sizeof " (99)");
    if (key[0] == '\0')
        return;
    struct test_count count = tests_count(seen, key);
    count.passes += passed;
    count.failures += !passed;
    store(seen, key, count);
    note_namesake(run, key, count.passes + count.failures, true);
    if (!passed)
        note_namesake(run, key, count.failures, false);
}

bool tests_is_number(const char *name)
{
    struct span rest = span_of(name);
    uint64_t number = 0;
    return span_skip(&rest, TESTS_NUMBERED) && span_to_number(rest, UINT64_MAX, &number);
}

void tests_add(struct tests *total, const struct tests *run)
{
    const char *name = NULL;
    const json_t *pair = NULL;
    json_object_foreach (run->by_name, name, pair) {
        struct test_count sum = tests_count(total, name);
        struct test_count more = tests_count(run, name);
        sum.passes += more.passes;
        sum.failures += more.failures;
        store(total, name, sum);
    }
    if (total->runner == RUNNER_OTHER)
        total->runner = run->runner;
}

void tests_failed(const struct tests *tests, struct strlist *names)
{
    const char *name = NULL;
    const json_t *pair = NULL;
    json_object_foreach (tests->by_name, name, pair) {
        if (tests_count(tests, name).failures > 0)
            strlist_add(names, name);
    }
}

bool tests_any_failed(const struct tests *tests)
{
    AUTO_STRLIST failed = {0};
    tests_failed(tests, &failed);
    return failed.len > 0;
}
