/* PHP, with Composer. */
#include "guest/plan/ecosystems/ecosystem.h"

static bool detect_php(const struct tree *tree, struct project *project)
{
    AUTO_JSON manifest = tree_json(tree, project->folder, "composer.json");
    const json_t *for_tests = json_at(manifest, "require-dev");
    if (json_object_get(for_tests, "pestphp/pest") != NULL)
        project_add_check(project, "test", "vendor/bin/pest --log-junit junit.xml");
    else if (tree_find(tree, project->folder, "phpunit*.xml*") != NULL)
        project_add_check(project, "test", "vendor/bin/phpunit --log-junit junit.xml");
    else if (json_at(manifest, "scripts.test") != NULL)
        project_add_check(project, "test", "composer run-script test");
    else
        return false;
    /* conda-forge has no Composer, so it must be in the image. */
    strlist_add_all(&project->programs, "php", "composer", NULL);
    project->setup = xstrdup("composer install --no-interaction --no-progress");
    project_pin(project, "php", json_span_at(manifest, "require.php"), "composer.json");
    return true;
}

static const struct command_rule rules[] = {
    {"composer @(install|update|require)?( *)", ROLE_INSTALL, NULL},
    {"@(?(php )?(./)vendor/bin/@(phpunit|pest)|composer ?(run |run-script )test)?( *)", ROLE_TEST,
     NULL},
    {"?(./)vendor/bin/@(phpstan|psalm|phpcs)?( *)", ROLE_LINT, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"php", .programs = "php", .files = ".php-version", .action = "shivammathur/setup-php",
     .input = "php-version", .package = "php", .series = 2},
    {0},
};

const struct project_kind php_ecosystem = {
    "PHP", {"composer.json"}, detect_php, .toolchains = toolchains, .rules = rules,
};
