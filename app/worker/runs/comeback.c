#include "app/worker/runs/comeback.h"

#include "app/protocol/conclusion.h"

#define LONGEST_LATER_MS (24 * HOUR_MS)

static const int64_t soon_ms[] = {15 * SECOND_MS, MINUTE_MS};
static const int64_t later_ms[] = {5 * MINUTE_MS, 30 * MINUTE_MS, 3 * HOUR_MS};

bool comeback_has_attempts(const struct run_spec *spec, int64_t attempt, int64_t most_attempts)
{
    return spec->comebacks == 0 && attempt <= (int64_t)ARRAY_LEN(soon_ms) &&
           attempt < most_attempts;
}

bool comeback_is_soon(const struct report *report)
{
    return report_has_result(report) && conclusion_awaits_evidence(report) &&
           report->retry_after_ms <= REPORT_LONGEST_RETRY_MS;
}

int64_t comeback_soon_ms(const struct report *report, int64_t attempt)
{
    int64_t last = ARRAY_LEN(soon_ms) - 1;
    return MAX_OF(soon_ms[MIN_OF(MAX_OF(attempt - 1, 0), last)], report->retry_after_ms);
}

int64_t comeback_later_ms(const struct report *report, const struct run_spec *spec)
{
    if (spec->comebacks < 0 || spec->comebacks >= (int64_t)ARRAY_LEN(later_ms))
        return -1;
    return MAX_OF(later_ms[spec->comebacks], MIN_OF(report->retry_after_ms, LONGEST_LATER_MS));
}
