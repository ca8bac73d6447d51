#include "app/protocol/conclusion.h"

enum conclusion conclusion_of_check(enum verdict verdict, enum cause cause)
{
    if (verdict == VERDICT_BROKEN)
        return CONCLUSION_FAILURE;
    if (cause == CAUSE_SHARED || cause == CAUSE_BLOCKED)
        return CONCLUSION_NEUTRAL;
    if (cause != CAUSE_NONE || verdict == VERDICT_FAILED)
        return CONCLUSION_ACTION_REQUIRED;
    if (verdict == VERDICT_NOT_RUN || verdict == VERDICT_TIMED_OUT)
        return CONCLUSION_NEUTRAL;
    return CONCLUSION_SUCCESS;
}

static enum conclusion of_checks(const struct report *report)
{
    if (!report_has_result(report))
        return CONCLUSION_ACTION_REQUIRED;
    enum conclusion worst = CONCLUSION_SUCCESS;
    bool has_check = false;
    for (size_t i = 0; i < report->check_count; i++) {
        const struct check_result *check = &report->checks[i];
        worst = MAX_OF(worst, conclusion_of_check(check->verdict, check->cause));
        has_check |= !check->step;
    }
    return has_check ? worst : MAX_OF(worst, CONCLUSION_NEUTRAL);
}

static bool is_high_regression(const struct finding *finding)
{
    return finding->proof == PROOF_REGRESSION && finding->severity == SEVERITY_HIGH;
}

static bool any_finding(const struct report *report, bool (*matches)(const struct finding *))
{
    for (size_t i = 0; i < report->finding_count; i++) {
        if (matches(&report->findings[i]))
            return true;
    }
    return false;
}

enum conclusion conclusion_of_report(const struct report *report)
{
    enum conclusion conclusion = of_checks(report);
    if (report_has_result(report) && any_finding(report, is_high_regression))
        return CONCLUSION_FAILURE;
    if (conclusion_awaits_judgement(report))
        return MAX_OF(conclusion, CONCLUSION_ACTION_REQUIRED);
    return report->status == REPORT_PARTIAL ? MAX_OF(conclusion, CONCLUSION_NEUTRAL) : conclusion;
}

enum conclusion conclusion_in_queue(const struct report *report)
{
    enum conclusion conclusion = of_checks(report);
    return conclusion == CONCLUSION_NEUTRAL ? CONCLUSION_ACTION_REQUIRED : conclusion;
}

bool conclusion_awaits_evidence(const struct report *report)
{
    for (size_t i = 0; i < report->check_count; i++) {
        if (report->checks[i].cause == CAUSE_OUTAGE)
            return report_count_checks(report, VERDICT_BROKEN) == 0;
    }
    return false;
}

bool conclusion_awaits_judgement(const struct report *report)
{
    return any_finding(report, finding_awaits_judgement);
}
