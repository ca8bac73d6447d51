#include "guest/results/formats/junit.h"
#include "tests/unit/guest/results/expect.h"

#define PYTEST_REPORT "<testsuite name='pytest'><testcase classname='m' name='a'/></testsuite>"
#define PYTEST_START "===== test session starts =====\n"
#define PYTEST_END "===== 1 passed in 0.01s =====\n"

TEST(each_case_is_listed)
{
    assert_report(
        "\xEF\xBB\xBF\n<?xml version='1.0'?>\r\n<testsuites><testsuite name='s'>"
        "<testcase classname='a' name='ok &amp; well'><system-out>x</system-out></testcase>"
        "<testcase classname='a' name='bad'><failure message='no'>no: 1\nat A.java:3\n"
        "\tat org.junit.Assert.fail()</failure></testcase>"
        "<testcase name='crash'><error message='boom'/><skipped/></testcase>"
        "<testcase classname='a' name='later'><skipped/></testcase>"
        "<testcase name='off' status='disabled'/><testcase/></testsuite></testsuites>",
        "whole 0 0|F a::bad|> no: 1|> at A.java:3|F crash|> boom|P a::ok & well|S a::later|S off|"
        "P (no name)");
    assert_report("<testsuites/>", "whole 0 0");
}

TEST(characters_that_xml_forbids_are_repaired)
{
    assert_report("<testsuite><testcase name='old'><failure>&#27;[31mred\x1b[0m &#x0;\x01\xFF"
                  "\xEF\xBF\xBF&#xD800;&#233;</failure></testcase>"
                  "<testcase name='new'><failure/></testcase></testsuite>",
                  "whole 0 0|F old|> red �����é|F new");
}

TEST(a_report_that_is_cut_short_is_damaged_and_keeps_its_whole_cases)
{
    assert_report("<testsuite><testcase name='a'/><testcase name='b'><fail", "damaged 0 0|P a");
}

TEST(no_entity_is_expanded)
{
    assert_report("<!DOCTYPE t [<!ENTITY e 'boom'>]><testsuite><testcase name='&e;'/></testsuite>",
                  "damaged 0 0");
}

TEST(a_report_nested_too_deeply_is_damaged)
{
    AUTO_BUF xml = BUF_INIT(MIB);
    for (int i = 0; i < 1000; i++)
        buf_add_str(&xml, "<a>");
    buf_add_str(&xml, "<testcase name='deep'/>");
    assert_report(buf_str(&xml), "damaged 0 0");
}

TEST(a_report_that_counts_more_failures_than_it_lists_is_damaged)
{
    assert_report("<testsuite failures='2'><testcase name='a'><failure/></testcase></testsuite>",
                  "damaged 0 0|F a");
    assert_report("<testsuite failures='1'><testsuite failures='1'>"
                  "<testcase name='a'><failure/></testcase></testsuite></testsuite>",
                  "whole 0 0|F a");
}

TEST(only_a_test_suite_at_the_root_is_a_report)
{
    assert_true(junit_is_report(span_of("<?xml?><!-- <a> --><!DOCTYPE t>\n<testsuites>")));
    assert_false(junit_is_report(span_of("<phpunit><testsuites>")));
    assert_false(junit_is_report(span_of("")));
}

TEST(a_module_that_pytest_imports_counts_as_a_pass)
{
    assert_report("<testsuite name='pytest'><testcase classname='' name='t.b'><error/></testcase>"
                  "<testcase classname='t.a' name='x'><failure/></testcase>"
                  "<testcase classname='t.a' name='x'><error message='failed on teardown'/>"
                  "</testcase></testsuite>",
                  "whole 0 0|f t.b|F t.a::x|p t|p t.a");
}

TEST(each_pytest_session_needs_a_report)
{
    assert_results(PYTEST_START PYTEST_END, PYTEST_REPORT, "whole 0 0|p m|P m::a");
    assert_results(PYTEST_START PYTEST_END ". [100%]\n1 passed in 0.01s\n", PYTEST_REPORT,
                   "damaged 0 0|p m|P m::a");
    assert_output(PYTEST_START PYTEST_END, "damaged 1 0");
}

