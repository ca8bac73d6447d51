/* Ruby, with Bundler. */
#include <string.h>

#include "base/embed.h"
#include "guest/plan/ecosystems/ecosystem.h"
#include "guest/plan/files/version.h"

EMBED(ruby_script, "guest/tools/toolchains/ruby.sh")

#define INSTALL "bundle install"
#define RAKE "?(?(./)bin/)@(rake|rails)"
#define EACH_TEST_FILE                  \
    "bundle exec ruby -Ilib -Itest -e " \
    "'Dir[\"test/**/{*_test,test_*}.rb\"].sort.each { |file| require \"./#{file}\" }'"

/* What follows the `ruby` with which a Gemfile names its version, or nothing. */
static struct span ruby_directive(const char *gemfile)
{
    struct span rest = span_of(gemfile);
    for (struct span line; span_take_line(&rest, &line);) {
        if (span_skip(&line, "ruby ") || span_skip(&line, "ruby("))
            return line;
    }
    return span_of(NULL);
}

/* Not every release of Ruby is served, and Bundler exits with 18 for any but the Gemfile's. */
static char *install_command(const char *gemfile, const char *command)
{
    if (ruby_directive(gemfile).len == 0)
        return xstrdup(command);
    return xasprintf("%s || { [ $? = 18 ] && sed -i '/^ruby[ (]/d' Gemfile && %s; }", command,
                     command);
}

static struct span first_quoted(struct span line)
{
    const char *quote = span_before(line, "'").len < span_before(line, "\"").len ? "'" : "\"";
    struct span quoted = span_tail(line, line.len - span_before(line, quote).len);
    span_skip(&quoted, quote);
    return span_before(quoted, quote);
}

/* A lock file's gems may not build on a newer Ruby than the one that its Bundler came with. */
static const char *ruby_of_lock(const char *lock)
{
    static const char *const series[][2] = {{"<2.2", "2.7"}, {"2.2", "3.0"}, {"2.3", "3.1"},
                                            {"2.4", "3.2"},  {"2.5", "3.3"}, {"2", "3.4"}};
    struct span bundler = version_find(span_of(strstr(lock, "\nBUNDLED WITH")));
    for (size_t i = 0; bundler.len > 0 && i < ARRAY_LEN(series); i++) {
        if (!version_is_outside(bundler, span_of(series[i][0])))
            return series[i][1];
    }
    return NULL;
}

static void pin_ruby(struct project *project, const char *gemfile, const char *lock,
                     const char *gemspec, const char *gemspec_name)
{
    struct span named = first_quoted(ruby_directive(gemfile));
    struct span required =
        first_quoted(span_before(span_of(strstr(gemspec, "required_ruby_version")), "\n"));
    struct span locked = span_of(ruby_of_lock(lock));
    if (version_find(named).len > 0 && !version_is_floor(named))
        project_pin(project, "ruby", named, "Gemfile");
    if (!version_is_outside(locked, required) && !version_is_outside(locked, named))
        project_pin(project, "ruby", locked, "Gemfile.lock");
    if (gemspec_name != NULL)
        project_pin(project, "ruby", required, gemspec_name);
}

static bool has_tests_in(const struct tree *tree, const char *folder, const char *name)
{
    AUTO_FREE char *below = xasprintf("%s%s", folder, name);
    return tree_has_any(tree, below, "*_spec.rb") || tree_has_any(tree, below, "*_test.rb") ||
           tree_has_any(tree, below, "test_*.rb") || tree_has_any(tree, below, "spec_*.rb");
}

/* NULL for the many Gemfiles that are only for a site's generator, or a linter. */
static const char *test_command(const struct tree *tree, const char *folder, bool has_rspec)
{
    bool has_rakefile = tree_has(tree, folder, "Rakefile");
    bool has_specs = has_tests_in(tree, folder, "spec/");
    if (has_specs && has_rspec)
        return "bundle exec rspec";
    if (!has_tests_in(tree, folder, "test/"))
        return has_specs && has_rakefile ? "bundle exec rake" : NULL;
    if (tree_has(tree, folder, "bin/rails"))
        return "bin/rails test";
    return has_rakefile ? "bundle exec rake test" : EACH_TEST_FILE;
}

/* Such tests drive another language's program, and need what its workflow builds first. */
static bool is_only_a_harness(const struct tree *tree, const char *folder)
{
    static const char *const own[] = {"Rakefile", "config.ru", NULL};
    static const char *const others[] = {"go.mod", "Cargo.toml", NULL};
    AUTO_FREE char *lib = xasprintf("%slib/", folder);
    return tree_first(tree, folder, others) != NULL && tree_first(tree, folder, own) == NULL &&
           !tree_has_any(tree, lib, "*.rb");
}

