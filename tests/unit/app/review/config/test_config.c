#include "app/review/config/config.h"
#include "app/review/config/policy.h"
#include "tests/unit/unit.h"

static struct config *parsed(const char *text)
{
    struct error err = {0};
    struct config *config = config_new();
    assert_ok(config_apply(config, "c.yml", span_of(text), &err));
    return config;
}

static void assert_mistake(const char *text, const char *words)
{
    struct error err = {0};
    AUTO(config) config = config_new();
    assert_false(config_apply(config, "c.yml", span_of(text), &err));
    if (!span_contains(span_of(err.message), words))
        fail_msg("\"%s\" does not hold \"%s\"", err.message, words);
}

static const char every_key[] = "image: big\n"
                                "env: {TZ: UTC, N: 3}\n"
                                "setup: npm ci\n"
                                "build: ''\n"
                                "services: |\n  ./db\n  ./cache\n"
                                "checks:\n  test: &t npm test\n  再び: *t\n"
                                "timeout: 30\n"
                                "agents: [security, {name: sql, prompt: Mind the joins.}]\n"
                                "ignore: [\"vendor/**\", \"!vendor/ours\"]\n"
                                "instructions: Cents.\n"
                                "comments: proven\n"
                                "forks: approval\n"
                                "drafts: yes\n"
                                "skip: {authors: [\"dep[bot]\"], labels: wip, branches: [rel/*]}\n";

static void assert_every_key(const struct config *c)
{
    assert_string_equal(c->image, "big");
    assert_string_equal(c->env.items[1], "N=3");
    assert_string_equal(c->setup, "npm ci");
    assert_string_equal(c->build, "");
    assert_string_equal(c->services, "./db\n./cache");
    assert_int_equal(c->check_count, 2);
    assert_string_equal(c->checks[1].name, "再び");
    assert_string_equal(c->checks[1].command, "npm test");
    assert_int_equal(c->timeout_ms, 30000);
    assert_int_equal(c->agent_count, 2);
    assert_null(c->agents[0].prompt);
    assert_string_equal(c->agents[1].prompt, "Mind the joins.");
    assert_true(config_ignores(c, "vendor/a/b") && !config_ignores(c, "vendor/ours/b"));
    assert_string_equal(c->instructions, "Cents.");
    assert_string_equal(comments_names[c->comments], "proven");
    assert_true(c->forks_need_approval && c->drafts);
    assert_string_equal(c->skip_labels.items[0], "wip");
}

TEST(every_key_applies)
{
    AUTO(config) config = parsed(every_key);
    assert_every_key(config);
}

static void assert_checks(const char *text, const char *expected)
{
    AUTO(config) config = parsed(text);
    AUTO_BUF found = BUF_INIT(KIB);
    for (size_t i = 0; i < config->check_count; i++)
        buf_addf(&found, "%s=%s;", config->checks[i].name, config->checks[i].command);
    assert_string_equal(buf_str(&found), expected);
}

TEST(an_entry_with_name_and_run_is_one_check)
{
    assert_checks("checks:\n- name: unit\n  run: a\n- {Name: lint, command: b}\n- run: c",
                  "unit=a;lint=b;check-3=c;");
    assert_checks("checks: {name: unit, run: a}", "unit=a;");
    assert_checks("checks: {unit: {run: a}, run: b}", "unit=a;run=b;");
    assert_mistake("checks: [{name: unit, run: a, shell: zsh}]", "unknown key of an entry");
    assert_mistake("checks: [{name: unit}]", "no command under run");

    AUTO(config) config = parsed("setup: [{name: Install, run: a}, b]");
    assert_string_equal(config->setup, "{ a\n} || exit\nb");
}

TEST(false_turns_a_part_off_and_true_leaves_it_alone)
{
    AUTO(config) config = parsed("build: false\nservices: No\nsetup: true\nchecks: off\n"
                                 "agents: none\ntools: false\nskip: false\ncomments: false");
    assert_string_equal(config->build, "");
    assert_string_equal(config->services, "");
    assert_null(config->setup);
    assert_true(config->checks_given && config->check_count == 0 && config->agent_count == 0);
    assert_true(json_object_size(config->tools) == 0 && config->comments == COMMENTS_NONE);
    assert_checks("checks: {lint: false, fails: 'false'}", "fails=false;");
}