TEST(a_pytest_session_that_stops_early_is_cut)
{
    assert_output(PYTEST_START "m.py ..", "cut 0 0");
    assert_output("..Fatal Python error: Aborted\n  File \"/v/_pytest/python.py\"\n", "cut 0 0");
    assert_results(PYTEST_START "m.py ..\n" PYTEST_START PYTEST_END, PYTEST_REPORT,
                   "cut 0 0|p m|P m::a");
    assert_results(PYTEST_START "!!!! stopping after 1 failures !!!!\n" PYTEST_END, PYTEST_REPORT,
                   "cut 0 0|p m|P m::a");
}

TEST(what_pytest_quotes_is_not_read)
{
    assert_results(PYTEST_START "not ok 1 - quoted\n" PYTEST_START PYTEST_END PYTEST_END
                                "PASS: b\n",
                   PYTEST_REPORT, "open 0 0|p m|P m::a|P b");
    assert_results("F [100%]\n=== FAILURES ===\nFAIL: quoted\n1 failed in 0.01s\n", PYTEST_REPORT,
                   "whole 0 0|p m|P m::a");
}

TEST(ctest_is_read_once_and_its_children_not_at_all)
{
    static const char output[] = "Test project /b\n    Start 1: a\n"
                                 "1/3 Test #1: a ......***Failed    0.01 sec\nnot ok 1 - inner\n"
                                 "2/3 Test #2: b c ....   Passed    0.01 sec\n"
                                 "3/3 Test #3: d ......***Not Run   0.00 sec\n";
    AUTO_FREE char *whole = xasprintf("%s33%% tests passed, 2 tests failed out of 3\n", output);
    assert_output(output, "cut 0 0|F a|> Failed    0.01 sec|> not ok 1 - inner|F d|"
                          "> Not Run   0.00 sec|P b c");
    assert_results(whole,
                   "<testsuite><testcase name='a' classname='a' status='fail'><failure/>"
                   "<system-out>why</system-out></testcase>"
                   "<testcase name='b c' classname='b c' status='run'/>"
                   "<testcase name='d' classname='d' status='notrun'><skipped message='Unable'/>"
                   "</testcase></testsuite>",
                   "whole 0 0|F a|> why|F d|> Unable|P b c");
}

TEST(meson_and_surefire_tell_when_they_stop_early)
{
    static const char xml[] = "<testsuite><testcase name='a'/></testsuite>";
    assert_results("1/1 x:a FAIL   0.02s   exit status 1\nFAIL: inner\nFull log written to /l\n",
                   xml, "whole 0 0|P a");
    assert_output(" 1/12 x:a OK   0.02s\n", "cut 0 0");
    assert_results("[ERROR] The forked VM terminated without properly saying goodbye.\n", xml,
                   "cut 0 0|P a");
}

TEST(a_runner_with_a_report_is_not_listed_twice)
{
    static const char xml[] = "<testsuites name='jest tests'><testcase name='a'/></testsuites>";
    assert_results("PASS a.js\nTests:       1 passed, 1 total\n", xml, "whole 0 0|P a|p a.js");
    assert_results("PASS a.js\nTests:       5 passed, 5 total\n", xml, "whole 5 0|P a|p a.js");
    assert_results("1..1\nok 1 - other\n", xml, "whole 0 0|P a|P other");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_is_listed),
        cmocka_unit_test(characters_that_xml_forbids_are_repaired),
        cmocka_unit_test(a_report_that_is_cut_short_is_damaged_and_keeps_its_whole_cases),
        cmocka_unit_test(no_entity_is_expanded),
        cmocka_unit_test(a_report_nested_too_deeply_is_damaged),
        cmocka_unit_test(a_report_that_counts_more_failures_than_it_lists_is_damaged),
        cmocka_unit_test(only_a_test_suite_at_the_root_is_a_report),
        cmocka_unit_test(a_module_that_pytest_imports_counts_as_a_pass),
        cmocka_unit_test(each_pytest_session_needs_a_report),
        cmocka_unit_test(a_pytest_session_that_stops_early_is_cut),
        cmocka_unit_test(what_pytest_quotes_is_not_read),
        cmocka_unit_test(ctest_is_read_once_and_its_children_not_at_all),
        cmocka_unit_test(meson_and_surefire_tell_when_they_stop_early),
        cmocka_unit_test(a_runner_with_a_report_is_not_listed_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
