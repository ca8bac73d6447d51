/* The plans for Bun, Ruby, PHP, .NET and Gradle. */
#include "tests/unit/guest/plan/planned.h"

#define CI ".github/workflows/ci.yml"
#define JOB(steps) "on: pull_request\njobs:\n  test:\n    steps:\n" steps
#define RUN(command) "      - run: " command "\n"
#define USES(action, with) "      - uses: " action "@v1\n        with: {" with "}\n"
#define REPORT " --no-coverage --log-junit /work/reports/phpunit.xml\n"
#define PROJECT(frameworks) "<TargetFrameworks>" frameworks "</TargetFrameworks>"
#define WRAPPER(version)                                                           \
    "gradlew", "", "gradle/wrapper/gradle-wrapper.jar", "", "src/test/A.java", "", \
        "gradle/wrapper/gradle-wrapper.properties",                                \
        "distributionUrl=https\\://a.invalid/gradle-" version "-bin.zip"

#define assert_online_plan(files, expected) assert_plan_for(ONLINE, files, expected)

static void assert_lacks(const char *const *files, const char *part)
{
    AUTO_FREE char *plan = plan_text(ONLINE, files, true);
    assert_null(strstr(plan, part));
}

TEST(bun_runs_its_own_tests_where_no_script_does)
{
    assert_plan(FILES("package.json", "{\"scripts\": {\"test\": \"vitest\"}}", "bun.lock", ""),
                "setup: bun install --frozen-lockfile\ntest: bun run test\n");
    assert_plan(FILES("package.json", "{}", "bun.lockb", "", "a_spec.tsx", ""),
                "setup: bun install --frozen-lockfile\ntest: bun test\n");
    assert_plan(FILES("package.json", "{}", "bun.lock", "", "a.test.md", ""),
                "setup: bun install --frozen-lockfile\n");
    assert_plan_has(FILES("package.json", "{\"packageManager\": \"bun@1.2.3\"}"),
                    "bun@1.2.3 --allow-scripts=bun\n");
}

TEST(ruby_is_tested_by_the_runner_of_its_own_folder)
{
    assert_online_plan(FILES("Gemfile", "gem 'rspec'", "spec/a_spec.rb", ""),
                       "setup: bundle install\ntest: bundle exec rspec\n");
    assert_online_plan(FILES("Gemfile", "gem 'rspec'", "Rakefile", "Rake::ExtensionTask.new",
                             "test/a_test.rb", "", "other/spec/a_spec.rb", ""),
                       "setup: bundle install\nbuild: bundle exec rake compile\n"
                       "test: bundle exec rake test\n");
    assert_online_plan(FILES("Gemfile", "gem 'minitest'", "Rakefile", "", "spec/a_spec.rb", ""),
                       "setup: bundle install\ntest: bundle exec rake\n");
    assert_online_plan_has(FILES("Gemfile", "", "test/test_a.rb", ""),
                           "test: bundle exec ruby -Ilib");
    assert_online_plan_has(FILES("Gemfile", "gem \"pg\"", "bin/rails", "", "test/a_test.rb", ""),
                           "libpq");
    assert_online_plan(FILES("Gemfile", "gem 'jekyll'"), "");
}

TEST(rubys_version_comes_from_the_gemfile_or_the_age_of_its_lock)
{
#define LOCKED \
    "Gemfile", "", "test/a_test.rb", "", "Gemfile.lock", "GEM\n\nBUNDLED WITH\n   2.4.10\n"
    const char *const *named = FILES("Gemfile", "ruby '3.3.1'\n", "test/a_test.rb", "");
    assert_online_plan_has(named, "fetch ruby 3.3.1 in Gemfile\n");
    assert_online_plan_has(named, "setup: bundle install || { [ $? = 18 ] && sed");
    assert_online_plan_has(named, "x86_64-conda-linux-gnu-");
    assert_online_plan_has(FILES(LOCKED), "fetch ruby 3.2 in Gemfile.lock\n");
    assert_online_plan_has(FILES(LOCKED, "a.gemspec", "s.required_ruby_version = \">= 3.4\"\n"),
                           "fetch ruby >= 3.4 in a.gemspec\n");
}

TEST(the_action_that_sets_ruby_up_installs_its_gems)
{
    assert_online_plan(
        FILES("gem/Gemfile", "", "gem/test/a_test.rb", "", CI,
              JOB(USES("ruby/setup-ruby", "bundler-cache: true, working-directory: gem")
                      RUN("cd gem && bin/rails db:test:prepare test test:system"))),
        "setup: cd ./gem/ && bundle install\ngem/test: cd ./gem/ && bin/rails db:test:prepare "
        "test\n");
}

TEST(php_gets_composer_and_a_report_of_its_tests)
{
    const char *const *plain = FILES("composer.json", "{}", "phpunit.xml.dist", "");
    assert_online_plan(plain,
                       "setup: composer install --no-progress\ntest: vendor/bin/phpunit" REPORT);
    assert_online_plan_has(plain, "/composer.phar");
    assert_online_plan_has(plain, "\"oldest\":\"8.5\"");
    assert_online_plan_has(plain, "env COMPOSER_NO_AUDIT=1\n");
    assert_plan_has(plain, "test: (cannot) ");
    assert_online_plan_has(FILES("composer.json", "{\"require-dev\": {\"pestphp/pest\": \"*\"},"
                                                  "\"config\": {\"bin-dir\": \"bin\"}}"),
                           "test: bin/pest" REPORT);
    assert_online_plan_has(
        FILES("composer.json", "{\"config\": {\"bin-dir\": \"$(x)\"}}", "phpunit.xml", ""),
        "test: vendor/bin/phpunit");
    assert_online_plan_has(FILES("composer.json",
                                 "{\"require-dev\": {\"symfony/phpunit-bridge\": \"*\"}}",
                                 "phpunit.xml", ""),
                           "&& vendor/bin/simple-phpunit install\n");
    assert_online_plan_has(
        FILES("composer.json", "{}", "phpunit.xml", "", "artisan", "", ".env.example", ""),
        "build: cp .env.example .env && php artisan key:generate");
}

