/* test_list.h: test results in the order they came, and how far they can be trusted.
 * A list starts zeroed. Names may repeat until it is written. */
#pragma once

#include "guest/results/list/detail.h"
#include "guest/results/list/table.h"
#include "sandbox/wire/results.h"

#define TEST_LIST_MAX_DETAILS 1000

/* The letters of the results file. */
enum mark {
    MARK_PASSED = 'P',
    MARK_FAILED = 'F',
    MARK_SKIPPED = 'S',
    MARK_GROUP_PASSED = 'p',
    MARK_GROUP_FAILED = 'f',
};

struct listed {
    char *name;
    struct detail *detail; /* NULL but for the first failures */
    size_t next_failure;   /* of the same name: its index plus one, or 0 */
    enum mark mark;
};

struct test_totals {
    uint64_t passed, failed, skipped;
};

struct test_list {
    struct listed *items;
    size_t len;
    struct test_totals named;
    struct test_totals unnamed;
    enum results_state state;
    size_t details;
    struct table unexplained;
};

#define AUTO_TEST_LIST __attribute__((cleanup(test_list_release))) struct test_list
void test_list_release(struct test_list *list);

bool mark_is_failure(enum mark mark);
bool mark_is_group(enum mark mark);

/* Returns where the test's output goes, or NULL if that is not kept. The pointer
 * lasts until the list is released, or the one that it is moved to. */
struct detail *test_list_add(struct test_list *list, enum mark mark, struct span name);

/* For runners that print failures again with their output. Each call takes the next
 * failed test of that name, and adds one if there is no more. */
struct detail *test_list_explain(struct test_list *list, struct span name);

/* The test that was added last turns out to be a group, unless it was skipped. */
void test_list_regroup_last(struct test_list *list);

/* Makes the state at least as bad as `state`. */
void test_list_raise(struct test_list *list, enum results_state state);

/* Takes the totals with which the runner finished. */
void test_list_close(struct test_list *list, struct test_totals totals);

/* Moves all of `from` to the end of `to`, and leaves it empty. */
void test_list_move(struct test_list *to, struct test_list *from);

/* Forgets the tests that have this mark, named or not. */
void test_list_drop(struct test_list *list, enum mark mark);
