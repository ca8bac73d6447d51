#include <stdio.h>

#include "app/protocol/history.h"
#include "tests/unit/unit.h"

static struct finding *add_finding(struct report *report, const char *fingerprint, int64_t line)
{
    struct finding *finding = ARRAY_PUSH(report->findings, report->finding_count);
    *finding = (struct finding){.fingerprint = xstrdup(fingerprint), .line = line};
    return finding;
}

static void add_file(struct report *report, const char *path, const char *patch_id, bool covered)
{
    *ARRAY_PUSH(report->files, report->file_count) = (struct changed_file){
        .path = xstrdup(path), .patch_id = xstrdup(patch_id), .covered = covered};
}

static struct finding fault(const char *title, bool confirmed, enum proof_level grade)
{
    return (struct finding){
        .agent = xstrdup("correctness"),
        .path = xstrdup("a.c"),
        .title = xstrdup(title),
        .severity = SEVERITY_MEDIUM,
        .confirmed = confirmed,
        .proof = confirmed ? grade : PROOF_UNPROVEN,
        .pending_proof = confirmed ? PROOF_UNPROVEN : grade,
        .fingerprint = xstrdup("0123456789abcdef"),
    };
}

static struct history *history_of(struct finding finding)
{
    AUTO(report) report = report_new();
    history_report_found(NULL, &finding, 1, report);
    return history_after(NULL, report, "a");
}

static struct report *report_of_sighting(const struct history *history, struct sighting sighting)
{
    struct report *report = report_new();
    history_report_sighting(&history->findings[0], &sighting, report);
    return report;
}

static const struct sighting regression = {.result = SCRIPT_SHOWS_FAULT, .grade = PROOF_REGRESSION};

TEST(findings_are_remembered_until_fixed)
{
    AUTO(report) first = report_new();
    add_finding(first, "x", 0);
    add_finding(first, "y", 0);
    add_finding(first, "z", 1);
    AUTO(report) second = report_new();
    strlist_add(&second->fixed, "x");
    add_finding(second, "z", 2);

    AUTO(history) after_first = history_after(NULL, first, "a");
    AUTO(history) after = history_after(after_first, second, "b");
    assert_int_equal(after->count, 2);
    assert_string_equal(after->findings[0].finding.fingerprint, "y");
    assert_string_equal(after->findings[1].finding.fingerprint, "z");
    assert_int_equal(after->findings[1].finding.line, 2);
}

static size_t count_shown(const struct history *history, const char *code_id,
                          struct history **after)
{
    struct sighting sighting = regression;
    snprintf(sighting.code_id, sizeof sighting.code_id, "%s", code_id);
    AUTO(report) report = report_of_sighting(history, sighting);
    history_drop_dismissed(history, report);
    assert_int_equal(report->finding_count + report->dropped_count, 1);
    *after = history_after(history, report, "b");
    return report->finding_count;
}

TEST(a_dismissal_ends_when_the_code_changes_or_its_line_goes)
{
    struct finding finding = fault("Subtracts", true, PROOF_REGRESSION);
    finding.code_id = xstrdup("old");
    finding.body = xstrdup("");
    AUTO(history) history = history_of(finding);
    history_dismiss(&history->findings[0], span_of("Meant."));

    AUTO(history) same = NULL;
    assert_int_equal(count_shown(history, "old", &same), 0);
    assert_int_equal(same->findings[0].state, FINDING_DISMISSED);
    assert_string_equal(same->findings[0].dismissal, "Meant.");

    const char *const others[] = {"new", ""};
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        AUTO(history) changed = NULL;
        assert_int_equal(count_shown(same, others[i], &changed), 1);
        assert_int_equal(changed->findings[0].state, FINDING_POSTED);
        assert_null(changed->findings[0].dismissal);
    }
}

TEST(a_dismissed_doubt_counts_again_once_it_is_proven)
{
    struct finding finding = fault("Subtracts", true, PROOF_UNPROVEN);
    finding.code_id = xstrdup("old");
    finding.body = xstrdup("");
    AUTO(history) history = history_of(finding);
    history_dismiss(&history->findings[0], span_of("It cannot happen."));
    AUTO(history) after = NULL;
    assert_int_equal(count_shown(history, "old", &after), 1);
    assert_int_equal(after->findings[0].state, FINDING_POSTED);
}

