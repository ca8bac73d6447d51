#include "app/review/checks/comparison.h"
#include "app/review/checks/counts.h"

#include <string.h>

struct pairing {
    const struct tally *head, *base;
    const struct removals *removals;
    bool head_finished;
    bool may_have_renamed; /* a failure of base is gone, so a new one may be the same */
    json_t *left;          /* see removals_explain(); NULL until it is needed */
    json_t *newcomers;     /* how many tests of each own name only head has; likewise */
    struct comparison out;
};

void comparison_release(struct comparison *comparison)
{
    for (size_t i = 0; i < FATE_COUNT; i++)
        strlist_release(&comparison->names[i]);
}

static bool has_namesake(const struct tests *tests, struct span name, size_t place)
{
    AUTO_FREE char *full = xasprintf("%.*s (%zu)", SPAN_ARG(name), place);
    return tests_find(tests, full)->name != NULL;
}

/* The places have no gaps, so a binary search finds the last. */
static size_t count_namesakes(const struct tests *tests, struct span name)
{
    size_t least = 1, most = 1;
    while (has_namesake(tests, name, 2 * most))
        least = most *= 2;
    for (most = 2 * most - 1; least < most;) {
        size_t middle = (least + most + 1) / 2;
        if (has_namesake(tests, name, middle))
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}

/* A test that is known by its place is another on base, once one comes or goes before it. */
static bool may_have_moved(const struct pairing *p, const char *name)
{
    if (p->base->failures == 0)
        return false;
    if (test_is_numbered(span_of(name)))
        return p->head->most_tests != p->base->most_tests;
    struct span shared = test_without_place(name);
    return count_namesakes(&p->head->tests, shared) != count_namesakes(&p->base->tests, shared);
}

/* Some runners name only the tests that fail. */
static unsigned passes_on_base(const struct pairing *p, const struct test *on_base)
{
    const struct tally *base = p->base;
    bool unnamed = test_sightings(on_base) == 0;
    if (unnamed && p->may_have_renamed)
        return 0;
    if (on_base->passes > 0 || on_base->skips > 0)
        return on_base->passes;
    return MIN_OF(base->vouching, base->runs - on_base->failures);
}

static unsigned passes_on_head(const struct pairing *p, const struct test *on_head,
                               const struct test *on_base)
{
    bool passes_are_named = on_head->passes > 0 || on_base->passes > 0;
    if (passes_are_named || on_head->skips > 0)
        return on_head->passes;
    return MIN_OF(p->head->vouching, p->head->runs - on_head->failures);
}

static enum fate fate_of_failing(struct pairing *p, const struct test *on_head,
                                 const struct test *on_base)
{
    unsigned head_passes = passes_on_head(p, on_head, on_base);
    unsigned base_passes = passes_on_base(p, on_base);
    /* Output of a run that passes may only look like a failure. */
    if (p->head->failures == 0 && on_base->passes == 0)
        return FATE_UNKNOWN;
    if (base_passes == 0 && head_passes > 0)
        return FATE_FLAKY;
    if (may_have_moved(p, on_head->name))
        return FATE_NEW_FAILURE;
    if (base_passes == 0)
        return on_base->failures > 0 ? FATE_ALREADY_FAILING : FATE_NEW_FAILURE;

    struct odds odds = {on_head->failures, on_head->failures + head_passes, on_base->failures,
                        on_base->failures + base_passes};
    p->out.runs_needed = MAX_OF(p->out.runs_needed, odds_runs_needed(odds));
    p->out.runs_wanted = MAX_OF(p->out.runs_wanted, odds_runs_wanted(odds));
    if (!odds_lay_blame(odds))
        return head_passes > 0 ? FATE_FLAKY : FATE_SUSPECT;
    p->out.only_by_chance &= head_passes > 0;
    return FATE_BROKEN;
}

/* A name with a random part comes up once, and never again. */
static bool has_steady_name(const struct tally *base, const struct test *on_base)
{
    return test_sightings(on_base) > 1 || base->runs < 2 + base->stopped + base->damaged;
}

/* Go's subtests, and the tests of a pytest module, go unlisted when their parent is skipped. */
static bool has_skipped_parent(const struct tests *head, const char *name)
{
    for (const char *end = name; (end = strpbrk(end + 1, "/:.")) != NULL;) {
        AUTO_FREE char *parent = xstrndup(name, (size_t)(end - name));
        if (tests_find(head, parent)->skips > 0)
            return true;
    }
    return false;
}

/* Jest names the tests that pass only while there is one file. */
static bool passes_unnamed(const struct tally *head, const char *name)
{
    AUTO_FREE char *file = span_dup(span_before(span_of(name), TEST_JEST_SEPARATOR));
    return head->shown.results.unnamed > 0 && tests_find(&head->tests, file)->is_group;
}

/* Any new group may stand for an old one, since a package's own name can change too. */
static struct span stem_of(const struct test *test)
{
    return test->is_group ? span_of("/") : test_own_name(test->name);
}

/* It is in another file, class or group now, or has gained parameters. */
static bool has_moved(struct pairing *p, const struct test *on_base)
{
    if (p->newcomers == NULL) {
        p->newcomers = json_object();
        for (size_t i = 0; i < p->head->tests.count; i++) {
            const struct test *test = &p->head->tests.items[i];
            if (tests_find(&p->base->tests, test->name)->name == NULL)
                counts_add(p->newcomers, stem_of(test), 1);
        }
    }
    return counts_add(p->newcomers, stem_of(on_base), -1) >= 0;
}

/* A group whose tests are all named. Their names start with its own, so they come next. */
static bool is_spoken_for(const struct tally *base, const struct test *test)
{
    const struct test *next = test + 1;
    return test->is_group && base->shown.results.unnamed == 0 &&
           next < base->tests.items + base->tests.count &&
           span_starts(span_of(next->name), test->name);
}

static enum fate fate_of_unseen(struct pairing *p, const struct test *on_base)
{
    if (on_base->passes == 0)
        return on_base->failures > 0 && p->head->vouching > 0 ? FATE_FIXED : FATE_UNKNOWN;
    if (!has_steady_name(p->base, on_base))
        return FATE_UNKNOWN;
    if (!p->head_finished)
        return FATE_MISSING;
    if (passes_unnamed(p->head, on_base->name))
        return FATE_PASSED;
    if (has_skipped_parent(&p->head->tests, on_base->name))
        return FATE_SKIPPED;
    if (p->left == NULL)
        p->left = removals_words_of(&p->head->tests);
    if (removals_explain(p->removals, p->left, on_base->name) || has_moved(p, on_base))
        return FATE_REMOVED;
    return is_spoken_for(p->base, on_base) ? FATE_UNKNOWN : FATE_MISSING;
}

static enum fate fate_of(struct pairing *p, const struct test *on_head)
{
    const struct test *on_base = tests_find(&p->base->tests, on_head->name);
    if (on_head->failures > 0)
        return fate_of_failing(p, on_head, on_base);
    if (on_head->passes == 0)
        return on_base->passes > 0 ? FATE_SKIPPED : FATE_UNKNOWN;
    return on_base->failures > 0 && on_base->passes == 0 ? FATE_FIXED : FATE_PASSED;
}

static void note(struct comparison *comparison, enum fate fate, const struct test *test)
{
    bool is_listed = fate != FATE_PASSED && fate != FATE_UNKNOWN;
    if (comparison->counts[fate]++ < COMPARISON_MAX_NAMES && is_listed)
        strlist_add(&comparison->names[fate], test->name);
}

/* A file or a package is named only where none of its tests can be. */
static void note_all(struct pairing *p, bool groups)
{
    size_t of_tests[FATE_COUNT];
    memcpy(of_tests, p->out.counts, sizeof of_tests);
    const struct tests *head = &p->head->tests;
    const struct tests *base = &p->base->tests;
    for (size_t i = 0; i < head->count + base->count; i++) {
        bool on_head = i < head->count;
        const struct test *test = on_head ? &head->items[i] : &base->items[i - head->count];
        if (test->is_group != groups || (!on_head && tests_find(head, test->name)->name != NULL))
            continue;
        enum fate fate = on_head ? fate_of(p, test) : fate_of_unseen(p, test);
        if (of_tests[fate] == 0)
            note(&p->out, fate, test);
    }
}

static bool has_lost_a_failure(const struct tally *head, const struct tally *base)
{
    for (size_t i = 0; i < base->tests.count; i++) {
        const struct test *test = &base->tests.items[i];
        if (test->failures == base->runs && tests_find(&head->tests, test->name)->name == NULL)
            return true;
    }
    return false;
}

static bool has_finished(const struct tally *head, const struct tally *base)
{
    /* A runner that closes its report on base has stopped early if it does not on head. */
    bool closes = base->whole == base->runs;
    return head->stopped + head->damaged == 0 && (!closes || head->whole == head->runs);
}

static void count_unnamed(struct pairing *p)
{
    if (p->base->shown.results.unnamed + p->head->shown.results.unnamed == 0 ||
        p->head->most_tests >= p->base->fewest_tests)
        return;
    p->out.unnamed_fewer = p->base->fewest_tests - p->head->most_tests;
    p->out.unnamed_missing = !p->head_finished || !removals_touch_tests(p->removals);
}

struct comparison comparison_of(const struct tally *head, const struct tally *base,
                                const struct removals *removals)
{
    if (head->runs == 0)
        return (struct comparison){0};
    struct pairing p = {
        .head = head,
        .base = base,
        .removals = removals,
        .head_finished = has_finished(head, base),
        .may_have_renamed = has_lost_a_failure(head, base),
        .out.only_by_chance = true,
    };
    note_all(&p, false);
    note_all(&p, true);
    count_unnamed(&p);
    json_decref(p.left);
    json_decref(p.newcomers);
    return p.out;
}

bool comparison_lacks_tests(const struct comparison *comparison)
{
    return comparison->counts[FATE_MISSING] > 0 || comparison->unnamed_missing;
}
