#include "app/protocol/history.h"
#include "tests/unit/unit.h"

static struct finding *add_finding(struct report *report, const char *fingerprint, int64_t line)
{
    struct finding *finding = ARRAY_PUSH(report->findings, report->finding_count);
    *finding = (struct finding){.fingerprint = xstrdup(fingerprint), .line = line};
    return finding;
}

static struct report *report_with_file(const char *patch_id)
{
    struct report *report = report_new();
    *ARRAY_PUSH(report->files, report->file_count) =
        (struct changed_file){.path = xstrdup("a.c"), .patch_id = xstrdup(patch_id)};
    return report;
}

TEST(findings_are_remembered_until_fixed_and_only_a_whole_review_covers)
{
    AUTO(report) first = report_with_file("1");
    add_finding(first, "x", 0);
    add_finding(first, "y", 0);
    add_finding(first, "z", 1);
    AUTO(report) second = report_with_file("2");
    strlist_add(&second->fixed, "x");
    add_finding(second, "z", 2);

    AUTO(history) after_first = history_after(NULL, first, "a", true);
    AUTO(history) after = history_after(after_first, second, "b", false);
    assert_string_equal(after->head, "a");
    assert_string_equal(json_string_value(json_object_get(after->file_ids, "a.c")), "1");
    assert_int_equal(after->count, 2);
    assert_string_equal(after->findings[0].finding.fingerprint, "y");
    assert_string_equal(after->findings[1].finding.fingerprint, "z");
    assert_int_equal(after->findings[1].finding.line, 2);
}

TEST(a_findings_state_follows_from_how_it_was_published)
{
    AUTO(report) report = report_new();
    add_finding(report, "unjudged", 1);
    add_finding(report, "minor", 2)->confirmed = true;
    struct finding *grave = add_finding(report, "grave", 3);
    grave->confirmed = true;
    grave->severity = SEVERITY_HIGH;

    AUTO(history) after = history_after(NULL, report, "a", true);
    assert_int_equal(history_state(&after->findings[0]), FINDING_PENDING);
    assert_int_equal(history_state(&after->findings[1]), FINDING_CONFIRMED);
    assert_int_equal(history_state(&after->findings[2]), FINDING_POSTED);
}

TEST(only_the_latest_hundred_are_followed)
{
    AUTO(history) history = NULL;
    for (int round = 0; round < 3; round++) {
        AUTO(report) report = report_new();
        for (int i = 0; i < 40; i++) {
            AUTO_FREE char *name = xasprintf("%d", round * 40 + i);
            add_finding(report, name, 1);
        }
        AUTO(history) before = TAKE(history);
        history = history_after(before, report, "a", true);
    }
    assert_int_equal(history->count, 100);
    assert_string_equal(history->findings[0].finding.fingerprint, "20");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_are_remembered_until_fixed_and_only_a_whole_review_covers),
        cmocka_unit_test(a_findings_state_follows_from_how_it_was_published),
        cmocka_unit_test(only_the_latest_hundred_are_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
