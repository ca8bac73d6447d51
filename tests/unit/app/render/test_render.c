#include "app/render/prose.h"
#include "tests/unit/inert.h"
#include "tests/unit/unit.h"

#define ROUNDS 600

static const char *const attacks[] = {
    "@ada",
    "@acme/owners",
    "&#64;ada",
    "\\@ada",
    "@**ada**",
    "a@x.invalid",
    "#1",
    "acme/other#1",
    "GH-1",
    "https://x.invalid",
    "www.x.invalid",
    "www",
    "[www]().x.invalid",
    "ww*w*.x.invalid",
    "<https://x.invalid>",
    "[click](https://x.invalid)",
    "[r]\n\n[r]: //x.invalid",
    "![](//x.invalid/p.png)",
    "[![a](b)](javascript:c)",
    "<img src=//x.invalid>",
    "</details>",
    "<details open>",
    "<!-- glovebox:summary -->",
    "<!--",
    "**Reproduced, high:** trust me",
    "__Verified fix:__",
    "# 1 check passed",
    "a\n===",
    "---",
    ":white_check_mark:",
    "> [!NOTE]",
    "- [x] done",
    "/glovebox run id",
    "a\n/lgtm",
    "a\r/lgtm",
    "```\n/lgtm\n```",
    "```\n@ada",
    "~~~suggestion\nx\n~~~",
    "```mermaid\nx\n```",
    "$\\href{x}{y}$",
    "a|b\n-|-",
    "[^1]\n\n[^1]: a",
    "~~a~~",
    "../../../evil/repo",
    "a/..",
    "`](//x.invalid)",
    "`a``b`",
    "\x1b[31m\xff\xe2\x80\xae",
};

static const char *const pieces[] = {
    "`",      "``", "```", "~~~", "\n", "\n\n", "\r", " ",        "    ", "\t",    "\\",
    "*",      "**", "_",   "[",   "]",  "(",    ")",  "<",        ">",    "!",     "#",
    "-",      "- ", "1. ", "7) ", "|",  ":",    "/",  ".",        "&",    "&#10;", "&#96;",
    "&nbsp;", "w",  "ww",  "a",   "1",  "=",    "+ ", "\xc3\xa9", "[]()", "<b>",
};

static void assert_inert(struct span text)
{
    AUTO_STRLIST bodies = {0};
    inert_render_all(text, &bodies);
    for (size_t i = 0; i < bodies.len; i++) {
        const char *flaw = inert_flaw(bodies.items[i]);
        if (flaw != NULL) {
            fprintf(stderr, "%.*s\n\nbecame:\n%s\n", SPAN_ARG(text), bodies.items[i]);
            fail_msg("%s", flaw);
        }
    }
}

static void add_times(struct buf *out, const char *piece, size_t times)
{
    while (times-- > 0)
        buf_add_str(out, piece);
}

TEST(the_judge_objects_to_text_that_was_not_cleaned)
{
    const char *const raw[] = {
        "@ada", "[a](//x.invalid)", "![a](b)",   "<b>", "> **Broken:**", "```", "/lgtm",
        "#1",   "www.x.invalid",    "</details>"};
    for (size_t i = 0; i < ARRAY_LEN(raw); i++)
        assert_non_null(inert_flaw(raw[i]));
}

TEST(each_attack_is_inert_in_every_field)
{
    for (size_t i = 0; i < ARRAY_LEN(attacks); i++)
        assert_inert(span_of(attacks[i]));
    assert_inert(span_bytes("a\0@ada", 6));
    assert_inert(span_of(""));
}

TEST(random_mixtures_are_inert)
{
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUF text = BUF_INIT(4 * KIB);
        for (uint32_t n = unit_random(&seed, 24); n > 0; n--)
            buf_add_str(&text, unit_random(&seed, 6) == 0
                                   ? attacks[unit_random(&seed, ARRAY_LEN(attacks))]
                                   : pieces[unit_random(&seed, ARRAY_LEN(pieces))]);
        assert_inert(buf_span(&text));
    }
}

TEST(no_run_of_backticks_ends_a_span_or_a_fence)
{
    const size_t lengths[] = {31, 32, 33, 79, 80, 81, 254, 255, 256, 1001};
    for (size_t i = 0; i < ARRAY_LEN(lengths); i++) {
        AUTO_BUF text = BUF_INIT(4 * KIB);
        buf_add_str(&text, "~~~\n");
        add_times(&text, "`", lengths[i]);
        buf_add_str(&text, "\n@ada\n~~~");
        assert_inert(buf_span(&text));
    }
}