TEST(a_dismissal_does_not_cover_the_same_mistake_in_other_code)
{
    struct finding width =
        fault("parse_width() does not reject a negative size argument", true, PROOF_REGRESSION);
    width.code_id = xstrdup("old");
    width.body = xstrdup("");
    AUTO(history) history = history_of(width);
    history_dismiss(&history->findings[0], span_of("Meant."));

    struct sighting sighting = regression;
    sighting.line = 5;
    snprintf(sighting.code_id, sizeof sighting.code_id, "old");
    AUTO(report) report = report_of_sighting(history, sighting);
    struct finding height =
        fault("parse_height() does not reject a negative size argument", true, PROOF_REGRESSION);
    height.line = 9;
    height.fingerprint[0] = 'f';
    assert_true(finding_titles_alike(height.title, history->findings[0].finding.title));
    history_report_found(history, &height, 1, report);
    history_drop_dismissed(history, report);
    assert_int_equal(report->finding_count, 1);
    assert_int_equal(report->findings[0].line, 9);
    assert_false(report->findings[0].repeated);
}

TEST(a_review_that_missed_a_dismissal_does_not_undo_it)
{
    AUTO(history) history = history_of(fault("Subtracts", true, PROOF_REGRESSION));
    AUTO(report) report = report_of_sighting(history, regression);
    history_dismiss(&history->findings[0], span_of(""));
    AUTO(history) after = history_after(history, report, "b");
    assert_int_equal(after->findings[0].state, FINDING_DISMISSED);
}

TEST(a_late_verdict_can_take_the_proof_away)
{
    struct finding finding = fault("Subtracts", false, PROOF_REGRESSION);
    finding.reproducer = xstrdup("grep -q + a.c");
    AUTO(history) history = history_of(finding);
    AUTO(report) report = report_of_sighting(history, regression);
    AUTO_FINDING judged = fault("Subtracts", true, PROOF_UNPROVEN);
    judged.severity = SEVERITY_LOW;
    history_report_confirmed(&judged, report);
    assert_true(report->findings[0].confirmed);
    assert_int_equal(report->findings[0].severity, SEVERITY_LOW);
    assert_int_equal(finding_grade(&report->findings[0]), PROOF_UNPROVEN);
    assert_null(report->findings[0].reproducer);
}

TEST(only_a_patch_that_was_read_is_remembered)
{
    AUTO(report) report = report_new();
    add_file(report, "read.c", "1", true);
    add_file(report, "unread.c", "2", false);
    AUTO(history) after = history_after(NULL, report, "a");
    assert_string_equal(json_string_value(json_object_get(after->covered, "read.c")), "1");
    assert_true(json_is_null(json_object_get(after->covered, "unread.c")));
}

TEST(a_findings_state_follows_from_how_it_was_published_and_never_goes_back)
{
    AUTO(report) report = report_new();
    add_finding(report, "unjudged", 1);
    add_finding(report, "minor", 2)->confirmed = true;
    struct finding *grave = add_finding(report, "grave", 3);
    grave->confirmed = true;
    grave->severity = SEVERITY_HIGH;

    AUTO(history) after = history_after(NULL, report, "a");
    assert_int_equal(after->findings[0].state, FINDING_PENDING);
    assert_int_equal(after->findings[1].state, FINDING_CONFIRMED);
    assert_int_equal(after->findings[2].state, FINDING_POSTED);

    grave->confirmed = false;
    AUTO(history) later = history_after(after, report, "b");
    assert_int_equal(later->findings[2].state, FINDING_POSTED);
}

TEST(a_finding_that_gains_a_proof_is_news_once)
{
    AUTO(history) history = history_of(fault("Leaks", true, PROOF_UNPROVEN));
    AUTO(report) second = report_of_sighting(history, (struct sighting){0});
    assert_false(history_is_news(second, &second->findings[0]));
    struct finding proven = fault("Leaks", true, PROOF_REGRESSION);
    history_report_found(history, &proven, 1, second);
    assert_int_equal(second->finding_count, 1);
    assert_true(second->findings[0].repeated && history_is_news(second, &second->findings[0]));

    AUTO(history) after = history_after(history, second, "b");
    AUTO(report) third = report_of_sighting(after, regression);
    assert_false(history_is_news(third, &third->findings[0]));
}

