#include "app/review/agents/tools.h"
#include "llm/arguments.h"
#include "tests/unit/unit.h"

TEST(a_role_finds_only_its_own_tools)
{
    assert_non_null(tool_find(agent_tools, ROLE_SCEPTIC, "judge_finding"));
    assert_null(tool_find(agent_tools, ROLE_REVIEWER, "judge_finding"));
    assert_null(tool_find(agent_tools, ROLE_ANSWERER, "report_finding"));
    assert_null(tool_find(agent_tools, ROLE_REVIEWER, "write"));
}

static bool check(const char *text, json_t **arguments, struct error *err)
{
    static const struct tool_argument takes[] = {
        {"deep", ARGUMENT_BOOLEAN, .required = true},
        {"paths", ARGUMENT_LIST, .required = false},
        {0},
    };
    static const struct tool table[] = {
        {"walk", NULL, ROLE_REVIEWER, .description = "", .arguments = takes}, {0}};
    AUTO_JSON tools = tool_describe_all(table, ROLE_REVIEWER);
    json_decref(TAKE(*arguments));
    return arguments_parse(span_of(text), arguments, err) &&
           arguments_check(*arguments, json_at(json_array_get(tools, 0), "parameters"), err);
}

TEST(boolean_and_list_arguments_are_checked)
{
    struct error err = {0};
    AUTO_JSON got = NULL;
    assert_ok(check("{\"deep\": \"True\", \"paths\": [\"a\", \"b\"]}", &got, &err));
    assert_true(json_true_at(got, "deep") && json_array_size(json_at(got, "paths")) == 2);
    assert_fails(check("{\"deep\": 1}", &got, &err), ERR_INVALID, "`deep` must be true or false");
    assert_fails(check("{\"paths\": []}", &got, &err), ERR_INVALID, "`deep` is missing");
    assert_fails(check("{\"deep\": false, \"paths\": [1]}", &got, &err), ERR_INVALID,
                 "a list of strings");
    assert_fails(check("{\"deep\": false, \"paths\": \"a\"}", &got, &err), ERR_INVALID,
                 "a list of strings");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_role_finds_only_its_own_tools),
        cmocka_unit_test(boolean_and_list_arguments_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
