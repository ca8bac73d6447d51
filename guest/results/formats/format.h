/* format.h: a reader of what one kind of test runner prints.
 *
 * A check may use several runners, so each line of its output is offered to one reader
 * after another, until one takes it. The reader that took the last line is asked first.
 * So it can keep to itself what its runner quotes, such as a failing test's output,
 * which may look like results. */
#pragma once

#include "guest/results/formats/line.h"
#include "guest/results/list/name.h"
#include "guest/results/list/test_list.h"

/* The runners whose reports say who wrote them. */
enum producer {
    PRODUCER_OTHER,
    PRODUCER_PYTEST,
    PRODUCER_GO,
    PRODUCER_JEST,
    PRODUCER_VITEST,
    PRODUCER_MOCHA,
    PRODUCER_NODE,
    PRODUCER_CTEST,
    PRODUCER_BUN,
    PRODUCER_RSPEC,
    PRODUCER_PHPUNIT,
    PRODUCER_DOTNET,
    PRODUCER_COUNT,
};

/* What one producer's reports held. */
struct reported {
    size_t reports;
    uint64_t passed, failed;
};

struct format {
    /* Of the reader's state, which starts zeroed. */
    size_t size;

    /* The line is printable UTF-8 without colour. Returns whether it was taken. */
    bool (*read)(void *state, struct span line, struct test_list *out);

    /* Ends the output, and frees what the state holds. May be NULL. */
    void (*finish)(void *state, const struct reported *reported, struct test_list *out);

    /* Whose reports would list the same tests. */
    enum producer producer;
};

extern const struct format format_automake, format_bun, format_ctest, format_go_json,
    format_go_text, format_gradle, format_jest, format_meson, format_minitest, format_mocha,
    format_node, format_phpunit, format_pytest, format_rspec, format_rust, format_surefire,
    format_tap, format_test_unit, format_testing_platform, format_unittest, format_unity,
    format_vitest, format_vstest;
