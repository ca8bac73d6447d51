#include <stdio.h>
#include <string.h>

#include "app/review/agents/findings/candidates.h"
#include "app/review/agents/model/budget.h"
#include "app/review/agents/text/change.h"
#include "app/review/agents/text/fence.h"
#include "app/review/agents/text/lines.h"
#include "tests/unit/unit.h"

static void assert_replaced(const char *text, uint32_t first, uint32_t last, const char *with,
                            const char *expected)
{
    AUTO_BUF out = BUF_INIT(KIB);
    lines_replace(&out, span_of(text), first, last, span_of(with));
    assert_string_equal(buf_str(&out), expected);
}

TEST(a_suggestion_keeps_the_files_line_ends)
{
    assert_replaced("a\nb\nc\n", 2, 2, "x\ny", "a\nx\ny\nc\n");
    assert_replaced("a\nb\nc\n", 1, 3, "x\n", "x\n");
    assert_replaced("a\r\nb\r\n", 1, 1, "x\ny\n", "x\r\ny\r\nb\r\n");
    assert_replaced("a\r\nb", 2, 2, "x\ny\n", "a\r\nx\r\ny");
    assert_true(lines_equal(span_of("run();\r\n"), span_of("run();")));
    assert_false(lines_equal(span_of("run();\n"), span_of(" run();")));
    assert_false(lines_equal(span_of("run();\n"), span_of("run();\n\n")));
}

TEST(a_fingerprint_follows_its_line)
{
    char first[FINGERPRINT_SIZE];
    char second[FINGERPRINT_SIZE];
    struct span before = span_of("f();\nreturn 0;\ng();\nreturn 0;\n");
    fingerprint_line("a.c", before, 2, first);
    fingerprint_line("a.c", before, 4, second);
    assert_string_not_equal(first, second);

    struct span after = span_of("// new\r\nf();\r\n\treturn 0;\r\nh();\r\nh();\r\n  return  0;");
    assert_int_equal(fingerprint_find("a.c", after, first), 3);
    finding_next_fingerprint(second);
    assert_int_equal(fingerprint_find("a.c", after, second), 6);
    assert_int_equal(fingerprint_find("b.c", after, first), 0);
}

TEST(text_cannot_close_its_own_fence)
{
    AUTO_BUF inner = BUF_INIT(KIB);
    fence_add(&inner, "diff", span_of("text"), 128);
    AUTO_BUF outer = BUF_INIT(KIB);
    fence_add(&outer, "diff", buf_span(&inner), 512);
    AUTO_FREE char *closing = span_dup(span_tail(buf_span(&outer), strlen("</data->\n") + 16));
    assert_true(span_starts(span_of(closing), "</data-"));
    assert_false(span_contains(buf_span(&inner), closing));
}

static enum file_kind kind_of(const char *path, const char *old_path, uint32_t mode)
{
    AUTO_FREE char *name = xstrdup(path);
    AUTO_FREE char *old_name = old_path == NULL ? NULL : xstrdup(old_path);
    return file_kind_of(&(struct diff_file){.path = name, .old_path = old_name, .new_mode = mode});
}

TEST(code_cannot_pass_for_docs)
{
    assert_int_equal(kind_of("docs/Guide.MD", NULL, 0100644), FILE_DOCS);
    assert_int_equal(kind_of("web/package-lock.json", NULL, 0100644), FILE_LOCK);
    assert_int_equal(kind_of("app.min.js", NULL, 0100644), FILE_GENERATED);
    assert_int_equal(kind_of("requirements.txt", NULL, 0100644), FILE_CODE);
    assert_int_equal(kind_of("docs/conf.py", NULL, 0100644), FILE_CODE);
    assert_int_equal(kind_of("AGENTS.md", NULL, 0100644), FILE_CODE);
    assert_int_equal(kind_of("run.md", NULL, 0100755), FILE_CODE);
    assert_int_equal(file_kind_of(&(struct diff_file){.binary = true, .new_mode = 0100755}),
                     FILE_CODE);
    assert_int_equal(kind_of("tests/auth.py", NULL, 0100644), FILE_TEST);
    assert_int_equal(kind_of("tests/auth.py", "auth.py", 0100644), FILE_CODE);
    assert_int_equal(kind_of("auth.md", "auth.py", 0100644), FILE_CODE);
}

