#include "guest/plan/workflow/script.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "guest/plan/workflow/system_packages.h"

#define MAX_TASKS 200
#define MAX_SCRIPT_BYTES (16 * KIB)
#define SENDING "@(publish|deploy|release|upload|push)"

/* Their arguments are paths and profiles, whatever those are called. */
#define RUNNERS                                                                                    \
    "@(py?(.)test|go @(test|build|vet)|cargo @(test|build|clippy)|jest|vitest|mocha|cmake|ctest) " \
    "*"
#define OWN_DATABASE "*@(prisma|drizzle-kit|db:)*"

static const struct command_rule sending_rules[] = {
    {"@(twine|gh|goreleaser|semantic-release|changeset|vercel|netlify|wrangler|aws|gcloud|az|"
     "kubectl|helm|terraform|scp|ssh|fly|flyctl|heroku)?( *)",
     ROLE_SKIP, PUBLISHES},
    {"?(*[ /])?(+([a-z])[:-])" SENDING "?(.sh|[:-]+([a-z:-]))?( *)", ROLE_SKIP, PUBLISHES},
    {"?(* )*(+([a-z./])[:/-])@(codecov|coveralls|goveralls)*", ROLE_SKIP, UPLOADS},
    {0},
};

/* These come before any ecosystem's. */
static const struct command_rule first_rules[] = {
    {"", ROLE_NOISE, NULL}, /* only an assignment */
    {"@(task|just|mage) *test*", ROLE_TEST, "its task runner is not installed"},
    {"@(sudo|docker|docker-compose|podman|systemctl|brew|snap|curl|wget|xvfb-run)?( *)", ROLE_OTHER,
     "it needs root, Docker, a display or a download"},
    {"@(echo|printf|cat) *>*", ROLE_OTHER, NULL},
    {"@(echo|printf|cat|ls|pwd|env|printenv|which|date|uname|nproc|lscpu|df|free|file|set|tree|"
     "true|"
     "if|elif|fi|for|while|done|case|esac|then|else|do|exit|[{}]|git @(diff|status|log))?( *)",
     ROLE_NOISE, NULL},
    {"+([!\\ ]) @(--version|version)", ROLE_NOISE, NULL},
    {0},
};

static bool apply(const struct command_rule *rules, struct ci_task *task)
{
    for (; rules != NULL && rules->pattern != NULL; rules++) {
        if (shell_matches(rules->pattern, task->plain)) {
            task->role = rules->role;
            task->obstacle = rules->obstacle;
            return true;
        }
    }
    return false;
}

/* Of a program in the repository, only its name and its step's tell what it is for. */
static enum ci_role guess_role(const char *plain, const char *title)
{
    if (!shell_matches("@(@(sh|bash|python|python3|node|ruby|perl|php) *|+([!\\ ])/*)", plain))
        return ROLE_OTHER;
    if (shell_matches("*@(setup|install|prepare|generate|create|migrate|seed)*", plain))
        return ROLE_OTHER;
    if (shell_matches("*@(lint|check[-_])*", plain) || shell_matches("?([Rr]un )[Ll]int*", title))
        return ROLE_LINT;
    if (shell_matches("?(*[!a-z])?(run)@(test|tests|check)?([!a-z]*)", plain) ||
        shell_matches("?([Rr]un ?(the ))?([Uu]nit |[Ii]ntegration )[Tt]est?(s)", title))
        return ROLE_TEST;
    return strstr(plain, "build") != NULL ? ROLE_BUILD : ROLE_OTHER;
}

/* What holds for a command of any ecosystem. */
static void find_obstacles(struct ci_task *task)
{
    bool checks = task->role == ROLE_TEST || task->role == ROLE_LINT;
    const char *effect = (task->role == ROLE_LINT ? effect_of_linter : effect_of)(task->plain);
    if (task->role == ROLE_SKIP)
        return;
    if (effect != NULL)
        ci_task_skip(task, effect);
    else if (checks && shell_matches("* || @(true|:|exit 0|echo !(*exit*))", task->plain))
        task->obstacle = MAY_FAIL;
    else if (task->role == ROLE_TEST &&
             shell_matches(
                 "* --@(shard|shard-id|splits|partition|test-group|filter|testNamePattern)[ =]*",
                 task->plain))
        task->obstacle = NARROWED;
}