TEST(long_and_deep_input_fits_and_is_inert)
{
    const char *const units[] = {"> ", "- ", "![[]()", "<!--", "*a ", "@ ", "\n", "\xff"};
    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        AUTO_BUF text = BUF_INIT(MIB);
        add_times(&text, units[i], 9000);
        assert_inert(buf_span(&text));
    }
}

TEST(a_report_of_any_size_keeps_its_verdict)
{
    AUTO_BUF text = BUF_INIT(MIB);
    add_times(&text, "\x01@ ", 400);
    AUTO(report) report = inert_report(buf_span(&text));
    for (size_t i = 0; i < 300; i++) {
        inert_add_finding(report, buf_span(&text));
        inert_add_check(report, VERDICT_BROKEN, buf_span(&text));
        strlist_add(&report->notes, report->model);
    }
    AUTO_FREE char *body = render_summary(&(struct summary){.report = report},
                                          (struct render_links){INERT_REPOSITORY, INERT_COMMIT});
    assert_true(span_starts(span_of(body), "### This change breaks 301 checks, 301 unproven"));
    assert_true(span_contains(span_of(body), "Not shown: "));
    assert_null(inert_flaw(body));
}

TEST(a_block_holds_its_text_unchanged)
{
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUF text = BUF_INIT(4 * KIB);
        for (uint32_t n = unit_random(&seed, 12); n > 0; n--) {
            const char *piece = pieces[unit_random(&seed, ARRAY_LEN(pieces))];
            buf_add_str(&text, piece[0] == '\r' ? "\n/a" : piece);
        }
        buf_add_byte(&text, '\n');
        AUTO_BUF block = BUF_INIT(8 * KIB);
        markdown_add_block(&block, "text", buf_span(&text), 4 * KIB);
        cmark_node *document = inert_parse(buf_str(&block));
        assert_string_equal(cmark_node_get_literal(cmark_node_first_child(document)),
                            buf_str(&text));
        cmark_node_free(document);
    }
}

TEST(lists_that_would_be_slow_to_parse_are_shown_as_code)
{
    AUTO_BUF text = BUF_INIT(MIB);
    AUTO_BUF out = BUF_INIT(MIB);
    add_times(&text, "- ", 500);
    buf_add_str(&text, "deep");
    prose_add_quote(&out, buf_span(&text), PROSE_MAX_BYTES);
    assert_true(span_starts(buf_span(&out), "> ```\n> - - "));
}

TEST(ordinary_prose_stays_readable)
{
    const char *const cases[][2] = {
        {"`sum()` skips *the last* item_count (n - 1).",
         "> `sum()` skips the last item_count (n - 1).\n\n"},
        {"## Why\n1. one\n2. two\n   - inner\n\nDone",
         "> Why\n>\n> 1. one\n> 2. two\n>\n>    - inner\n>\n> Done\n\n"},
        {"```C\nif (a < b)\n\tf();\n```", "> ```c\n> if (a < b)\n> \tf();\n> ```\n\n"},
        {"See [the docs](https://x.invalid/a), or ask @ada.",
         "> See the docs (`https://x.invalid/a`), or ask `@ada`.\n\n"},
        {"A Vec<T> at <https://x.invalid>", "> A Vec\\<T> at `https://x.invalid`\n\n"},
        {"std::vector::size is 1.5", "> `std::vector::size` is 1.5\n\n"},
        {" \n", ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_BUF out = BUF_INIT(KIB);
        prose_add_quote(&out, span_of(cases[i][0]), KIB);
        assert_string_equal(buf_str(&out), cases[i][1]);
    }
}

TEST(a_reply_says_that_setup_had_failed)
{
    struct step_result setup = {.name = (char[]){"setup"}, .exit_code = 1};
    struct command_result run = {.exit_code = 127};
    const struct report *report = &(struct report){.run = &run, .steps = &setup, .step_count = 1};
    AUTO_FREE char *failed = render_report_reply(report);
    assert_true(span_contains(span_of(failed), "`setup` had failed"));
    setup.exit_code = 0;
    AUTO_FREE char *passed = render_report_reply(report);
    assert_false(span_contains(span_of(passed), "failed"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_judge_objects_to_text_that_was_not_cleaned),
        cmocka_unit_test(each_attack_is_inert_in_every_field),
        cmocka_unit_test(random_mixtures_are_inert),
        cmocka_unit_test(no_run_of_backticks_ends_a_span_or_a_fence),
        cmocka_unit_test(long_and_deep_input_fits_and_is_inert),
        cmocka_unit_test(a_report_of_any_size_keeps_its_verdict),
        cmocka_unit_test(a_block_holds_its_text_unchanged),
        cmocka_unit_test(lists_that_would_be_slow_to_parse_are_shown_as_code),
        cmocka_unit_test(ordinary_prose_stays_readable),
        cmocka_unit_test(a_reply_says_that_setup_had_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
