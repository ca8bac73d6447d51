#include "app/review/checks/wording.h"

#include <inttypes.h>

#define SENTENCE_BYTES (2 * KIB)

static void add_tests(struct buf *out, int64_t count)
{
    buf_addf(out, "%" PRId64 " test%s", count, count == 1 ? "" : "s");
}

static void add_deed(struct buf *out, const struct grounds *g, enum ending ending)
{
    static const char *const deeds[] = {
        [END_PASSED] = "passes",
        [END_FAILED] = "fails",
        [END_CANNOT_START] = "needs a command that is missing",
        [END_NO_MEMORY] = "runs out of memory (GLOVEBOX_SANDBOX_MEMORY)",
        [END_NO_DISK] = "fills the VM's disk (GLOVEBOX_SANDBOX_DISK)",
        [END_CRASHED] = "crashes the VM",
    };
    if (ending == END_TIMED_OUT)
        buf_addf(out, "does not finish within %" PRId64 " s", g->limit_ms / SECOND_MS);
    else
        buf_add_str(out, deeds[ending]);
}

static void add_odds(struct buf *out, const struct grounds *g)
{
    const struct tally *base = g->base;
    buf_addf(out, "fails %u of %u runs", g->head->failures, g->head->runs);
    if (base->runs > 0 && base->failures == 0)
        buf_addf(out, ", and passes %u of %u on base", base->runs, base->runs);
    else if (base->runs > 0)
        buf_addf(out, ", and %u of %u on base", base->failures, base->runs);
}

static void add_broken(struct buf *out, const struct grounds *g, const struct judgement *j)
{
    int64_t count = (int64_t)j->tests.counts[FATE_BROKEN];
    enum ending ending = g->head->shown.ending;
    buf_add_str(out, "broken by this change: ");
    if (j->cause == CAUSE_NO_TESTS) {
        buf_add_str(out, "it runs no tests, and base runs ");
        add_tests(out, g->base->shown.results.ran);
    } else if (j->cause == CAUSE_CRASHES && ending != END_CRASHED) {
        buf_add_str(out, "it stops before the end of the tests, and base does not");
    } else if (j->cause != CAUSE_FAILS && j->cause != CAUSE_NEWLY_FLAKY) {
        buf_add_str(out, "it ");
        add_deed(out, g, ending);
        if (ending == END_TIMED_OUT)
            buf_addf(out, ", and base takes %" PRId64 " s",
                     (g->base->longest_ms + SECOND_MS - 1) / SECOND_MS);
        else
            buf_add_str(out, ", and base does not");
    } else if (count > 0 && (tally_always_fails(g->base) || g->head->failures == 0)) {
        add_tests(out, count);
        buf_addf(out, " that %s on base now %s%s, %s", count == 1 ? "passes" : "pass",
                 count == 1 ? "fails" : "fail", j->cause == CAUSE_NEWLY_FLAKY ? " at times" : "",
                 g->head->failures == 0 ? "though the command exits with 0"
                                        : "in a suite that was already failing");
    } else {
        add_odds(out, g);
    }
}

static void add_refusal(struct buf *out, const struct grounds *g)
{
    if (g->lacks != NULL) {
        buf_addf(out, "no result: it failed, but had to do without %s", g->lacks);
        return;
    }
    const char *host = "a host";
    for (size_t i = g->head->refused.len; i > 0; i--) {
        if (!strlist_has(&g->base->refused, g->head->refused.items[i - 1]))
            host = g->head->refused.items[i - 1];
    }
    buf_addf(out,
             "no result: it failed after the sandbox refused to let it reach %s. Only `setup` can "
             "download, from the registries and from what the operator lists in "
             "GLOVEBOX_GATEWAY_ALLOW",
             host);
}

static void add_no_base(struct buf *out, const struct grounds *g)
{
    if (g->head->failures == 0)
        buf_add_str(out, "runs no tests");
    else
        add_deed(out, g, g->head->shown.ending);
    buf_add_str(out, ", and base gives nothing to compare that with: there, ");
    if (g->base->runs == 0) {
        buf_add_str(out, g->base->halt.output);
        return;
    }
    buf_add_str(out, "it ");
    add_deed(out, g, g->base->shown.ending);
    buf_add_str(out, g->base->shown.ending == END_FAILED ? " in another way" : "");
}

