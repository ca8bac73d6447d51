/* Maven's Surefire writes a report as each class ends. If the JVM dies, those that it
 * has written are well-formed, and only the output tells that others are missing. */
#include "guest/results/formats/format.h"

static bool read_line(void *state, struct span line, struct test_list *out)
{
    (void)state;
    if (!span_starts(line, "[ERROR] "))
        return false;
    if (span_contains(line, "The forked VM terminated without properly saying goodbye") ||
        span_contains(line, "There was an error in the forked process") ||
        span_contains(line, "There was a timeout"))
        test_list_raise(out, RESULTS_CUT);
    return false;
}

const struct format format_surefire = {0, read_line, NULL, PRODUCER_OTHER};