TEST(commas_part_names_unless_they_are_quoted)
{
    AUTO(config) config = parsed("ignore: vendor/**, dist\n"
                                 "skip:\n  labels: wip,\xc2\xa0no review,\n  branches: 'a,b'\n");
    assert_true(config->skip_labels.len == 2 && config->skip_branches.len == 1);
    assert_string_equal(config->skip_labels.items[1], "no review");
    assert_true(config_ignores(config, "dist/a.js"));
    assert_mistake("skip:\n  authors: ada sam", "is no login");
    assert_mistake("skip:\n  authors: '@ada'", "is no login");
}

TEST(a_byte_order_mark_and_crlf_change_nothing)
{
    AUTO_BUF saved = BUF_INIT(4 * KIB);
    buf_add_str(&saved, "\xEF\xBB\xBF");
    struct span rest = span_of(every_key);
    for (struct span line; span_take_line(&rest, &line);)
        buf_addf(&saved, "%.*s\r\n", SPAN_ARG(line));
    AUTO(config) config = parsed(buf_str(&saved));
    assert_every_key(config);
}

TEST(an_empty_file_keeps_the_defaults)
{
    static const char *const texts[] = {"", "# nothing\n", "---\n", "\xEF\xBB\xBF", "setup:\n---"};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        AUTO(config) config = parsed(texts[i]);
        assert_int_equal(config->agent_count, 4);
        assert_null(config->setup);
        assert_false(config->checks_given);
    }
}

TEST(a_key_replaces_all_of_that_key_in_the_defaults)
{
    struct error err = {0};
    AUTO(config) config = parsed(every_key);
    assert_ok(config_apply(config, "c.yml", span_of("skip: {authors: ada}"), &err));
    assert_int_equal(config->skip_authors.len, 1);
    assert_int_equal(config->skip_labels.len + config->skip_branches.len, 0);
    assert_true(config->forks_need_approval);
}

TEST(one_value_stands_for_a_list_and_case_is_ignored)
{
    AUTO(config) c = parsed("Checks: make test\nAGENTS: Security\nignore: '*.md'\nsetup: [a, b]");
    assert_string_equal(c->checks[0].name, "test");
    assert_string_equal(c->agents[0].name, "security");
    assert_true(config_ignores(c, "docs/a.md"));
    assert_string_equal(c->setup, "{ a\n} || exit\nb");
}

TEST(a_mistake_gives_the_line_the_key_and_the_nearest_name)
{
    assert_mistake("image: a\nchekcs: x", "c.yml: line 2: unknown key \"chekcs\"; did you mean "
                                          "\"checks\"?");
    assert_mistake("agents:\n  - securty", "line 2: unknown agent \"securty\"; did you mean");
    assert_mistake("skip:\n  label: a", "did you mean \"labels\"");
    assert_mistake("comments: loud", "use one of: important, proven, all, none");
    assert_mistake("timeout: 10m", "line 1: timeout must be a number of seconds");
    assert_mistake("setup: a\nsetup: b", "line 2: setup is given twice");
    assert_mistake("setup: a\nSetup: b", "line 2: setup is given twice");
    assert_mistake("checks:\n\ttest: a", "line 2: not valid YAML");
    assert_mistake("checks:\n  test:\n", "checks: test has no command");
    assert_mistake("checks: {a: ! grep x y}", "needs quotes");
    assert_mistake("image: ../other", "the name of an image");
    assert_mistake("env: {A=B: c}", "cannot be a variable's name");
    assert_mistake("setup: \"a\\0b\"", "NUL");
    assert_mistake("a: b\n\xFF", "line 2: not valid YAML");
    assert_mistake("make test", "expected keys and values");
}

