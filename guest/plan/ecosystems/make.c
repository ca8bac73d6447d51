/* Plain Make. */
#include "guest/plan/ecosystems/make.h"

#include <string.h>

#include "base/text.h"
#include "guest/plan/ecosystems/ecosystem.h"
#include "guest/plan/files/makefile.h"

#define MAX_INCLUDES 20
#define MAX_RECIPE_BYTES (8 * KIB)

static const char *const names[] = {"GNUmakefile", "makefile", "Makefile", NULL};

/* With the files that it includes by a plain name, each in its place. */
static char *makefile_text(const struct tree *tree, const char *folder)
{
    AUTO_FREE char *text = tree_text(tree, folder, tree_first(tree, folder, names));
    AUTO_BUF all = BUF_INIT(MAX_INCLUDES * MIB);
    struct span rest = span_of(text);
    size_t read = 0;
    for (struct span line; span_take_line(&rest, &line);) {
        if (read < MAX_INCLUDES &&
            (span_skip(&line, "include ") || span_skip(&line, "-include "))) {
            read++;
            line = span_trim(line);
            span_skip(&line, "./");
            AUTO_FREE char *name = span_dup(line);
            AUTO_FREE char *included = tree_text(tree, folder, name);
            buf_add_str(&all, included);
        } else {
            buf_add(&all, line);
        }
        buf_add_byte(&all, '\n');
    }
    return buf_take(&all);
}

/* What `judge` first has to say about a command of the target's own recipe, or NULL. */
static const char *judge_recipe(struct span makefile, const char *target,
                                const char *(*judge)(const char *plain))
{
    struct span rest = span_head(makefile_recipe(makefile, target), MAX_RECIPE_BYTES);
    for (struct span command; shell_take_command(&rest, &command);) {
        while (span_skip(&command, "@") || span_skip(&command, "-"))
            continue;
        AUTO_FREE char *plain = shell_plain(command);
        if (judge(plain) != NULL)
            return judge(plain);
    }
    return NULL;
}

static void find_goals(const char *plain, struct strlist *goals)
{
    struct span rest = span_of(plain);
    span_skip(&rest, "make");
    for (struct span word; span_take_field(&rest, ' ', &word);) {
        if (text_is_name(word, "-_./") && !span_starts(word, "-"))
            strlist_add_span(goals, word);
    }
}

/* Why the command must not run, or NULL. A prerequisite that only repairs or publishes is no such
 * reason: `options` gets what makes Make pass over it. */
static const char *find_effect(struct span makefile, const char *plain, bool lint,
                               struct buf *options)
{
    AUTO_STRLIST targets = {0};
    find_goals(plain, &targets);
    size_t goals = targets.len;
    makefile_add_prerequisites(makefile, &targets);
    for (size_t i = 0; i < targets.len; i++) {
        const char *target = targets.items[i];
        const char *effect = judge_recipe(makefile, target, lint ? effect_of_linter : effect_of);
        if (effect == NULL)
            continue;
        if (i < goals || lint || strstr(target, "test") != NULL ||
            !text_is_name(span_of(target), "-_./"))
            return effect;
        buf_addf(options, "%s-o %s", options->len == 0 ? "" : " ", target);
    }
    return NULL;
}

void make_add_check(struct project *project, struct span makefile)
{
    AUTO_FREE char *command = makefile_test_command(makefile);
    if (command == NULL)
        return;
    AUTO_BUF options = BUF_INIT(4 * KIB);
    const char *effect = find_effect(makefile, command, false, &options);
    AUTO_FREE char *rest = shell_add_option(command, "make", buf_str(&options));
    if (effect != NULL)
        strlist_addf(&project->notes, "`%s` in `%s` is skipped: %s.", command, project->source,
                     effect);
    else
        project_add_check(project, "test", options.len > 0 ? rest : command);
}

static bool detect_make(const struct tree *tree, struct project *project)
{
    AUTO_FREE char *text = makefile_text(tree, project->folder);
    strlist_add(&project->programs, "make");
    if (makefile_builds_by_default(span_of(text)))
        project->build = xstrdup("make");
    make_add_check(project, span_of(text));
    return project->build != NULL || project->check_count > 0 || project->notes.len > 0;
}

static const char *needs_more(const char *plain)
{
    bool needs = shell_matches("?(*[ /(])@(docker?(-compose)|tox)?( *)", plain) &&
                 !shell_matches("@(echo|printf|rm) *", plain);
    return needs ? "its recipe needs Docker or tox" : NULL;
}

/* A target's name does not say all that its recipe does. */
static void adapt_make(const struct tree *tree, struct ci_task *task)
{
    if (tree_first(tree, task->folder, names) == NULL || task->role == ROLE_SKIP)
        return;
    AUTO_FREE char *text = makefile_text(tree, task->folder);
    if (task->role == ROLE_BUILD && !makefile_builds_by_default(span_of(text)))
        task->role = ROLE_OTHER;
    AUTO_STRLIST targets = {0};
    find_goals(task->plain, &targets);
    makefile_add_prerequisites(span_of(text), &targets);
    for (size_t i = 0; task->obstacle == NULL && i < targets.len; i++)
        task->obstacle = judge_recipe(span_of(text), targets.items[i], needs_more);

    AUTO_BUF options = BUF_INIT(4 * KIB);
    const char *effect = find_effect(span_of(text), task->plain, task->role == ROLE_LINT, &options);
    if (effect == NULL && options.len > 0 && task->whole)
        effect = "a prerequisite repairs files or publishes";
    /* As a test that cannot run, it gives way to the manifests' and not to a lesser one. */
    if (effect != NULL && task->role == ROLE_TEST)
        task->obstacle = effect;
    else if (effect != NULL)
        ci_task_skip(task, effect);
    else if (options.len > 0)
        ci_task_rewrite(task, shell_add_option(task->text, "make", buf_str(&options)));
}

static const struct command_rule make_rules[] = {
    {"make *@(lint|vet|typecheck|mypy|@(fmt|format)?([-_])check|check?([-_])@(fmt|format))*",
     ROLE_LINT, NULL},
    {"make ?(* )@(fmt|format|fix|tidy)?( *)", ROLE_SKIP, REPAIRS},
    {"make *@(docker|e2e|bench)*", ROLE_SKIP, "it needs more than a VM has"},
    {"make @(*test*|?(* )@(check|ci|cover|coverage)?( *))", ROLE_TEST, NULL},
    {"make *@(install|deps|init|setup|bootstrap|venv|develop)*", ROLE_OTHER, NULL},
    {"@(make|cc|gcc|g++)?( *)", ROLE_BUILD, NULL},
    {0},
};

const struct project_kind make_ecosystem = {
    "Make",
    {"GNUmakefile", "makefile", "Makefile"},
    detect_make,
    .rules = make_rules,
    .adapt = adapt_make,
    .fallback = true,
};
