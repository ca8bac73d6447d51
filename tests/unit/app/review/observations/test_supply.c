#include <string.h>

#include "app/review/context/quote.h"
#include "app/review/observations/observation.h"
#include "app/review/observations/supply.h"
#include "tests/unit/unit.h"

#define NPM_ENTRY(name, url)                                   \
    "  \"node_modules/" name "\": {\n    \"resolved\": \"" url \
    "\",\n    \"funding\": {\"url\": \"https://" name ".invalid\"}\n  },\n"
#define PAD NPM_ENTRY("pad", "https://npm.invalid/pad/-/pad-1.0.0.tgz")

static bool read_side(void *context, enum side side, const char *path, struct buf *out)
{
    (void)path;
    const char *const *texts = context;
    buf_add_str(out, texts[side]);
    return true;
}

/* `expected` is each finding's line and title. With no `before`, the file is new. */
static void assert_findings(const char *path, const char *before, const char *after,
                            const char *expected)
{
    AUTO_FREE char *name = xstrdup(path);
    struct diff_file file = {.path = name, .status = before == NULL ? DIFF_ADDED : DIFF_MODIFIED};
    const char *texts[] = {[SIDE_HEAD] = after, [SIDE_BASE] = before};
    AUTO(report) findings = report_new();
    assert_true(supply_review(&(struct diff){.files = &file, .file_count = 1},
                              &(struct supply_files){read_side, texts}, findings));
    AUTO_BUF text = BUF_INIT(MIB);
    for (size_t i = 0; i < findings->finding_count; i++)
        buf_addf(&text, "%d %s\n", (int)findings->findings[i].line, findings->findings[i].title);
    assert_string_equal(buf_str(&text), expected);
}

TEST(new_and_changed_install_hooks)
{
    assert_findings(
        "web/package.json", "{\"scripts\": {\"install\": \"a\", \"prepare\": \"b\"}}",
        "{\"scripts\": {\"install\": \"c\", \"prepare\": \"b\", \"test\": \"d\", \"postinstall\": "
        "\"e\"}}",
        "0 The install hook `install` is changed\n0 The install hook `postinstall` is new\n");
    assert_findings("package.json", "{}",
                    "{\"scripts\": {}, \"scripts\": {\"\\u0069nstall\": \"x\"}}",
                    "0 The install hook `install` is new\n");
    assert_findings("build.rs", NULL, "", "1 `build.rs` adds code that runs at install time\n");
    assert_findings("build.rs", "", "fn main() {}", "");
}

TEST(an_upgrade_or_a_new_package_from_the_same_registry_is_quiet)
{
    assert_findings("package-lock.json", PAD,
                    NPM_ENTRY("pad", "https://npm.invalid/pad/-/pad-2.0.0.tgz")
                        NPM_ENTRY("new", "https://npm.invalid/new/-/new-1.0.0.tgz"),
                    "");
    assert_findings("package-lock.json", NULL, PAD, "");
    assert_findings("requirements.txt", "six\n",
                    "# https://docs.invalid\nsix  # see https://docs.invalid\n", "");
    assert_findings("Cargo.lock",
                    "name = \"a\"\nsource = \"git+https://git.invalid/me/a?rev=1#1\"\n",
                    "name = \"a\"\nsource = \"git+https://git.invalid/me/a?rev=2#2\"\n", "");
}

TEST(entries_that_point_elsewhere)
{
    assert_findings("package-lock.json", PAD,
                    NPM_ENTRY("pad", "https://npm.invalid:secret@other.invalid/pad.tgz"),
                    "2 `pad` now comes from `https://other.invalid`\n");
    assert_findings("package-lock.json", PAD,
                    NPM_ENTRY("pad", "https://npm.invalid/bad/-/bad-1.0.0.tgz"),
                    "2 `pad` now comes from `https://npm.invalid/bad`\n");
    assert_findings("yarn.lock",
                    "\"@s/a@^1\":\r\n  resolved \"https://npm.invalid/@s/a/-/a-1.tgz#1\"\r\n",
                    "\"@s/a@^1\":\r\n  resolved \"http://npm.invalid/@s/a/-/a-1.tgz#1\"\r\n",
                    "2 `@s/a` now comes from `http://npm.invalid/@s/a`\n");
    assert_findings("Cargo.lock", "name = \"a\"\nsource = \"git+https://git.invalid/me/a#1\"\n",
                    "name = \"a\"\nsource = \"git+https://git.invalid/you/a#1\"\n",
                    "2 `a` now comes from `git+https://git.invalid/you/a`\n");
    assert_findings(".npmrc", NULL, "registry=https://other.invalid/\n",
                    "1 A dependency now comes from `https://other.invalid`\n");
}