static void classify(const struct tree *tree, const char *title, struct ci_task *task)
{
    bool may_send =
        !shell_matches(RUNNERS, task->plain) && !shell_matches(OWN_DATABASE, task->plain);
    if ((may_send && apply(sending_rules, task)) || apply(first_rules, task))
        return;
    for (size_t i = 0; ecosystems[i] != NULL && task->ecosystem == NULL; i++) {
        if (apply(ecosystems[i]->rules, task))
            task->ecosystem = ecosystems[i];
    }
    if (task->ecosystem == NULL)
        task->role = guess_role(task->plain, title);
    else if (task->ecosystem->adapt != NULL)
        task->ecosystem->adapt(tree, task);
    find_obstacles(task);
}

static void use_bash(struct ci_task *task)
{
    AUTO_BUF command = BUF_INIT(4 * SHELL_MAX_BYTES);
    buf_add_str(&command, "bash -eo pipefail -c ");
    text_add_shell_word(&command, span_of(task->text));
    ci_task_rewrite(task, buf_take(&command));
}

/* A script is for what its weightiest command is for, and has the obstacles of them all. */
static void classify_whole(const struct tree *tree, const char *title, struct ci_task *whole)
{
    struct span rest = span_of(whole->text);
    bool installs = false;
    for (struct span command; shell_take_command(&rest, &command);) {
        struct ci_task part = {.text = span_dup(command),
                               .plain = shell_plain(command),
                               .folder = xstrdup(whole->folder),
                               .whole = true};
        classify(tree, title, &part);
        /* Its packages have been taken, so a script that does no more is not needed. */
        if (system_packages_is_command(part.plain))
            part.role = ROLE_NOISE;
        /* Nobody waits for its verdict, whatever it is called. */
        if (span_ends(command, "&") && part.role != ROLE_SKIP) {
            part.role = ROLE_OTHER;
            whole->serves = true;
        }
        installs |= part.role == ROLE_INSTALL;
        if (part.obstacle != NULL && whole->role != ROLE_SKIP)
            whole->obstacle = part.obstacle;
        if (shell_matches("@(source|.) !(?(./)?(.)venv/bin/activate)", part.plain) &&
            whole->obstacle == NULL)
            whole->obstacle = "it reads a script that another step makes";
        if (part.role > whole->role) {
            whole->role = part.role;
            whole->ecosystem = part.ecosystem;
        }
        ci_task_release(&part);
    }
    if (installs && whole->role != ROLE_INSTALL && whole->obstacle == NULL)
        whole->obstacle = "it installs and checks in one script";
    whole->whole = true;
    use_bash(whole);
}

/* A script of the repository's has the obstacles of its commands. One that is there for apt
 * gives its packages, and is not run. */
static void look_inside(const struct tree *tree, const struct installed *installed,
                        struct ci_job *job, struct ci_task *task)
{
    struct span name = span_of(task->plain);
    if (task->ecosystem != NULL || task->role == ROLE_NOISE || task->obstacle != NULL)
        return;
    if (!span_skip(&name, "bash "))
        span_skip(&name, "sh ");
    span_skip(&name, "./");
    AUTO_FREE char *path = span_dup(span_before(name, " "));
    AUTO_FREE char *text = tree_text(tree, task->folder, path);
    if (!span_ends(span_of(path), ".sh") && !span_contains(span_before(span_of(text), "\n"), "sh"))
        return;
    struct span rest = span_head(span_of(text), MAX_SCRIPT_BYTES);
    for (struct span command; shell_take_command(&rest, &command);) {
        struct ci_task part = {.text = span_dup(command),
                               .plain = shell_plain(command),
                               .folder = xstrdup(task->folder),
                               .whole = true};
        if (system_packages_read(part.plain, installed, task->source, job))
            task->role = task->role == ROLE_OTHER ? ROLE_NOISE : task->role;
        else
            classify(tree, "", &part);
        if (span_is(span_of(part.obstacle), PUBLISHES))
            ci_task_skip(task, PUBLISHES);
        else if (span_is(span_of(part.obstacle), REPAIRS) && task->role == ROLE_TEST)
            task->obstacle = REPAIRS;
        else if (span_is(span_of(part.obstacle), REPAIRS) && task->role != ROLE_NOISE)
            ci_task_skip(task, REPAIRS);
        else if (part.role == ROLE_TEST && task->role == ROLE_TEST && part.obstacle != NULL &&
                 strcmp(part.obstacle, NARROWED) != 0)
            task->obstacle = part.obstacle;
        else if (part.role == ROLE_SKIP && task->role == ROLE_LINT)
            ci_task_skip(task, part.obstacle);
        ci_task_release(&part);
    }
}