TEST(an_unjudged_proof_is_not_swallowed_by_an_old_finding_on_its_line)
{
    AUTO(history) history = history_of(fault("Untidy", true, PROOF_UNPROVEN));
    AUTO(report) report = report_new();
    struct finding found = fault("Divides by zero", false, PROOF_REGRESSION);
    history_report_found(history, &found, 1, report);
    assert_false(report->findings[0].repeated);
}

TEST(a_report_without_proof_does_not_replace_a_pending_one)
{
    AUTO(history) history = history_of(fault("Leaks", false, PROOF_REGRESSION));
    AUTO(report) report = report_of_sighting(history, regression);
    struct finding found = fault("Leaks", true, PROOF_UNPROVEN);
    history_report_found(history, &found, 1, report);
    assert_int_equal(report->finding_count, 1);
    assert_int_equal(report->findings[0].pending_proof, PROOF_REGRESSION);
}

TEST(a_proof_that_cannot_be_repeated_waits_and_comes_back)
{
    struct finding grave = fault("Leaks", true, PROOF_REGRESSION);
    grave.severity = SEVERITY_HIGH;
    AUTO(history) history = history_of(grave);
    AUTO(report) lost =
        report_of_sighting(history, (struct sighting){.ungraded = true, .line_is_gone = true});
    assert_true(finding_awaits_judgement(&lost->findings[0]));
    assert_false(finding_is_proven(&lost->findings[0]));

    AUTO(history) after = history_after(history, lost, "b");
    AUTO(report) again = report_of_sighting(after, regression);
    assert_int_equal(again->findings[0].proof, PROOF_REGRESSION);
    assert_false(finding_awaits_judgement(&again->findings[0]));
    assert_false(history_is_news(again, &again->findings[0]));
}

TEST(a_fault_that_base_now_shares_is_no_longer_a_regression)
{
    AUTO(history) history = history_of(fault("Leaks", true, PROOF_REGRESSION));
    AUTO(report) report =
        report_of_sighting(history, (struct sighting){.result = SCRIPT_SHOWS_FAULT});
    assert_int_equal(finding_grade(&report->findings[0]), PROOF_UNPROVEN);
}

TEST(an_unjudged_finding_whose_script_passes_is_forgotten)
{
    for (enum proof_level grade = PROOF_UNPROVEN; grade <= PROOF_REGRESSION; grade++) {
        AUTO(history) history = history_of(fault("Leaks", false, grade));
        AUTO(report) report =
            report_of_sighting(history, (struct sighting){.result = SCRIPT_PASSES});
        assert_int_equal(report->fixed.len, grade != PROOF_UNPROVEN);
        AUTO(history) after = history_after(history, report, "b");
        assert_int_equal(after->count, 0);
    }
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
        history = history_after(before, report, "a");
    }
    assert_int_equal(history->count, 100);
    assert_string_equal(history->findings[0].finding.fingerprint, "20");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_are_remembered_until_fixed),
        cmocka_unit_test(a_dismissal_ends_when_the_code_changes_or_its_line_goes),
        cmocka_unit_test(a_dismissed_doubt_counts_again_once_it_is_proven),
        cmocka_unit_test(a_dismissal_does_not_cover_the_same_mistake_in_other_code),
        cmocka_unit_test(a_review_that_missed_a_dismissal_does_not_undo_it),
        cmocka_unit_test(a_late_verdict_can_take_the_proof_away),
        cmocka_unit_test(only_a_patch_that_was_read_is_remembered),
        cmocka_unit_test(a_findings_state_follows_from_how_it_was_published_and_never_goes_back),
        cmocka_unit_test(a_finding_that_gains_a_proof_is_news_once),
        cmocka_unit_test(an_unjudged_proof_is_not_swallowed_by_an_old_finding_on_its_line),
        cmocka_unit_test(a_report_without_proof_does_not_replace_a_pending_one),
        cmocka_unit_test(a_proof_that_cannot_be_repeated_waits_and_comes_back),
        cmocka_unit_test(a_fault_that_base_now_shares_is_no_longer_a_regression),
        cmocka_unit_test(an_unjudged_finding_whose_script_passes_is_forgotten),
        cmocka_unit_test(only_the_latest_hundred_are_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