TEST(untrusted_text_cannot_leave_its_code_span)
{
    AUTO_FREE char *code = quote_code(span_of("a` @everyone\n\n# <b>"));
    assert_string_equal(code, "`a' @everyone  # <b>`");
    AUTO_FREE char *empty = quote_code(span_of("\x1b[0m"));
    assert_string_equal(empty, "` `");
}

TEST(a_first_dependency_is_quiet_only_from_a_registry)
{
    assert_findings("package-lock.json", "{}", PAD, "");
    assert_findings("Cargo.lock", "name = \"me\"\n",
                    "name = \"a\"\nsource = \"registry+https://git.invalid/crates/index\"\n", "");
    assert_findings("package-lock.json", "{}", NPM_ENTRY("pad", "https://other.invalid/pad.tgz"),
                    "2 `pad` now comes from `https://other.invalid`\n");
    assert_findings("package-lock.json", "  \"node_modules/pad\": {\n  },\n", PAD,
                    "2 `pad` now comes from `https://npm.invalid/pad`\n");
}

TEST(old_npm_locks_and_go_replacements)
{
    assert_findings("package-lock.json",
                    "  \"a\": {\n   \"resolved\": \"https://npm.invalid/a/-/a-1.tgz\"\n",
                    "  \"a\": {\n   \"resolved\": \"https://npm.invalid/b/-/b-1.tgz\"\n",
                    "2 `a` now comes from `https://npm.invalid/b`\n");
    assert_findings("go.mod", "replace x/a => y/a v1.0.0\n",
                    "replace (\r\n\tx/a => y/a v1.1.0\r\n\tx/b => ../b\r\n\tx/c => x/c v2.0.0\r\n"
                    "\tx/d v1.0.0 => z/d v1.0.0 // ours\r\n)\r\n",
                    "5 `x/d` now comes from `z/d`\n");
}

TEST(an_edit_to_the_file_that_a_hook_runs)
{
    /* Every package.json reads as this text. */
    const char *package = "{\"scripts\": {\"postinstall\": \"node ./bin/get.js --all\","
                          "\"prepare\": \"node build.js\"}}";
    assert_findings("web/bin/get.js", package, package,
                    "0 `web/bin/get.js` is changed, and the install hook `postinstall` runs it\n");
    assert_findings("build.js", package, package, "");
}

static void assert_hook_runs_file(const char *command, bool runs)
{
    AUTO_FREE char *package = xasprintf("{\"scripts\": {\"install\": \"%s\"}}", command);
    assert_findings("get.js", package, package,
                    runs ? "0 `get.js` is changed, and the install hook `install` runs it\n" : "");
}

TEST(the_ways_in_which_a_hook_names_a_file)
{
    assert_hook_runs_file("node get.js; echo done", true);
    assert_hook_runs_file("(node 'get.js')&&true", true);
    assert_hook_runs_file("node get", true);
    assert_hook_runs_file("node -e \\\"try{require('./get')}catch(e){}\\\"", true);
    assert_hook_runs_file("node get.js || node get.js --again", true);
    assert_hook_runs_file("npm run get", false);
}

TEST(more_packages_than_are_read_leave_the_search_incomplete)
{
    AUTO_STRLIST paths = {0};
    struct diff_file files[50];
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        strlist_addf(&paths, "%zu/index.js", i);
        files[i] = (struct diff_file){.path = paths.items[i], .status = DIFF_MODIFIED};
    }
    const char *texts[] = {"{}", "{}"};
    const struct supply_files sides = {read_side, texts};
    AUTO(report) findings = report_new();
    assert_true(supply_review(&(struct diff){.files = files, .file_count = 30}, &sides, findings));
    assert_false(supply_review(&(struct diff){.files = files, .file_count = 50}, &sides, findings));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_and_changed_install_hooks),
        cmocka_unit_test(an_upgrade_or_a_new_package_from_the_same_registry_is_quiet),
        cmocka_unit_test(entries_that_point_elsewhere),
        cmocka_unit_test(untrusted_text_cannot_leave_its_code_span),
        cmocka_unit_test(a_first_dependency_is_quiet_only_from_a_registry),
        cmocka_unit_test(old_npm_locks_and_go_replacements),
        cmocka_unit_test(an_edit_to_the_file_that_a_hook_runs),
        cmocka_unit_test(the_ways_in_which_a_hook_names_a_file),
        cmocka_unit_test(more_packages_than_are_read_leave_the_search_incomplete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