static void finish(const struct ci_script *script, struct ci_task *task)
{
    if (task->role == ROLE_NOISE || task->role == ROLE_SKIP)
        return;
    if (script->refusal != NULL && task->role == ROLE_TEST)
        task->obstacle = script->refusal;
    else if (script->refusal != NULL)
        ci_task_skip(task, script->refusal);
    else if (strstr(task->text, "GITHUB_WORKSPACE") != NULL)
        strlist_add(&task->env, "GITHUB_WORKSPACE=" CHECKOUT);
    else if (strstr(task->text, "GITHUB_") != NULL || strstr(task->text, "RUNNER_") != NULL)
        task->obstacle = "it uses the variables of GitHub's runner";
}

/* Of `export A=b` or `echo A=b >>$GITHUB_ENV`, where the shell has nothing to work out. */
static bool read_assignment(struct span words, struct strlist *env)
{
    struct span word = {0};
    if (!shell_take_word(&words, &word) || span_has_byte(word, '$') || span_has_byte(word, '`'))
        return false;
    AUTO_FREE char *entry = shell_unquote(word);
    const char *equals = strchr(entry, '=');
    if (equals != NULL)
        ci_env_set(env, span_before(span_of(entry), "="), equals + 1);
    return equals != NULL;
}

/* Follows a command that only changes the shell's state. False if it is none, or too clever. */
static bool follow(struct span command, char **folder, struct strlist *env)
{
    struct span word = {0};
    if (span_skip(&command, "export "))
        return read_assignment(command, env) && shell_take_word(&command, &word) &&
               !shell_take_word(&command, &word);
    if (!span_skip(&command, "cd ") || span_has_byte(command, '$') || span_has_byte(command, '~'))
        return false;
    AUTO_FREE char *path = shell_unquote(span_trim(command));
    char *next = strcmp(path, "-") == 0 ? NULL : folder_join(*folder, path);
    if (next == NULL)
        return false;
    free(*folder);
    *folder = next;
    return true;
}

static bool can_be_split(const struct ci_script *script)
{
    AUTO_FREE char *folder = xstrdup(script->folder);
    AUTO_STRLIST env = {0};
    struct span rest = span_of(script->text);
    for (struct span command; shell_take_command(&rest, &command);) {
        if ((span_starts(command, "cd ") || span_starts(command, "export ")) &&
            !follow(command, &folder, &env))
            return false;
    }
    return shell_is_sequence(span_of(script->text));
}

static bool needs_bash(const char *text)
{
    return strchr(text, '|') != NULL || strstr(text, "<(") != NULL || strstr(text, "&>") != NULL ||
           strchr(text, '{') != NULL;
}

void script_read(const struct ci_script *script, const struct tree *tree,
                 const struct installed *installed, struct ci_job *job)
{
    AUTO_FREE char *folder = xstrdup(script->folder);
    AUTO_STRLIST env = {0};
    for (size_t i = 0; i < script->env->len; i++)
        strlist_add(&env, script->env->items[i]);
    bool split = can_be_split(script);
    struct span rest = span_of(script->text);
    for (struct span command; job->task_count < MAX_TASKS && shell_take_command(&rest, &command);) {
        AUTO_FREE char *plain = shell_plain(command);
        if (system_packages_read(plain, installed, script->source, job) || !split ||
            follow(command, &folder, &env))
            continue;
        if (shell_matches("echo *>>*GITHUB_@(ENV|PATH|OUTPUT|STEP_SUMMARY)*", plain)) {
            if (strstr(plain, "GITHUB_ENV") != NULL && span_skip(&command, "echo "))
                read_assignment(command, &job->env);
            continue;
        }
        struct ci_task *task = ci_job_add_task(job, command, folder, &env, script->source);
        classify(tree, script->title, task);
        look_inside(tree, installed, job, task);
        if (needs_bash(task->text))
            use_bash(task);
        finish(script, task);
    }
    if (!split && job->task_count < MAX_TASKS) {
        struct ci_task *task =
            ci_job_add_task(job, span_trim(span_of(script->text)), folder, &env, script->source);
        classify_whole(tree, script->title, task);
        finish(script, task);
    }
}