TEST(size_nesting_and_aliases_are_capped)
{
    assert_mistake("ignore: &a [*a]", "the alias *a names nothing before it");
    AUTO_BUF text = BUF_INIT(MIB);
    buf_add_str(&text, "a0: &a0 [x, x]\n");
    for (int i = 1; i < 60; i++)
        buf_addf(&text, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_mistake(buf_str(&text), "counting aliases");

    buf_truncate(&text, 0);
    while (text.len < CONFIG_MAX_BYTES)
        buf_add_byte(&text, '[');
    assert_mistake(buf_str(&text), "nested more than 16 deep");
    buf_add_byte(&text, '[');
    assert_mistake(buf_str(&text), "c.yml is larger than 65536 bytes");
}

TEST(a_damaged_file_is_read_or_names_a_line)
{
    uint64_t seed = 3;
    for (int round = 0; round < 3000; round++) {
        AUTO_FREE char *text = xstrdup(every_key);
        for (uint32_t n = 1 + unit_random(&seed, 3); n > 0; n--)
            text[unit_random(&seed, sizeof every_key - 1)] =
                "[]{}:,-*&\n ~x"[unit_random(&seed, 13)];
        struct error err = {0};
        AUTO(config) config = config_new();
        if (!config_apply(config, "c.yml", span_of(text), &err))
            assert_true(span_starts(span_of(err.message), "c.yml: line "));
    }
}

static void assert_policy(struct request_pull pull, bool commanded, const char *wanted)
{
    AUTO(config)
    config = parsed("forks: approval\nskip: {authors: 'dep[bot]', labels: WIP, branches: rel/*}");
    enum skip_reason got =
        policy_holds_back(config, &(struct review_request){.pull = &pull, .commanded = commanded});
    assert_string_equal(got == SKIP_NONE ? "go" : skip_reason_names[got], wanted);
}

TEST(policy_holds_back_all_but_a_maintainers_command)
{
    char release[] = "rel/1";
    char *labels[] = {(char[]){"a"}, (char[]){"wip"}};
    assert_policy((struct request_pull){.author = (char[]){"depb"}}, false, "go");
    assert_policy((struct request_pull){.author = (char[]){"Dep[bot]"}}, false, "author");
    assert_policy((struct request_pull){.labels = {labels, 2}}, false, "label");
    assert_policy((struct request_pull){.base_ref = release}, false, "branch");
    assert_policy((struct request_pull){.head_ref = release}, false, "branch");
    assert_policy((struct request_pull){.head_ref = release, .fork = true}, false, "approval");
    assert_policy((struct request_pull){.draft = true}, false, "draft");
    assert_policy((struct request_pull){.draft = true, .fork = true}, true, "go");
}

TEST(a_matrix_has_a_cell_for_each_combination_with_versions_as_typed)
{
    AUTO(config) config =
        parsed("matrix: {python: [3.10, '3.13'], postgresql: [16, 17], node: 24}");
    assert_int_equal(json_array_size(config->matrix), 4);
    const json_t *second = json_array_get(config->matrix, 1);
    assert_true(json_is_at(second, "python", "3.10") && json_is_at(second, "postgresql", "17") &&
                json_is_at(second, "node", "24"));
    AUTO(config) none = parsed("matrix: {}");
    assert_null(none->matrix);
    assert_mistake("matrix: [3.10]", "must map tools to versions");
    assert_mistake("matrix: {node: []}", "node has no version");
    assert_mistake("matrix: {node: [22, 22]}", "twice");
    assert_mistake("matrix: {include: [{node: 22}]}", "takes a list of versions");
    assert_mistake("matrix: {a: [1, 2, 3, 4], b: [1, 2, 3, 4]}", "more than 12 cells");
}

TEST(a_vms_size_is_read_as_people_write_it)
{
    AUTO(config) config = parsed("vm: {CPUs: 4, memory: 8 GiB, disk: 40g}");
    assert_int_equal(config->vm.cpus, 4);
    assert_int_equal(config->vm.memory_bytes, 8 * GIB);
    assert_int_equal(config->vm.disk_bytes, 40 * GIB);
    assert_mistake("vm: {memory: 8}", "must be a size, such as 8G");
    assert_mistake("vm: {cpu: 2}", "did you mean \"cpus\"");
    assert_mistake("vm: large", "must hold cpus, memory or disk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_applies),
        cmocka_unit_test(an_entry_with_name_and_run_is_one_check),
        cmocka_unit_test(false_turns_a_part_off_and_true_leaves_it_alone),
        cmocka_unit_test(commas_part_names_unless_they_are_quoted),
        cmocka_unit_test(a_byte_order_mark_and_crlf_change_nothing),
        cmocka_unit_test(an_empty_file_keeps_the_defaults),
        cmocka_unit_test(a_key_replaces_all_of_that_key_in_the_defaults),
        cmocka_unit_test(one_value_stands_for_a_list_and_case_is_ignored),
        cmocka_unit_test(a_mistake_gives_the_line_the_key_and_the_nearest_name),
        cmocka_unit_test(size_nesting_and_aliases_are_capped),
        cmocka_unit_test(a_damaged_file_is_read_or_names_a_line),
        cmocka_unit_test(policy_holds_back_all_but_a_maintainers_command),
        cmocka_unit_test(a_matrix_has_a_cell_for_each_combination_with_versions_as_typed),
        cmocka_unit_test(a_vms_size_is_read_as_people_write_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
