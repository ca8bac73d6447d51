/* Gradle writes JUnit reports as each test task ends. Only its output tells that a task
 * failed for another reason than its tests, so that some of them never ran. */
#include "guest/results/formats/format.h"

struct gradle_reader {
    bool expects_cause;
    bool has_other_failure;
};

static bool read_line(void *state, struct span line, struct test_list *out)
{
    (void)out;
    struct gradle_reader *gradle = state;
    if (gradle->expects_cause && !span_starts(line, "> There were failing tests"))
        gradle->has_other_failure = true;
    gradle->expects_cause = span_starts(line, "Execution failed for task '");
    return false;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    const struct gradle_reader *gradle = state;
    if (gradle->has_other_failure && reported->reports > 0)
        test_list_raise(out, RESULTS_CUT);
}

const struct format format_gradle = {sizeof(struct gradle_reader), read_line, finish,
                                     PRODUCER_OTHER};