static size_t count_of(const char *text, const char *word)
{
    size_t count = 0;
    for (; (text = strstr(text, word)) != NULL; text++)
        count++;
    return count;
}

TEST(every_line_is_in_one_part_and_no_part_is_too_long)
{
    static struct diff_line lines[300];
    static char text[3000] = "LINE";
    static char path[2000];
    memset(text + 4, 0xFF, sizeof text - 4);
    memset(path, 0xFF, sizeof path - 1);
    AUTO(config) config = config_new();
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        struct diff_hunk hunk = {.lines = lines, .line_count = 1 + unit_random(&seed, 300)};
        for (uint32_t i = 0; i < hunk.line_count; i++) {
            size_t len = 4 + unit_random(&seed, unit_random(&seed, 8) == 0 ? 2996 : 40);
            lines[i] = (struct diff_line){'+', 0, i + 1, false, span_bytes(text, len)};
        }
        struct diff_file file = {.path = path, .old_path = path, .hunks = &hunk, .hunk_count = 1};
        size_t part_bytes = 4 * KIB + unit_random(&seed, 20000);
        AUTO(change) change =
            change_new(&(struct diff){.files = &file, .file_count = 1}, config, part_bytes);
        size_t shown = 0;
        for (size_t p = 0; p < change->part_count; p++) {
            AUTO_BUF part = BUF_INIT(part_bytes);
            change_add_text(change, change->parts[p], FILE_ANY, &part);
            assert_false(part.overflowed);
            shown += count_of(buf_str(&part), "+LINE");
        }
        assert_int_equal(shown, hunk.line_count);
    }
}

TEST(agents_in_flight_cannot_spend_the_sceptics_share)
{
    struct error err = {0};
    struct model_options options = {.agent = {5000, 10, 600}, .review = {1000, 10, 600}};
    AUTO(budget) budget = budget_new(&options, INT64_MAX, DEADLINE_NEVER);
    struct meter first = meter_start(budget, false);
    struct meter second = meter_start(budget, false);
    struct meter sceptic = meter_start(budget, true);
    assert_ok(meter_admit(&first, 500, &err));
    assert_fails(meter_admit(&second, 500, &err), ERR_REFUSED, "review's budget of 1000 tokens");
    meter_account(&first, &(struct llm_usage){.input_tokens = 250, .output_tokens = 50});
    assert_ok(meter_admit(&second, 500, &err));
    assert_fails(meter_check(&first, &err), ERR_REFUSED, "1000 tokens");
    assert_ok(meter_admit(&sceptic, 200, &err));
}

TEST(turns_and_time_run_out)
{
    struct error err = {0};
    struct model_options options = {.agent = {5000, 10, 600}, .review = {5000, 1, 600}};
    AUTO(budget) budget = budget_new(&options, INT64_MAX, DEADLINE_NEVER);
    struct meter meter = meter_start(budget, false);
    meter.by = deadline_in(-1);
    assert_fails(meter_check(&meter, &err), ERR_REFUSED, "its budget of 600 seconds");
    meter_add_time(&meter, HOUR_MS);
    assert_ok(meter_admit(&meter, 1, &err));
    assert_fails(meter_check(&meter, &err), ERR_REFUSED, "review's budget of 1 turns");

    AUTO(budget) late = budget_new(&options, INT64_MAX, deadline_in(0));
    meter = meter_start(late, true);
    assert_fails(meter_check(&meter, &err), ERR_REFUSED, "review's budget of 0 seconds");
}

static struct candidate *file_finding(struct candidates *candidates, size_t agent, uint32_t line,
                                      const char *title)
{
    struct candidate *candidate = xcalloc(1, sizeof *candidate);
    *candidate = (struct candidate){.path = xstrdup("a.c"),
                                    .start_line = line,
                                    .line = line,
                                    .title = xstrdup(title),
                                    .agent = "some",
                                    .agent_index = agent};
    snprintf(candidate->fingerprint, FINGERPRINT_SIZE, "%010u000000", line);
    assert_true(candidates_add(candidates, candidate));
    return candidate;
}

TEST(the_host_merges_only_what_has_the_same_lines_and_words)
{
    AUTO_CANDIDATES candidates = CANDIDATES_INIT;
    struct candidate *best = file_finding(&candidates, 0, 10, "sum() skips the last element");
    struct candidate *twin = file_finding(&candidates, 1, 10, "Sum skips last element");
    file_finding(&candidates, 2, 10, "Needless copy");
    file_finding(&candidates, 3, 12, "sum() skips the last element");
    assert_int_equal(candidates_merge(&candidates), 3);
    assert_ptr_equal(twin->duplicate_of, best);
}

