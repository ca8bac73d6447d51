#include "tests/unit/unit.h"

#include <stdlib.h>

#include "app/worker/events/chat.h"
#include "base/buf.h"

#define SLUG "acme-review"

static void expect(const char *body, enum chat_verb verb, const char *argument)
{
    AUTO_CHAT_COMMAND command = chat_parse(body, SLUG);
    bool same = argument ? span_is(span_of(command.argument), argument) : !command.argument;
    if (command.verb != verb || !same)
        fail_msg("\"%s\" gave %d \"%s\"", body, command.verb,
                 command.argument ? command.argument : "");
    if (verb != CHAT_NONE)
        assert_true(chat_may_address(body, SLUG) && chat_may_address(body, NULL));
}

TEST(knows_every_command)
{
    expect("/glovebox review", CHAT_REVIEW, NULL);
    expect("/glovebox review full", CHAT_REVIEW_FULL, NULL);
    expect("/glovebox review security", CHAT_REVIEW, "security");
    expect("/glovebox ask is it safe?", CHAT_ASK, "is it safe?");
    expect("/glovebox run make test", CHAT_RUN, "make test");
    expect("/glovebox cancel", CHAT_CANCEL, NULL);
    expect("/glovebox dismiss", CHAT_DISMISS, "");
    expect("/glovebox Dismiss: it is meant.\nThanks", CHAT_DISMISS, "it is meant.");
    expect("/glovebox pause", CHAT_PAUSE, NULL);
    expect("/glovebox resume", CHAT_RESUME, NULL);
    expect("/glovebox help", CHAT_HELP, NULL);
}

TEST(answers_a_slip_with_help)
{
    expect("/glovebox", CHAT_HELP, NULL);
    expect("/glovebox ask", CHAT_HELP, NULL);
    expect("/glovebox run\n\nthanks", CHAT_HELP, NULL);
    expect("/glovebox reveiw", CHAT_UNKNOWN, "reveiw");
    expect("/glovebox review the parser", CHAT_UNKNOWN, "the parser");
    expect("/glovebox review ../x", CHAT_UNKNOWN, "../x");
}

TEST(reads_commands_as_people_type_them)
{
    static const char *const bodies[] = {
        "/glovebox review\r\n\r\nthanks",
        "thanks\r/glovebox review\rbye",
        "\xef\xbb\xbf/glovebox review",
        "  /Glovebox \t Review.  ",
        "/glovebox\xc2\xa0review",
        "/glovebox review please",
        "/glovebox review again",
        "/glovebox review this please",
        "@acme-review review",
        "@ACME-review[bot]: review!",
        "Looks good.\n/glovebox review",
        "/glovebox review\n---",
        "> /glovebox cancel\n\n/glovebox review",
        "[a]: http://a.invalid\n/glovebox review",
        "/glovebox review\n/glovebox cancel",
        "<code>x</code>\n/glovebox review",
    };
    for (size_t i = 0; i < ARRAY_LEN(bodies); i++)
        expect(bodies[i], CHAT_REVIEW, NULL);
    expect("/glovebox review Security please", CHAT_REVIEW, "security");
}

TEST(keeps_arguments_as_written)
{
    expect("/glovebox run ls *a* _b_ \\* &amp; <x>\nthanks", CHAT_RUN, "ls *a* _b_ \\* &amp; <x>");
    expect("/glovebox run `make -j2`", CHAT_RUN, "make -j2");
    expect("/glovebox run ``echo `date` ``", CHAT_RUN, "echo `date`");
    expect("/glovebox run `which cc` --version", CHAT_RUN, "`which cc` --version");
    expect("/glovebox run\r\n```sh\r\ncd a\r\nmake\r\n```\r\nok?", CHAT_RUN, "cd a\nmake");
    expect("/glovebox ask why\n\n`f()`?", CHAT_ASK, "why\n\n`f()`?");
}

TEST(ignores_what_is_only_mentioned)
{
    static const char *const bodies[] = {
        "",
        "> /glovebox review",
        "> said\n/glovebox review",
        "`/glovebox review`",
        "`a\n/glovebox review\nb`",
        "```\n/glovebox review\n```",
        "~~~\n/glovebox review",
        "    /glovebox review",
        "- item\n\n  /glovebox review",
        "<!--\n/glovebox review\n-->",
        "a <!--\n/glovebox review\n-->",
        "<pre>\n\n/glovebox review\n\n</pre>",
        "<BLOCKQUOTE>\n\n/glovebox review\n\n</BLOCKQUOTE>",
        "see <code>\n/glovebox review\n</code>",
        "try /glovebox review",
        "\\/glovebox review",
        "/gloveboxes review",
        "@acme-reviewer review",
        "@glovebox review",
    };
    for (size_t i = 0; i < ARRAY_LEN(bodies); i++)
        expect(bodies[i], CHAT_NONE, NULL);
}

/* Whatever blocks surround it, only the command that stands as text counts. */
TEST(finds_the_one_plain_command_among_random_blocks)
{
    static const char *const inert[] = {
        "> /glovebox cancel",           "```\n/glovebox cancel\n\n```", "`/glovebox cancel`",
        "~~~~\n~~~\n/glovebox x\n~~~~", "text *a* /glovebox cancel",    "<!--\n\n/glovebox x\n-->",
        "> a\n@acme-review cancel",     "# /glovebox cancel",           "\xf0\x9f\x90\x9b \xff",
    };
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        AUTO_BUF body = BUF_INIT(64 * KIB);
        const char *gap = unit_random(&seed, 2) ? "\n\n" : "\r\n\r\n";
        uint32_t blocks = 1 + unit_random(&seed, 6), place = unit_random(&seed, 2 * blocks);
        for (uint32_t i = 0; i < blocks; i++) {
            if (i == place)
                buf_addf(&body, "/glovebox run echo *x*%s", gap);
            buf_addf(&body, "%s%s", inert[unit_random(&seed, ARRAY_LEN(inert))], gap);
        }
        if (place < blocks)
            expect(buf_str(&body), CHAT_RUN, "echo *x*");
        else
            expect(buf_str(&body), CHAT_NONE, NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_every_command),
        cmocka_unit_test(answers_a_slip_with_help),
        cmocka_unit_test(reads_commands_as_people_type_them),
        cmocka_unit_test(keeps_arguments_as_written),
        cmocka_unit_test(ignores_what_is_only_mentioned),
        cmocka_unit_test(finds_the_one_plain_command_among_random_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
