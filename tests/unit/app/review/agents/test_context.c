#include <string.h>

#include "app/review/agents/text/change.h"
#include "app/review/agents/text/functions.h"
#include "app/review/agents/text/sections.h"
#include "tests/unit/unit.h"

#define MOST_LINES 400

static char path[] = "a.c";

/* A file with one hunk, from lines that each start with their mark. */
struct sample {
    struct diff_line lines[MOST_LINES];
    struct diff_hunk hunk;
    struct diff_file file;
    struct diff diff;
};

static void read_sample(struct sample *sample, struct span text)
{
    sample->hunk = (struct diff_hunk){.lines = sample->lines};
    uint32_t number = 0;
    for (struct span line; span_take_line(&text, &line);)
        sample->lines[sample->hunk.line_count++] = (struct diff_line){
            .mark = line.data[0],
            .new_line = line.data[0] == '-' ? 0 : ++number,
            .text = span_tail(line, line.len - 1),
        };
    sample->file = (struct diff_file){.path = path,
                                      .status = DIFF_MODIFIED,
                                      .new_mode = 0100644,
                                      .hunks = &sample->hunk,
                                      .hunk_count = 1};
    sample->diff = (struct diff){.files = &sample->file, .file_count = 1};
}

static void assert_shown(const char *text, size_t max_lines, const char *expected, const char *name)
{
    static struct sample sample;
    read_sample(&sample, span_of(text));
    AUTO(widened) widened = widened_new(&sample.diff, &sample.diff, max_lines);
    const struct diff_file *file = &widened->diff.files[0];
    AUTO_BUF ranges = BUF_INIT(KIB);
    for (size_t h = 0; h < file->hunk_count; h++)
        buf_addf(&ranges, "%u+%u ", file->hunks[h].new_start, file->hunks[h].new_count);
    assert_string_equal(buf_str(&ranges), expected);

    AUTO_STRLIST names = {0};
    functions_list_changed(&sample.file, &names);
    assert_int_equal(names.len, name != NULL);
    assert_true(name == NULL || strlist_has(&names, name));
}

#define FOUR(line) line line line line

TEST(a_changed_function_is_shown_whole_and_its_neighbours_are_not)
{
    const char *c = " int before;\n \n static int sum(int a,\n                int b)\n {\n" FOUR(
        "     a++;\n") " #ifdef X\n     if (a) {\n-        b--;\n+        b++;\n     "
                       "}\n" FOUR("     a++;\n") " }\n \n int after;\n";
    assert_shown(c, 120, "3+16 ", "sum");
    assert_shown(c, 5, "3+1 9+7 ", "sum");

    const char *python = " class Cart:\n     def a(self):\n" FOUR(
        "         pass\n") "     def "
                           "total(\n         "
                           "self,\n     "
                           "):\n" FOUR("     "
                                       "    "
                                       "x()"
                                       "\n") "-        guard()\n" FOUR("         "
                                                                       "y()\n") "    "
                                                                                " def"
                                                                                " b("
                                                                                "self"
                                                                                "):"
                                                                                "\n  "
                                                                                "    "
                                                                                "   "
                                                                                "pass"
                                                                                "\n";
    assert_shown(python, 120, "1+19 ", "total");
    assert_shown(python, 15, "1+1 7+11 ", "total");
}

TEST(a_deleted_function_is_searched_for_and_a_new_one_is_not)
{
    assert_shown(" x = 1\n-def gone():\n-    pass\n", 120, "1+1 ", "gone");
    assert_shown(" x = 1\n+def fresh():\n+    pass\n", 120, "1+3 ", NULL);
}

