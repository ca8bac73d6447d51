/* A change's diff, and then all that is worked out from one. */
#include "app/review/agents/text/functions.h"
#include "app/review/checks/removals.h"
#include "app/review/observations/supply.h"
#include "app/review/repo/diff.h"
#include "tests/fuzz/fuzz.h"

static bool read_side(void *context, enum side side, const char *path, struct buf *out)
{
    size_t size = ((const struct span *)context)->len;
    (void)path;
    buf_add(out, span_tail(*(const struct span *)context, side == SIDE_HEAD ? size / 2 : size / 4));
    return true;
}

static void study(const struct diff *diff, struct span input, struct report *report)
{
    AUTO(widened) widened = widened_new(diff, diff, FUNCTIONS_MAX_LINES);
    AUTO_STRLIST names = {0};
    for (size_t i = 0; i < diff->file_count; i++)
        functions_list_changed(&diff->files[i], &names);

    AUTO(removals) removals = removals_new(diff);
    AUTO_FREE char *name = span_dup(span_tail(input, 40));
    AUTO_JSON left = json_object();
    removals_explain(removals, left, name);
    if (supply_review(diff, &(struct supply_files){read_side, &input}, report))
        diff_report(diff, report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int cut = 0; cut < 2; cut++) {
        struct error err = {0};
        AUTO(report) report = report_new();
        AUTO(diff) diff = NULL;
        if (diff_parse(span_bytes(data, size), cut, &diff, &err))
            study(diff, span_bytes(data, size), report);
    }
    return 0;
}
