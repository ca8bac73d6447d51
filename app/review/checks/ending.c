#include "app/review/checks/ending.h"

/* A program that gives up says why among its last words. */
#define LAST_WORDS_BYTES (8 * KIB)

/* pip and npm clear up before they exit, so the disk is no longer full. And a
 * runtime that sizes its heap by the VM stops before the kernel has to. */
static enum ending limit_named(struct span output)
{
    static const struct {
        const char *words;
        enum ending ending;
    } signs[] = {
        {"No space left on device", END_NO_DISK},
        {"no space left on device", END_NO_DISK},
        {"JavaScript heap out of memory", END_NO_MEMORY},
        {"java.lang.OutOfMemoryError: Java heap space", END_NO_MEMORY},
        {"runtime: out of memory", END_NO_MEMORY},
        {"virtual memory exhausted", END_NO_MEMORY},
    };
    for (size_t i = 0; i < ARRAY_LEN(signs); i++) {
        if (span_contains(span_tail(output, LAST_WORDS_BYTES), signs[i].words))
            return signs[i].ending;
    }
    return END_FAILED;
}

/* Make exits with 2 whatever its recipe did, but prints the recipe's status. */
static bool make_lacked_a_command(struct span output)
{
    struct span rest = span_tail(output, LAST_WORDS_BYTES);
    for (struct span line; span_take_line(&rest, &line);) {
        if (span_starts(line, "make") && span_contains(line, ": *** ["))
            return span_ends(line, "] Error 127");
    }
    return false;
}

enum ending ending_of(const struct vm_result *result, const struct tests *tests)
{
    if (result->exit_code == 0 && !result->timed_out)
        return END_PASSED;
    if (result->out_of_memory)
        return END_NO_MEMORY;
    if (result->out_of_disk)
        return END_NO_DISK;
    if (result->timed_out)
        return END_TIMED_OUT;
    /* A test that failed by name did start, and may print anything. */
    if (tests_any_failed(tests))
        return END_FAILED;
    struct span output = buf_span(&result->output);
    if (result->exit_code == 126 || result->exit_code == 127 || make_lacked_a_command(output))
        return END_CANNOT_START;
    return limit_named(output);
}
