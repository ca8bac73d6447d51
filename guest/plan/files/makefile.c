#include "guest/plan/files/makefile.h"
#include "guest/plan/files/shell.h"

#include <string.h>

#define MAX_TARGETS 50

struct rule {
    struct span targets, prerequisites, recipe;
};

static bool take_word(struct span *words, struct span *word)
{
    *words = span_trim(*words);
    size_t len = 0;
    while (len < words->len && strchr(" \t\r\n;", words->data[len]) == NULL)
        len++;
    return words->len > 0 && span_take(words, MAX_OF(len, 1), word);
}

static bool has_word(struct span words, const char *wanted)
{
    for (struct span word; take_word(&words, &word);) {
        if (span_is(word, wanted))
            return true;
    }
    return false;
}

/* With the lines that backslashes join to it. */
static bool take_line(struct span *text, struct span *line)
{
    if (!span_take_line(text, line))
        return false;
    for (struct span more; span_ends(*line, "\\") && span_take_line(text, &more);)
        line->len = (size_t)(more.data - line->data) + more.len;
    return true;
}

/* Splits "a b: c d". False for a recipe, an assignment or any other line. */
static bool split_rule(struct span line, struct rule *rule)
{
    static const char *const others[] = {"ifeq", "ifneq", "$(error", "$(warning", "$(info"};
    struct span code = {0};
    if (span_starts(line, "\t") || !span_take_field(&line, '#', &code) ||
        !span_has_byte(code, ':') || !span_take_field(&code, ':', &rule->targets))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        if (has_word(rule->targets, others[i]))
            return false;
    }
    span_skip(&code, ":");
    struct span before_recipe = {0};
    rule->prerequisites = code;
    span_take_field(&code, ';', &before_recipe);
    return !span_has_byte(before_recipe, '=') && !span_has_byte(rule->targets, '=');
}

static bool is_condition(struct span line)
{
    struct span word = {0};
    take_word(&line, &word);
    AUTO_FREE char *first = span_dup(word);
    return shell_matches("@(if?(n)@(eq|def)|else|endif)", first);
}

static bool take_rule(struct span *text, struct rule *rule)
{
    bool defining = false;
    struct span line = {0};
    do {
        if (!take_line(text, &line))
            return false;
        defining = span_starts(line, "define ") || (defining && !span_starts(line, "endef"));
    } while (defining || !split_rule(line, rule));
    rule->recipe = *text;
    /* Blank lines, comments and conditions do not end a recipe. */
    for (struct span rest = *text; take_line(&rest, &line);) {
        if (span_starts(line, "\t"))
            *text = rest;
        else if (span_trim(line).len > 0 && !span_starts(line, "#") && !is_condition(line))
            break;
    }
    rule->recipe.len -= text->len;
    return true;
}

/* A target may have several rules, of which only one has a recipe. */
static bool find_rule(struct span makefile, const char *target, struct rule *out)
{
    bool found = false;
    for (struct rule rule; take_rule(&makefile, &rule);) {
        if (has_word(rule.targets, target) && (!found || rule.recipe.len > 0)) {
            *out = rule;
            found = true;
        }
    }
    return found;
}

/* `test: test.c` makes a program of that name, and would pass without running it. */
static bool only_links(const struct rule *rule, const char *target)
{
    AUTO_FREE char *source = xasprintf("%s.c", target);
    AUTO_FREE char *object = xasprintf("%s.o", target);
    if (rule->recipe.len == 0)
        return !span_has_byte(rule->prerequisites, ';') &&
               (has_word(rule->prerequisites, source) || has_word(rule->prerequisites, object));
    struct span rest = rule->recipe;
    struct span last = {0};
    for (struct span line; take_line(&rest, &line);)
        last = line;
    if (span_contains(last, "&&") || span_has_byte(last, ';'))
        return false;
    for (struct span word; take_word(&last, &word);) {
        if (span_is(word, "-o") && take_word(&last, &word))
            return span_is(word, "$@") || span_is(word, target);
    }
    return false;
}

char *makefile_test_command(struct span makefile)
{
    static const char *const names[] = {"test", "check", "tests"};
    const char *program = NULL;
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        struct rule rule = {0};
        if (!find_rule(makefile, names[i], &rule))
            continue;
        if (only_links(&rule, names[i]))
            program = program != NULL ? program : names[i];
        else if (program == NULL || has_word(rule.prerequisites, program))
            return xasprintf("make %s", names[i]);
    }
    return program == NULL ? NULL : xasprintf("make %s && ./%s", program, program);
}

static bool find_default_rule(struct span makefile, struct rule *rule)
{
    struct span rest = makefile;
    for (struct span line; take_line(&rest, &line);) {
        struct span word = {0};
        if (span_skip(&line, ".DEFAULT_GOAL") && span_take_field(&line, '=', &word) &&
            take_word(&line, &word)) {
            AUTO_FREE char *goal = span_dup(word);
            return find_rule(makefile, goal, rule);
        }
    }
    while (take_rule(&makefile, rule)) {
        if (!span_starts(rule->targets, ".") && !span_has_byte(rule->targets, '%'))
            return true;
    }
    return false;
}

bool makefile_builds_by_default(struct span makefile)
{
    static const char *const chores[] = {
        "test",  "check", "tests", "lint", "help",   "install", "clean",  "run",
        "setup", "init",  "deps",  "fmt",  "format", "dev",     "serve",  "deploy",
        "up",    "start", "watch", "venv", "usage",  "publish", "upload", "bootstrap"};
    struct rule rule = {0};
    if (!find_default_rule(makefile, &rule) || span_contains(rule.recipe, "docker"))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(chores); i++) {
        if (has_word(rule.targets, chores[i]) || has_word(rule.prerequisites, chores[i]))
            return false;
    }
    return true;
}

struct span makefile_recipe(struct span makefile, const char *target)
{
    struct rule rule = {0};
    return find_rule(makefile, target, &rule) ? rule.recipe : span_of(NULL);
}

void makefile_add_prerequisites(struct span makefile, struct strlist *targets)
{
    for (size_t i = 0; i < targets->len; i++) {
        struct span rest = makefile;
        for (struct rule rule; take_rule(&rest, &rule);) {
            if (!has_word(rule.targets, targets->items[i]))
                continue;
            struct span names = span_before(rule.prerequisites, ";");
            for (struct span word; targets->len < MAX_TARGETS && take_word(&names, &word);) {
                AUTO_FREE char *name = span_dup(word);
                strlist_add_once(targets, name);
            }
        }
    }
}
