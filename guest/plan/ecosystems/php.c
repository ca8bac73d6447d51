/* PHP, with Composer. */
#include <string.h>

#include "base/embed.h"
#include "base/text.h"
#include "guest/plan/ecosystems/ecosystem.h"
#include "sandbox/wire/results.h"

EMBED(php_script, "guest/tools/toolchains/php.sh")
EMBED(composer_script, "guest/tools/toolchains/composer.sh")

#define INSTALL "composer install --no-progress"
#define PHP "?(php *(-d?( )+([!\\ ]) ))"
#define RUNNER PHP "@(?(./)?(?(vendor/)bin/)@(phpunit|simple-phpunit|pest|paratest)|artisan test)"

/* Only a report names the tests that pass. This PHP has no driver for coverage, and
 * PHPUnit fails a run that asks for it. */
#define RUNNER_OPTIONS "--no-coverage --log-junit " RESULTS_REPORTS "/phpunit.xml"

static bool needs(const json_t *manifest, const char *package)
{
    return json_object_get(json_at(manifest, "require-dev"), package) != NULL ||
           json_object_get(json_at(manifest, "require"), package) != NULL;
}

/* The name of the runner's program, or NULL. */
static const char *runner_of(const struct tree *tree, const char *folder, const json_t *manifest)
{
    if (needs(manifest, "pestphp/pest"))
        return "pest";
    if (tree_find(tree, folder, "phpunit*.xml*") == NULL)
        return NULL;
    bool by_bridge =
        needs(manifest, "symfony/phpunit-bridge") && !needs(manifest, "phpunit/phpunit");
    return by_bridge ? "simple-phpunit" : "phpunit";
}

static char *runner_path(const json_t *manifest, const char *runner)
{
    struct span given = json_span_at(manifest, "config.bin-dir");
    if (!text_is_name(given, "/_-."))
        given = span_of("vendor/bin");
    return xasprintf("%.*s/%s", SPAN_ARG(given), runner);
}

static bool detect_php(const struct tree *tree, struct project *project)
{
    const char *folder = project->folder;
    AUTO_JSON manifest = tree_json(tree, folder, "composer.json");
    const char *runner = runner_of(tree, folder, manifest);
    AUTO_FREE char *path = runner_path(manifest, runner == NULL ? "phpunit" : runner);
    AUTO_FREE char *test = xasprintf("%s " RUNNER_OPTIONS, path);
    if (runner != NULL)
        project_add_check(project, "test", test);
    else if (json_at(manifest, "scripts.test") != NULL)
        project_add_check(project, "test", "composer run-script test");
    else
        return false;
    strlist_add_all(&project->programs, "php", "composer", NULL);
    /* Symfony's bridge downloads PHPUnit when it is first run. */
    project->setup = span_is(span_of(runner), "simple-phpunit")
                         ? xasprintf(INSTALL " && %s install", path)
                         : xstrdup(INSTALL);
    if (tree_has(tree, folder, "artisan") && tree_has(tree, folder, ".env.example") &&
        !tree_has(tree, folder, ".env"))
        project->build = xstrdup("cp .env.example .env && php artisan key:generate --force");
    project_pin(project, "php", json_span_at(manifest, "require.php"), "composer.json");
    return true;
}

/* Many projects keep theirs apart, and install it only in its own job. */
static bool installs_linter(const struct tree *tree, const struct ci_task *task)
{
    static const char *const packages[][2] = {{"bin/phpstan", "phpstan/phpstan"},
                                              {"bin/psalm", "vimeo/psalm"},
                                              {"bin/phpcs", "squizlabs/php_codesniffer"}};
    AUTO_JSON manifest = tree_json(tree, task->folder, "composer.json");
    for (size_t i = 0; i < ARRAY_LEN(packages); i++) {
        if (strstr(task->plain, packages[i][0]) != NULL)
            return needs(manifest, packages[i][1]);
    }
    return false;
}

static void adapt_php(const struct tree *tree, struct ci_task *task)
{
    task->portable = task->role == ROLE_LINT && installs_linter(tree, task);
    if (task->role != ROLE_TEST || task->whole || !shell_matches(RUNNER "?( *)", task->plain) ||
        strpbrk(task->text, "|>#") != NULL)
        return;
    AUTO_FREE char *unvalued =
        shell_remove_option(task->text, "--@(?(no-)coverage|coverage-text?(=*)|min=*)", false);
    AUTO_FREE char *bare = shell_remove_option(unvalued, "--@(coverage-*|log-junit*)", true);
    ci_task_rewrite(task, xasprintf("%s " RUNNER_OPTIONS, bare));
}

static const struct command_rule rules[] = {
    {"@(php @(-v|-m|-i|--ini)|composer @(-V|validate|show|audit|outdated|self-update|diagnose))?( "
     "*)",
     ROLE_NOISE, NULL},
    {"composer *--prefer-lowest*", ROLE_INSTALL, "it installs the oldest versions that fit"},
    {"composer @(install|update|require|remove|i|u)?( *)", ROLE_INSTALL, NULL},
    {"@(" RUNNER "|composer ?(run |run-script )@(test|tests|phpunit))?( *)", ROLE_TEST, NULL},
    {PHP "?(./)vendor/bin/@(phpstan|psalm|phpcs)?( *)", ROLE_LINT, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"php", .programs = "php", .files = ".php-version", .action = "shivammathur/setup-php",
     .input = "php-version", .package = "php", .series = 2, .script = php_script,
     /* Earlier builds lack mbstring, without which PHPUnit does not start. */
     .oldest = "8.5",
     /* Few releases are served, each with one set of extensions. */
     .env = "COMPOSER_IGNORE_PLATFORM_REQ=php+,ext-*"},
    {"composer", .programs = "composer", .needs = "php", .origin = FROM_SCRIPT,
     .script = composer_script,
     /* Its checks for advisories are POST requests, which the gateway refuses. */
     .project_env = "COMPOSER_NO_INTERACTION=1 COMPOSER_PROCESS_TIMEOUT=0 COMPOSER_NO_AUDIT=1 "
                    "COMPOSER_NO_SECURITY_BLOCKING=1"},
    {0},
};

const struct project_kind php_ecosystem = {
    "PHP", {"composer.json"}, detect_php, toolchains, rules, .adapt = adapt_php,
};
