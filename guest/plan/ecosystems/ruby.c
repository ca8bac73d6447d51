/* Ruby, with Bundler. */
#include "guest/plan/ecosystems/ecosystem.h"

static bool detect_ruby(const struct tree *tree, struct project *project)
{
    const char *folder = project->folder;
    /* Many a Gemfile is only for a site's generator, or a linter. */
    if (tree_has_any(tree, folder, "*_spec.rb"))
        project_add_check(project, "test", "bundle exec rspec");
    else if (tree_has(tree, folder, "bin/rails"))
        project_add_check(project, "test", "bin/rails test");
    else if (tree_has(tree, folder, "Rakefile") &&
             (tree_has_any(tree, folder, "*_test.rb") || tree_has_any(tree, folder, "test_*.rb")))
        project_add_check(project, "test", "bundle exec rake test");
    else
        return false;
    strlist_add(&project->programs, "bundle");
    project->setup = xstrdup("bundle install");
    return true;
}

static const struct command_rule rules[] = {
    {"bundle?( install*)", ROLE_INSTALL, NULL},
    {"@(rspec|?(bin/)@(rake|rails) @(test|spec)*|rake)?( *)", ROLE_TEST, NULL},
    {"@(rubocop|standardrb)?( *)", ROLE_LINT, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"ruby", .programs = "ruby bundle gem", .files = ".ruby-version", .action = "ruby/setup-ruby",
     .input = "ruby-version", .package = "ruby", .series = 2, .env = "MAKEFLAGS=CC=gcc",
     .project_env = "BUNDLE_PATH=/work/gems"},
    {0},
};

const struct project_kind ruby_ecosystem = {
    "Ruby", {"Gemfile"}, detect_ruby, .toolchains = toolchains, .rules = rules,
};
