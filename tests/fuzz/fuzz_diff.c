#include "app/review/repo/diff.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int cut = 0; cut < 2; cut++) {
        struct error err = {0};
        AUTO(report) report = report_new();
        AUTO(diff) diff = NULL;
        if (diff_parse(span_bytes(data, size), cut, &diff, &err))
            diff_report(diff, report);
    }
    return 0;
}
