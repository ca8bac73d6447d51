#include "guest/plan/ecosystems/node_scripts.h"

#include <string.h>

#include "base/text.h"
#include "guest/plan/ecosystems/workspace.h"

#define MAX_DEPTH 5
#define MAX_COMMANDS 400

#define MANAGER "@(npm|pnpm|yarn|bun)"
#define WITH_PROGRAMS \
    "export PATH=\"$PWD/node_modules/.bin:" CHECKOUT "/node_modules/.bin:$PATH\" && "

static const char *const hooks[] = {"pre", "", "post"};

struct search {
    const json_t *package;
    bool lint;
    unsigned budget;
};

struct remainder {
    const struct node_scripts *scripts;
    struct buf *commands;
    struct buf *linters; /* may be NULL */
    unsigned budget;
    bool has_tests, changed;
};

char *script_called(const char *plain)
{
    struct span rest = span_of(plain);
    struct span word = {0};
    if (!shell_matches(MANAGER " *", plain) || shell_matches("bun test?( *)", plain))
        return xstrdup("");
    span_take_field(&rest, ' ', &word);
    while (span_take_field(&rest, ' ', &word)) {
        if (!span_starts(word, "-") && !span_is(word, "run") && !span_is(word, "run-script"))
            return span_is(word, "t") ? xstrdup("test") : span_dup(word);
    }
    return xstrdup("");
}

enum ci_role script_role(const char *name)
{
    if (strchr(name, '/') != NULL)
        return ROLE_OTHER;
    if (shell_matches("*@(lint|format|fmt|prettier|check|types|tsc)*", name))
        return ROLE_LINT;
    if (shell_matches("@(ci|?(*[!a-z]|vi|unit)@(test|cover|spec|unit|jest|mocha)*)", name) &&
        !shell_matches("@(build|compile|prepare|setup)[:-]*", name))
        return ROLE_TEST;
    return shell_matches("*@(build|compile)*", name) ? ROLE_BUILD : ROLE_OTHER;
}

/* The package's own scripts that a command runs. */
static void find_calls(const json_t *package, const char *plain, struct strlist *names)
{
    if (!shell_matches("@(run-[sp]|npm-run-all?(2)) *", plain)) {
        AUTO_FREE char *name = script_called(plain);
        bool elsewhere = shell_matches(
            "* -@([rCFw]|-recursive|-filter|-workspace?(s)|-prefix|-cwd|-dir)?([ =]*)", plain);
        if (!elsewhere && package_script(package, name).len > 0)
            strlist_add(names, name);
        return;
    }
    struct span rest = span_of(plain);
    for (struct span word; span_take_field(&rest, ' ', &word);) {
        /* A single star stops at a colon. */
        AUTO_FREE char *pattern = span_ends(word, "*") && !span_ends(word, "**")
                                      ? xasprintf("%.*s([!:])", SPAN_ARG(word))
                                      : span_dup(word);
        const char *name = NULL;
        json_t *script = NULL;
        json_object_foreach (json_at(package, "scripts"), name, script) {
            if (!span_has_byte(word, '(') && names->len < MAX_COMMANDS &&
                shell_matches(pattern, name))
                strlist_add(names, name);
        }
    }
}

static struct span hook_of(const json_t *package, size_t hook, const char *name)
{
    AUTO_FREE char *full = xasprintf("%s%s", hooks[hook], name);
    return package_script(package, full);
}

static const char *search_script(struct search *search, const char *name, unsigned depth);

static const char *search_command(struct search *search, const char *plain, unsigned depth)
{
    const char *found = search->lint ? effect_of_linter(plain) : effect_of(plain);
    AUTO_STRLIST calls = {0};
    find_calls(search->package, plain, &calls);
    for (size_t i = 0; found == NULL && depth < MAX_DEPTH && i < calls.len; i++)
        found = search_script(search, calls.items[i], depth + 1);
    return found;
}

static const char *search_script(struct search *search, const char *name, unsigned depth)
{
    for (size_t hook = 0; hook < ARRAY_LEN(hooks); hook++) {
        struct span script = hook_of(search->package, hook, name);
        for (struct span command; search->budget > 0 && shell_take_command(&script, &command);) {
            search->budget--;
            AUTO_FREE char *plain = shell_plain(command);
            const char *found = search_command(search, plain, depth);
            if (found != NULL)
                return found;
        }
    }
    return NULL;
}