static void add_unaccounted(struct buf *out, const struct grounds *g, const struct judgement *j)
{
    int64_t count = MAX_OF((int64_t)j->tests.counts[FATE_MISSING], j->tests.unnamed_fewer);
    if (g->head->failures == 0 && g->head->empty == g->head->runs) {
        buf_add_str(out, "passes, but lists no tests in a form that can be read, and base does. "
                         "Have the runner write JUnit XML");
        return;
    }
    if (count == 0) {
        buf_add_str(out, "fails on base too, but its report with this change is incomplete, so a "
                         "new failure may not show");
        return;
    }
    buf_add_str(out, "no result for ");
    add_tests(out, count);
    buf_addf(out, " that %s on base: ", count == 1 ? "passes" : "pass");
    if (g->head->damaged > 0)
        buf_add_str(out, "the test report could not be read in full");
    else if (g->head->stopped > 0)
        buf_add_str(out, "the run stopped early");
    else
        buf_addf(out,
                 "%s did not run, and the diff does not remove %s. Skip or delete a test "
                 "that is meant to go",
                 count == 1 ? "it" : "they", count == 1 ? "it" : "them");
}

static void add_shared(struct buf *out, const struct grounds *g)
{
    if (!tally_always_fails(g->head)) {
        buf_add_str(out, "runs no tests, with or without this change");
        return;
    }
    add_deed(out, g, g->head->shown.ending);
    buf_add_str(out, ", with or without this change");
    if (g->head->shown.left_work && g->head->explained > 0) {
        buf_add_str(out, ", in the same tests. The commands or modules after them did not run, and "
                         "can show nothing until a maintainer mends those tests");
        return;
    }
    if (g->head->shown.ending == END_FAILED && g->head->shown.results.state != RESULTS_NONE)
        buf_add_str(out, ", and gives no full list of what failed");
    buf_add_str(out, ". It can show nothing until a maintainer mends it");
}

static void add_halt(struct buf *out, const struct grounds *g)
{
    const struct tally *head = g->head;
    const struct trial *halt = tally_is_halted(head) ? &head->halt : &g->base->halt;
    if (head->runs == 0) {
        buf_add_str(out, "no result");
    } else if (head->failures > 0) {
        add_odds(out, g);
        buf_add_str(out, ", which is too little to tell why");
    } else {
        buf_add_str(out, "passes, but could not be compared with base");
    }
    /* A lost run's output goes on with what the command printed. */
    struct span cause = span_before(span_of(halt->output), "\n");
    if (cause.len > 0)
        buf_addf(out, ": %.*s", SPAN_ARG(cause));
}

static void add_doubt(struct buf *out, const struct grounds *g, const struct judgement *j)
{
    switch (j->cause) {
    case CAUSE_REFUSED:
        add_refusal(out, g);
        break;
    case CAUSE_NO_BASE:
        add_no_base(out, g);
        break;
    case CAUSE_NEW_FAILURES:
        buf_add_str(out, "fails on base too, but now also in tests that have no match there");
        break;
    case CAUSE_UNACCOUNTED:
        add_unaccounted(out, g, j);
        break;
    case CAUSE_NEAR_LIMIT:
        add_deed(out, g, END_TIMED_OUT);
        buf_add_str(out, ", and base takes over half of that. A maintainer can raise "
                         "`timeout` on the base branch");
        break;
    case CAUSE_SHARED:
        add_shared(out, g);
        break;
    default:
        add_halt(out, g);
    }
}

static void add_sound(struct buf *out, const struct grounds *g, const struct judgement *j)
{
    if (j->verdict == VERDICT_PASSED) {
        buf_add_str(out, "passed");
    } else if (j->verdict == VERDICT_FIXED) {
        buf_add_str(out, "fixed by this change: fails on base");
    } else if (j->verdict == VERDICT_ALREADY_FAILING) {
        buf_add_str(out, "already failing: the same tests fail on base, and no other test does");
    } else {
        buf_add_str(out, "flaky: ");
        add_odds(out, g);
        buf_add_str(out, tally_always_fails(g->head) ? ", in tests that also pass at times"
                                                     : ", which chance can explain");
    }
    int64_t skipped = g->head->shown.results.skipped - g->base->shown.results.skipped;
    if (g->base->runs > 0 && skipped > 0 && j->tests.counts[FATE_SKIPPED] == 0)
        buf_addf(out, "; the change skips %" PRId64 " more", skipped);
    if (j->tests.unnamed_fewer > 0) {
        buf_add_str(out, "; the change removes ");
        add_tests(out, j->tests.unnamed_fewer);
    }
}

char *wording_of(const struct grounds *g, const struct judgement *j)
{
    AUTO_BUF out = BUF_INIT(SENTENCE_BYTES);
    if (j->verdict == VERDICT_BROKEN)
        add_broken(&out, g, j);
    else if (j->cause != CAUSE_NONE)
        add_doubt(&out, g, j);
    else
        add_sound(&out, g, j);
    return span_dup(buf_span(&out));
}