TEST(a_duplicate_is_judged_if_its_original_is_rejected_or_unjudged)
{
    const enum candidate_state fates[] = {CANDIDATE_REJECTED, CANDIDATE_KEPT, CANDIDATE_REFUTED};
    for (size_t i = 0; i < ARRAY_LEN(fates); i++) {
        AUTO_CANDIDATES candidates = CANDIDATES_INIT;
        struct candidate *first = file_finding(&candidates, 0, 10, "Drops one");
        struct candidate *second = file_finding(&candidates, 1, 11, "Is off by one");
        struct candidate *third = file_finding(&candidates, 2, 12, "Stops early");
        candidate_drop_for(second, first);
        candidate_drop_for(third, second);
        assert_int_equal(candidates_merge(&candidates), 1);

        first->state = fates[i];
        assert_int_equal(candidates_merge(&candidates), 1);
        assert_int_equal(second->state, CANDIDATE_PENDING);
        second->state = fates[i];
        assert_int_equal(candidates_merge(&candidates), 1);
        assert_int_equal(third->state, CANDIDATE_PENDING);
    }
}

TEST(a_proof_spares_a_twins_script_only_while_it_says_as_much)
{
    AUTO_CANDIDATES candidates = CANDIDATES_INIT;
    struct candidate *first = file_finding(&candidates, 0, 10, "Drops one");
    struct candidate *twin = file_finding(&candidates, 1, 10, "Drops one");
    first->proof = (struct proof){.grade = PROOF_REGRESSION, .reason = "It fails on head."};
    first->severity = SEVERITY_MEDIUM;
    twin->reproducer = xstrdup("./check");
    twin->severity = SEVERITY_HIGH;
    assert_false(candidates_have_proven_twin(&candidates, twin));
    twin->severity = SEVERITY_MEDIUM;
    assert_true(candidates_have_proven_twin(&candidates, twin));
    assert_int_equal(candidates_merge(&candidates), 1);

    first->state = CANDIDATE_KEPT;
    first->confirmed = true;
    candidate_discard_reproducer(first);
    assert_int_equal(candidates_merge(&candidates), 1);
    assert_int_equal(twin->state, CANDIDATE_PENDING);
    candidate_drop_for(twin, first);
    assert_int_equal(candidates_merge(&candidates), 0);
}

TEST(an_agent_withdraws_only_its_own_and_hears_only_of_others)
{
    AUTO_CANDIDATES candidates = CANDIDATES_INIT;
    file_finding(&candidates, 0, 1, "Mine");
    file_finding(&candidates, 1, 2, "Theirs");
    file_finding(&candidates, 1, 3, "Taken back");
    assert_false(candidates_withdraw(&candidates, 0, "a.c", "Theirs"));
    assert_true(candidates_withdraw(&candidates, 1, "a.c", "taken back"));

    AUTO_BUF news = BUF_INIT(KIB);
    size_t seen = 0;
    candidates_list_news(&candidates, 0, &seen, &news);
    file_finding(&candidates, 1, 2, "Theirs");
    candidates_list_news(&candidates, 0, &seen, &news);
    assert_string_equal(buf_str(&news), "a.c:2: Theirs\n");
}

TEST(an_arguable_regression_is_neither_inline_nor_red)
{
    AUTO_CANDIDATES candidates = CANDIDATES_INIT;
    struct candidate *candidate = file_finding(&candidates, 0, 1, "Drops the old flag");
    candidate->severity = SEVERITY_HIGH;
    candidate->proof.grade = PROOF_REGRESSION;
    candidate->confirmed = true;
    candidate_set_arguable(candidate, span_of("It is the purpose of the change."));
    AUTO_FINDING finding = candidate_as_finding(candidate, &(struct diff){0});
    assert_int_equal(finding.severity, SEVERITY_MEDIUM);
    assert_false(finding_is_wanted(&finding, COMMENTS_IMPORTANT));
    assert_false(finding_is_wanted(&finding, COMMENTS_PROVEN));
    assert_true(finding_is_wanted(&finding, COMMENTS_ALL));
}