const char *script_obstacle(const json_t *package, const char *name, enum ci_role role)
{
    struct search search = {package, role == ROLE_LINT, MAX_COMMANDS};
    return package_script(package, name).len == 0 ? NULL : search_script(&search, name, 0);
}

static enum ci_role role_of_command(const json_t *package, const char *plain)
{
    AUTO_FREE char *name = script_called(plain);
    if (package_script(package, name).len > 0)
        return script_role(name);
    if (shell_matches("@(xo|eslint|?(semi)standard|oxlint|prettier|biome)?( *)", plain))
        return ROLE_LINT;
    bool prepares = shell_matches(
        "@(tsc|rollup|webpack|esbuild|tsup|babel|rimraf|del-cli|rm|mkdir|cp|echo)?( *)", plain);
    return prepares ? ROLE_BUILD : ROLE_TEST;
}

static void keep(struct remainder *r, struct span command)
{
    AUTO_FREE char *plain = shell_plain(command);
    enum ci_role role = role_of_command(r->scripts->package, plain);
    bool apart = role == ROLE_LINT && !r->has_tests && r->linters != NULL;
    struct buf *to = apart ? r->linters : r->commands;
    r->changed |= apart;
    r->has_tests |= role == ROLE_TEST || role == ROLE_OTHER;
    bool is_call = span_starts(command, r->scripts->manager) || shell_matches(MANAGER " *", plain);
    bool needs_path = !is_call && !span_contains(buf_span(to), WITH_PROGRAMS);
    buf_addf(to, "%s%s%.*s", to->len == 0 ? "" : " && ", needs_path ? WITH_PROGRAMS : "",
             SPAN_ARG(command));
}

static bool take_apart(struct remainder *r, const char *name, unsigned depth);

static bool take_call_apart(struct remainder *r, const char *name, unsigned depth)
{
    if (script_obstacle(r->scripts->package, name, ROLE_OTHER) != NULL)
        return depth < MAX_DEPTH && take_apart(r, name, depth + 1);
    AUTO_BUF call = BUF_INIT(SHELL_MAX_BYTES);
    buf_addf(&call, "%s run ", r->scripts->manager);
    text_add_shell_word(&call, span_of(name));
    keep(r, buf_span(&call));
    return true;
}

static bool take_command_apart(struct remainder *r, struct span command, unsigned depth)
{
    AUTO_FREE char *plain = shell_plain(command);
    struct search search = {r->scripts->package, false, MAX_COMMANDS};
    const char *obstacle = search_command(&search, plain, 0);
    if (obstacle == NULL) {
        keep(r, command);
        return true;
    }
    r->changed = true;
    if (effect_of(plain) != NULL)
        return true;
    AUTO_STRLIST calls = {0};
    find_calls(r->scripts->package, plain, &calls);
    for (size_t i = 0; i < calls.len; i++) {
        if (!take_call_apart(r, calls.items[i], depth))
            return false;
    }
    return true;
}

static bool take_apart(struct remainder *r, const char *name, unsigned depth)
{
    for (size_t hook = 0; hook < ARRAY_LEN(hooks); hook++) {
        struct span script = hook_of(r->scripts->package, hook, name);
        /* Only the package manager sets its variables, and a folder would outlast its script. */
        if (!shell_is_sequence(script) || span_contains(script, "npm_") ||
            span_contains(script, "||") || shell_runs(script, span_of("cd")))
            return false;
        for (struct span command; shell_take_command(&script, &command); r->budget--) {
            if (r->budget <= MAX_DEPTH || !take_command_apart(r, command, depth))
                return false;
        }
    }
    return true;
}

char *script_without_obstacles(const struct node_scripts *scripts, const char *name,
                               enum ci_role role, struct buf *linters)
{
    AUTO_BUF commands = BUF_INIT(SHELL_MAX_BYTES);
    struct remainder r = {scripts, &commands, linters, .budget = MAX_COMMANDS};
    if (!take_apart(&r, name, 0) || !r.changed || commands.len == 0 || commands.overflowed)
        return NULL;
    bool needs_bin = span_contains(buf_span(&commands), WITH_PROGRAMS) ||
                     (linters != NULL && span_contains(buf_span(linters), WITH_PROGRAMS));
    if ((role == ROLE_TEST && !r.has_tests) || (needs_bin && !scripts->has_bin))
        return NULL;
    return buf_take(&commands);
}
