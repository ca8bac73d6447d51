/* tests.h: how often each named test passed and failed, as its runner tells it.
 * The names come from a guest. They are repaired, and capped in length and number. */
#pragma once

#include "base/json.h"

#define TESTS_MAX 20000
#define TESTS_MAX_NAME 300

/* The runners that can be told to run only some tests. */
enum runner_kind { RUNNER_OTHER, RUNNER_PYTEST, RUNNER_GO };

struct tests {
    json_t *by_name; /* name: [passes, failures]; NULL while empty */
    enum runner_kind runner;
};

struct test_count {
    unsigned passes, failures;
};

/* AUTO_TESTS tests = {0}; */
#define AUTO_TESTS __attribute__((cleanup(tests_release))) struct tests
void tests_release(struct tests *tests);

/* Notes a result of one run. Where a name comes twice, a failure wins. */
void tests_note(struct tests *run, struct span name, bool passed);

/* The same where tests may share a name, as tape's "should be equal" do. The
 * second to fail is "NAME (2)", whichever it is, so their order does not matter.
 * `seen` starts empty, and counts the results under each name. */
void tests_note_another(struct tests *run, struct tests *seen, struct span name, bool passed);

/* A test with no name of its own is TESTS_NUMBERED and its number. */
#define TESTS_NUMBERED "test "
bool tests_is_number(const char *name);

/* Adds one run to the totals. */
void tests_add(struct tests *total, const struct tests *run);

struct test_count tests_count(const struct tests *tests, const char *name);

/* Appends the names that failed at least once, in the order they came. */
void tests_failed(const struct tests *tests, struct strlist *names);

bool tests_any_failed(const struct tests *tests);

/* Each parser notes what it recognises in one run's report, and skips the rest. */

/* A document with a DTD is not read, so no entity is ever expanded. */
void tests_parse_junit(struct tests *run, struct span xml);

/* TAP, and the one-line results of Automake, Unity, unittest, Go and Rust, in
 * colour or not. It calls tests_parse_js() too. */
void tests_parse_lines(struct tests *run, struct span output);

/* The default reporters of Mocha, Jest and Vitest, without colour. */
void tests_parse_js(struct tests *run, struct span output);

/* `go test -json`. If that is what the output is, it adds to `plain` what
 * `go test` would have printed, and returns true. */
bool tests_parse_go(struct tests *run, struct span output, struct buf *plain);