static void add_libraries(struct project *project, const char *gems)
{
    static const char *const libraries[][2] = {{"pg", "libpq"}, {"mysql2", "mariadb-connector-c"}};
    for (size_t i = 0; i < ARRAY_LEN(libraries); i++) {
        AUTO_FREE char *single = xasprintf("\ngem '%s'", libraries[i][0]);
        AUTO_FREE char *locked = xasprintf("\n    %s (", libraries[i][0]);
        AUTO_FREE char *doubled = xasprintf("\ngem \"%s\"", libraries[i][0]);
        if (strstr(gems, single) != NULL || strstr(gems, doubled) != NULL ||
            strstr(gems, locked) != NULL)
            strlist_add(&project->packages, libraries[i][1]);
    }
}

static bool detect_ruby(const struct tree *tree, struct project *project)
{
    const char *folder = project->folder;
    const char *gemspec_name = tree_find(tree, folder, "*.gemspec");
    AUTO_FREE char *gemfile = tree_text(tree, folder, "Gemfile");
    AUTO_FREE char *lock = tree_text(tree, folder, "Gemfile.lock");
    AUTO_FREE char *gemspec = tree_text(tree, folder, gemspec_name == NULL ? "" : gemspec_name);
    AUTO_FREE char *gems = xasprintf("\n%s\n%s\n%s", gemfile, lock, gemspec);
    bool has_rspec = tree_has(tree, folder, ".rspec") || strstr(gems, "rspec") != NULL;
    const char *test = test_command(tree, folder, has_rspec);
    if (test == NULL)
        return false;
    if (is_only_a_harness(tree, folder)) {
        strlist_addf(&project->notes,
                     "The Ruby tests of `%s` are not run: there is no Ruby source, so they seem to "
                     "need a program that is built first.",
                     project->source);
        return true;
    }
    project_add_check(project, "test", test);
    strlist_add(&project->programs, "bundle");
    project->setup = install_command(gemfile, INSTALL);
    AUTO_FREE char *rakefile = tree_text(tree, folder, "Rakefile");
    if (strstr(rakefile, "ExtensionTask") != NULL)
        project->build = xstrdup("bundle exec rake compile");
    add_libraries(project, gems);
    pin_ruby(project, gemfile, lock, gemspec, gemspec_name);
    return true;
}

static void adapt_ruby(const struct tree *tree, struct ci_task *task)
{
    AUTO_FREE char *gemfile = tree_text(tree, task->folder, "Gemfile");
    /* What the Gemfile installs is there for every job. */
    task->portable = task->role == ROLE_LINT && (span_starts(span_of(task->text), "bundle exec ") ||
                                                 span_starts(span_of(task->text), "bin/"));
    if (task->whole)
        return;
    if (task->role == ROLE_INSTALL)
        ci_task_rewrite(task, install_command(gemfile, task->text));
    else if (task->role == ROLE_TEST && strstr(task->plain, " test:system") != NULL)
        ci_task_rewrite(task, shell_remove_option(task->text, "test:system", false));
}

static const struct command_rule rules[] = {
    {"@(ruby|gem|bundle) @(-v|env|list|outdated|audit|update --system)?( *)", ROLE_NOISE, NULL},
    {"bundle?( @(install|update|-)*)", ROLE_INSTALL, NULL},
    {RAKE " ?(db:+([a-z:]) )test:system", ROLE_SKIP, NEEDS_BROWSER},
    {"@(?(?(./)bin/)@(rubocop|standardrb)|" RAKE " @(rubocop|standard))?( *)", ROLE_LINT, NULL},
    {"@(?(?(./)bin/)rspec?( *)|" RAKE " ?(* )@(test|spec|default)*|?(bin/)rake)", ROLE_TEST, NULL},
    {RAKE " compile", ROLE_BUILD, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"ruby", .programs = "ruby bundle gem", .files = ".ruby-version", .action = "ruby/setup-ruby",
     .input = "ruby-version", .installs_if = "bundler-cache", .installs = INSTALL,
     .package = "ruby", .series = 2, .script = ruby_script,
     /* A run that stopped at an old failure would hide a new one. */
     .project_env = "BUNDLE_PATH=/work/gems SPEC_OPTS=--no-fail-fast"},
    {0},
};

const struct project_kind ruby_ecosystem = {
    "Ruby", {"Gemfile"}, detect_ruby, toolchains, rules, .adapt = adapt_ruby,
};
