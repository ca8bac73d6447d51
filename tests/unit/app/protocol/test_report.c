#include "app/protocol/report.h"
#include "tests/unit/unit.h"

TEST(a_report_sheds_logs_and_then_files_but_no_verdict)
{
    AUTO(report) whole = report_new();
    *ARRAY_PUSH(whole->checks, whole->check_count) =
        (struct check_result){.verdict = VERDICT_BROKEN, .head.output = xasprintf("%40000s", "")};
    ARRAY_PUSH(whole->files, whole->file_count)->path = xasprintf("%40000s", "");

    AUTO_JSON report = report_encode_within(whole, 50 * KIB);
    assert_true(json_dumpb(report, NULL, 0, JSON_COMPACT) <= 50 * KIB);
    assert_int_equal(json_array_size(json_at(report, "files")), 1);

    AUTO_JSON least = report_encode_within(whole, KIB);
    assert_true(json_dumpb(least, NULL, 0, JSON_COMPACT) <= KIB);
    assert_int_equal(json_array_size(json_at(least, "notes")), 1);
    struct error err = {0};
    AUTO(report) decoded = report_new();
    assert_ok(codec_decode(&report_shape, least, decoded, &err));
    assert_int_equal(report_count_checks(decoded, VERDICT_BROKEN), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_sheds_logs_and_then_files_but_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