TEST(code_is_new_only_where_it_replaces_none)
{
    struct diff_line lines[] = {{'+', .new_line = 1}, {'+', .new_line = 2}, {' ', .new_line = 3},
                                {'-', .new_line = 0}, {'+', .new_line = 4}, {'+', .new_line = 5}};
    struct diff_hunk hunk = {.lines = lines, .line_count = ARRAY_LEN(lines)};
    const struct diff_file file = {.hunks = &hunk, .hunk_count = 1};
    assert_true(proof_code_is_new(&file, 1, 2));
    assert_false(proof_code_is_new(&file, 2, 3));
    assert_false(proof_code_is_new(&file, 5, 5));
    assert_false(proof_code_is_new(&file, 0, 0));
    assert_false(proof_code_is_new(NULL, 1, 1));
}

static void add_earlier(struct history *history, const char *title, const char *fingerprint)
{
    ARRAY_PUSH(history->findings, history->count)->finding = (struct finding){
        .path = xstrdup("a.c"), .title = xstrdup(title), .fingerprint = xstrdup(fingerprint)};
}

TEST(a_new_fault_on_a_mended_line_is_no_repeat)
{
    AUTO_CANDIDATES candidates = CANDIDATES_INIT;
    struct candidate *on_mended_line = file_finding(&candidates, 0, 1, "Another fault");
    struct candidate *on_edited_line = file_finding(&candidates, 0, 9, "Leaks the socket");
    on_mended_line->state = on_edited_line->state = CANDIDATE_KEPT;
    AUTO(history) earlier = xcalloc(1, sizeof *earlier);
    add_earlier(earlier, "Old", "0000000001000000");
    add_earlier(earlier, "Leaks a socket", "0000000005000000");
    AUTO(report) report = report_new();
    strlist_add(&report->fixed, "0000000001000000");

    candidates_report(&candidates, earlier, &(struct diff){0}, report);
    assert_false(report->findings[0].repeated);
    assert_string_not_equal(report->findings[0].fingerprint, "0000000001000000");
    assert_true(report->findings[1].repeated);
    assert_string_equal(report->findings[1].fingerprint, "0000000005000000");
}

TEST(sharing_a_line_does_not_bury_a_graver_finding)
{
    AUTO_CANDIDATES candidates = CANDIDATES_INIT;
    struct candidate *proven = file_finding(&candidates, 0, 1, "Needless copy");
    struct candidate *grave = file_finding(&candidates, 1, 1, "Injects SQL");
    proven->proof.grade = PROOF_REGRESSION;
    grave->severity = SEVERITY_HIGH;
    candidates_sort(&candidates);
    assert_int_equal(candidates_merge(&candidates), 2);

    proven->state = grave->state = CANDIDATE_KEPT;
    proven->confirmed = true;
    AUTO(history) earlier = xcalloc(1, sizeof *earlier);
    add_earlier(earlier, "Old", "0000000001000000");
    AUTO(report) report = report_new();
    candidates_report(&candidates, earlier, &(struct diff){0}, report);
    assert_false(report->findings[0].repeated || report->findings[1].repeated);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_suggestion_keeps_the_files_line_ends),
        cmocka_unit_test(a_fingerprint_follows_its_line),
        cmocka_unit_test(text_cannot_close_its_own_fence),
        cmocka_unit_test(code_cannot_pass_for_docs),
        cmocka_unit_test(every_line_is_in_one_part_and_no_part_is_too_long),
        cmocka_unit_test(agents_in_flight_cannot_spend_the_sceptics_share),
        cmocka_unit_test(turns_and_time_run_out),
        cmocka_unit_test(the_host_merges_only_what_has_the_same_lines_and_words),
        cmocka_unit_test(a_duplicate_is_judged_if_its_original_is_rejected_or_unjudged),
        cmocka_unit_test(a_proof_spares_a_twins_script_only_while_it_says_as_much),
        cmocka_unit_test(an_agent_withdraws_only_its_own_and_hears_only_of_others),
        cmocka_unit_test(an_arguable_regression_is_neither_inline_nor_red),
        cmocka_unit_test(code_is_new_only_where_it_replaces_none),
        cmocka_unit_test(a_new_fault_on_a_mended_line_is_no_repeat),
        cmocka_unit_test(sharing_a_line_does_not_bury_a_graver_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
