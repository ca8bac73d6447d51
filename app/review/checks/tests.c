#include "app/review/checks/tests.h"

#include <stdlib.h>
#include <string.h>

#include "sandbox/wire/results.h"

/* Names with a random part are new in each run. */
#define MAX_TOTAL (2 * (size_t)RESULTS_MAX_TESTS)

static void test_release(struct test *test)
{
    free(test->name);
    free(test->output);
}

void tests_release(struct tests *tests)
{
    for (size_t i = 0; i < tests->count; i++)
        test_release(&tests->items[i]);
    free(tests->items);
    *tests = (struct tests){0};
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct test *)a)->name, ((const struct test *)b)->name);
}

bool tests_sort(struct tests *tests)
{
    if (tests->count > 0)
        qsort(tests->items, tests->count, sizeof *tests->items, by_name);
    for (size_t i = 1; i < tests->count; i++) {
        if (by_name(&tests->items[i - 1], &tests->items[i]) == 0)
            return false;
    }
    return true;
}

static int against_name(const void *name, const void *test)
{
    return strcmp(name, ((const struct test *)test)->name);
}

static struct test *find(const struct tests *tests, const char *name)
{
    if (tests->count == 0)
        return NULL;
    return bsearch(name, tests->items, tests->count, sizeof *tests->items, against_name);
}

const struct test *tests_find(const struct tests *tests, const char *name)
{
    static const struct test unseen = {0};
    const struct test *test = find(tests, name);
    return test != NULL ? test : &unseen;
}

static void add_counts(struct test *sum, struct test *test)
{
    sum->passes += test->passes;
    sum->failures += test->failures;
    sum->skips += test->skips;
    if (sum->output == NULL)
        sum->output = TAKE(test->output);
}

bool tests_absorb(struct tests *total, struct tests *run)
{
    size_t known = total->count;
    bool fits = true;
    for (size_t i = 0; i < run->count; i++) {
        struct test *test = &run->items[i];
        struct test *sum = find(&(struct tests){total->items, known}, test->name);
        if (sum != NULL) {
            add_counts(sum, test);
        } else if (total->count < MAX_TOTAL) {
            *ARRAY_PUSH(total->items, total->count) = *test;
            *test = (struct test){0};
        } else {
            fits = false;
        }
    }
    tests_release(run);
    if (known > 0 && total->count > known)
        tests_sort(total);
    return fits;
}

struct span test_own_name(const char *name)
{
    static const char *const separators[] = {"::", " > ", TEST_JEST_SEPARATOR, "/"};
    struct span own = span_before(span_before(span_of(name), "["), " (");
    for (size_t i = 0; i < ARRAY_LEN(separators); i++) {
        while (span_contains(own, separators[i])) {
            size_t skipped = span_before(own, separators[i]).len + strlen(separators[i]);
            own = span_tail(own, own.len - skipped);
        }
    }
    return own;
}

void tests_keep_failures(struct tests *tests)
{
    struct tests kept = {0};
    for (size_t i = 0; i < tests->count; i++) {
        if (tests->items[i].failures == 0)
            continue;
        *ARRAY_PUSH(kept.items, kept.count) = tests->items[i];
        tests->items[i] = (struct test){0};
    }
    tests_release(tests);
    *tests = kept;
}

struct span test_without_place(const char *name)
{
    const char *bracket = strrchr(name, '(');
    struct span rest = span_of(bracket);
    uint64_t place = 0;
    if (bracket == NULL || bracket == name || !span_skip(&rest, "(") ||
        !span_take_decimal(&rest, &place) || !span_is(rest, ")"))
        return span_of(name);
    return span_bytes(name, (size_t)(bracket - name) - 1);
}

bool test_is_numbered(struct span name)
{
    uint64_t number = 0;
    return span_skip(&name, "test ") && span_to_number(name, UINT64_MAX, &number);
}