TEST(a_workflows_phpunit_asks_for_no_coverage)
{
    assert_online_plan(
        FILES("composer.json", "{}", "phpunit.xml", "", CI,
              JOB(RUN("composer update")
                      RUN("php -d zend.assertions=1 vendor/bin/phpunit --coverage-text -v "
                          "--coverage-clover c.xml --log-junit=j.xml"))),
        "setup: composer update\ntest: php -d zend.assertions=1 vendor/bin/phpunit -v" REPORT);
}

TEST(dotnet_tests_the_main_solution_or_else_each_test_project)
{
    assert_online_plan(
        FILES("my app.Samples.sln", "", "my app.sln", "", "t/A.csproj", "Include=\"xunit\""),
        "setup: dotnet restore './my app.sln'\n"
        "build: dotnet build --no-restore './my app.sln' && dotnet build-server shutdown\n"
        "test: dotnet test --no-build './my app.sln'\n");
    assert_online_plan_has(FILES("A.csproj", "", "t/A.Tests.csproj", ""),
                           "t/test: cd ./t/ && dotnet test --no-build ./A.Tests.csproj\n");
    assert_lacks(FILES("A.sln", "", "Contest.Web.csproj", ""), "dotnet test");
    assert_online_plan_has(FILES("A.slnx", "", "ATests.csproj", PROJECT("net9.0-windows"),
                                 "global.json",
                                 "{\"test\": {\"runner\": \"Microsoft.Testing.Platform\"}}"),
                           "--no-build --solution ./A.slnx -p:EnableWindowsTargeting=true\n");
}

TEST(dotnets_sdk_comes_from_global_json_or_the_newest_framework)
{
#define SDK(rest)                                                             \
    "A.csproj", PROJECT("net48;netstandard2.0;net9.0;net6.0"), "global.json", \
        "{\"sdk\": {" rest "}}"
    assert_online_plan_has(FILES(SDK("\"version\": \"9.0.204\"")),
                           "fetch dotnet >=9.0.204 <9.0.300 in");
    assert_online_plan_has(FILES(SDK("\"version\": \"9.0.204\"")), "/sdk/9.0.204\ndotnet restore");
    assert_online_plan_has(
        FILES(SDK("\"version\": \"9.0.100\", \"rollForward\": \"latestFeature\"")),
        "fetch dotnet ~9.0.100 in");
    assert_online_plan_has(FILES(SDK("\"version\": \"6.0.100\", \"rollForward\": \"latestMajor\"")),
                           "fetch dotnet 9 in A.csproj");
    assert_online_plan_has(FILES("A.csproj", PROJECT("net6.0")), "fetch dotnet 8 in");
    assert_lacks(FILES(SDK("\"version\": \"9.0.1; reboot\"")), "reboot");
}

TEST(gradle_is_the_wrappers_on_a_java_that_it_knows)
{
    assert_online_plan_has(
        FILES("build.gradle", "", WRAPPER("8.14")),
        " test fetchAll\ntest: bash gradlew --no-daemon --offline --continue test\n");
    assert_online_plan_has(FILES("build.gradle", "", WRAPPER("8.14")), "keep java ");
    assert_lacks(FILES("build.gradle", "", WRAPPER("8.14")), "fetch gradle");
    assert_online_plan_has(FILES("build.gradle", "", WRAPPER("7.6.1")), "fetch java 17 in gradle/");
    assert_online_plan_has(FILES("build.gradle", "", "src/test/A.java", ""),
                           "test: gradle --no-daemon");
    assert_lacks(FILES("build.gradle", ""), "--continue test");
    assert_online_plan_has(FILES("build.gradle", "compileSdk 35"), "modules for Android");
}

TEST(the_jdks_that_a_gradle_build_names_are_fetched_beside_it)
{
    const char *const *files =
        FILES("build.gradle.kts", "libs.versions.jdk.map(JavaLanguageVersion::of)",
              "gradle/libs.versions.toml", "[versions]\njdk = '25'", "a/build.gradle",
              "jvmToolchain(8)", "b/build.gradle", "JavaLanguageVersion.of(8)", WRAPPER("9.2"));
    assert_online_plan_has(files, "keep java ");
    assert_online_plan_has(files, "fetch gradle-jdk 8 in a/build.gradle\n"
                                  "fetch gradle-jdk-2 25 in gradle/libs.versions.toml\n");
    assert_lacks(files, "env PATH=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bun_runs_its_own_tests_where_no_script_does),
        cmocka_unit_test(ruby_is_tested_by_the_runner_of_its_own_folder),
        cmocka_unit_test(rubys_version_comes_from_the_gemfile_or_the_age_of_its_lock),
        cmocka_unit_test(the_action_that_sets_ruby_up_installs_its_gems),
        cmocka_unit_test(php_gets_composer_and_a_report_of_its_tests),
        cmocka_unit_test(a_workflows_phpunit_asks_for_no_coverage),
        cmocka_unit_test(dotnet_tests_the_main_solution_or_else_each_test_project),
        cmocka_unit_test(dotnets_sdk_comes_from_global_json_or_the_newest_framework),
        cmocka_unit_test(gradle_is_the_wrappers_on_a_java_that_it_knows),
        cmocka_unit_test(the_jdks_that_a_gradle_build_names_are_fetched_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