TEST(definitions_are_told_from_calls)
{
    static const char *const lines[][2] = {
        {"static char *name(void)", "name"},
        {"    async def name(self, a=1):", "name"},
        {"  def self.name", "name"},
        {"func (s *Server) name(a int) error {", "name"},
        {"pub fn name<T: Copy>(a: T) -> T {", "name"},
        {"export const name = async (a) => {", "name"},
        {"  name(a, b) {", "name"},
        {"    public List<String> name(int a) {", "name"},
        {"name() {", "name"},
        {"    if (name(a)) {", ""},
        {"    return name(a)", ""},
        {"    name(a,", ""},
        {"    int a = name(b)", ""},
        {"describe('x', () => {", ""},
        {"export default function (a) {", ""},
        {"int name(void);", ""},
        {"// see name(a)", ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
        AUTO_FREE char *name = span_dup(functions_name_in(span_of(lines[i][0])));
        assert_string_equal(name, lines[i][1]);
    }
    assert_true(functions_is_named(span_of("x=$(price)"), "price"));
    assert_false(functions_is_named(span_of("prices = net_price"), "price"));
}

TEST(widening_never_hides_a_changed_line)
{
    static const char *const bodies[] = {"",     "{",      "}",     ")",   "#",  "f(a) {",
                                         "def ", "func (", "x = (", "end", "<>("};
    static struct sample sample;
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        AUTO_BUF text = BUF_INIT(MIB);
        size_t changed = 0;
        for (uint32_t left = 1 + unit_random(&seed, MOST_LINES); left > 0; left--) {
            char mark = "+-                  "[unit_random(&seed, 20)];
            int indent = (int)unit_random(&seed, 6);
            changed += mark != ' ';
            buf_addf(&text, "%c%*s%s\n", mark, indent, "",
                     bodies[unit_random(&seed, ARRAY_LEN(bodies))]);
        }
        read_sample(&sample, buf_span(&text));
        AUTO(widened) widened = widened_new(&sample.diff, &sample.diff, unit_random(&seed, 121));
        const struct diff_file *file = &widened->diff.files[0];
        for (size_t h = 0; h < file->hunk_count; h++) {
            for (size_t i = 0; i < file->hunks[h].line_count; i++)
                changed -= file->hunks[h].lines[i].mark != ' ';
        }
        assert_int_equal(changed, 0);
        AUTO_STRLIST names = {0};
        functions_list_changed(&sample.file, &names);
    }
}

TEST(an_excerpt_is_around_its_line)
{
    static struct sample sample;
    read_sample(&sample, span_of("+a\n+b\n+c\n+d\n+e\n+f\n"));
    AUTO_BUF out = BUF_INIT(KIB);
    change_add_excerpt(&out, &sample.file, (struct places){(uint32_t[]){4, 3}, 2}, 1);
    assert_true(span_ends(buf_span(&out), "left out here)\n    2 +b\n    3 +c\n    4 +d\n    5 +e\n"
                                          "(more of the diff is left out here)\n"));
}

TEST(guidance_loses_only_its_sections_on_setting_up)
{
    AUTO_BUF out = BUF_INIT(KIB);
    sections_add_for_review(
        &out,
        span_of("# Getting started\nIntro.\n"
                "## Dev setup\n```\n# Rules\nmake\n```\n### macOS\nbrew\n### Code style\nTabs.\n"
                "## The installer\nKeep.\n## Installing\nGo.\n## API\nStable."),
        true);
    assert_string_equal(buf_str(&out), "# Getting started\nIntro.\n### Code style\nTabs.\n## The "
                                       "installer\nKeep.\n## API\nStable.\n");
}

TEST(guidance_can_go_without_its_code)
{
    AUTO_BUF out = BUF_INIT(KIB);
    sections_add_for_review(&out, span_of("Use tabs:\n  ```c\n\tx;\n  ```\nAnd test."), false);
    assert_string_equal(buf_str(&out), "Use tabs:\nAnd test.\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_changed_function_is_shown_whole_and_its_neighbours_are_not),
        cmocka_unit_test(a_deleted_function_is_searched_for_and_a_new_one_is_not),
        cmocka_unit_test(definitions_are_told_from_calls),
        cmocka_unit_test(widening_never_hides_a_changed_line),
        cmocka_unit_test(an_excerpt_is_around_its_line),
        cmocka_unit_test(guidance_loses_only_its_sections_on_setting_up),
        cmocka_unit_test(guidance_can_go_without_its_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
