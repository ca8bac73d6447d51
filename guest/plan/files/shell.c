#include "guest/plan/files/shell.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

#define MAX_PLAIN_BYTES 600

/* How far it is to the first byte outside all quotes and brackets at which `ends` holds. */
static size_t scan(struct span text, bool (*ends)(struct span rest, bool after_space))
{
    char quote = '\0';
    size_t depth = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.data[i];
        bool after_space = i == 0 || isspace((unsigned char)text.data[i - 1]);
        if (c == '\\' && quote != '\'')
            i++;
        else if (quote != '\0')
            quote = (char)(c == quote ? '\0' : quote);
        else if (c == '\'' || c == '"' || c == '`')
            quote = c;
        else if (c == '(')
            depth++;
        else if (c == ')' && depth > 0)
            depth--;
        else if (depth == 0 && ends(span_tail(text, text.len - i), after_space))
            return i;
    }
    return text.len;
}

static bool ends_command(struct span rest, bool after_space)
{
    return span_starts(rest, "\n") || span_starts(rest, ";") || span_starts(rest, "&&") ||
           (after_space && span_starts(rest, "#"));
}

static bool ends_word(struct span rest, bool after_space)
{
    (void)after_space;
    return isspace((unsigned char)rest.data[0]);
}

static void skip_blanks(struct span *text)
{
    do
        *text = span_trim(*text);
    while (span_skip(text, "\\\n"));
}

bool shell_take_command(struct span *script, struct span *command)
{
    for (skip_blanks(script); script->len > 0; skip_blanks(script)) {
        span_take(script, scan(*script, ends_command), command);
        struct span comment;
        if (span_starts(*script, "#"))
            span_take_line(script, &comment);
        else if (!span_skip(script, "&&"))
            span_skip(script, ";");
        *command = span_trim(*command);
        if (command->len > 0)
            return true;
    }
    return false;
}

bool shell_take_word(struct span *command, struct span *word)
{
    skip_blanks(command);
    return command->len > 0 && span_take(command, MAX_OF(scan(*command, ends_word), 1), word);
}

char *shell_unquote(struct span word)
{
    AUTO_BUF text = BUF_INIT(word.len + 1);
    char quote = '\0';
    for (size_t i = 0; i < word.len; i++) {
        char c = word.data[i];
        if (quote == '\0' && (c == '\'' || c == '"'))
            quote = c;
        else if (c == quote)
            quote = '\0';
        else
            buf_add_byte(&text, c);
    }
    return buf_take(&text);
}

bool shell_matches(const char *pattern, const char *plain)
{
    return fnmatch(pattern, plain, FNM_EXTMATCH) == 0;
}

static bool is_assignment(struct span word)
{
    return span_has_byte(word, '=') && text_is_name(span_before(word, "="), "_");
}

bool shell_is_sequence(struct span script)
{
    if (span_contains(script, "<<"))
        return false;
    for (struct span command, word; shell_take_command(&script, &command);) {
        if (span_ends(command, "&") || span_ends(command, "|") || span_ends(command, "{"))
            return false;
        do {
            if (!shell_take_word(&command, &word))
                return false;
        } while (is_assignment(word));
        AUTO_FREE char *first = span_dup(span_head(word, 16));
        if (shell_matches("@(if|for|while|until|case|function|source|.|trap|pushd|test|[[({!]*)",
                          first))
            return false;
    }
    return true;
}

/* Programs that only start another. One of two words is followed by options of its own. */
static bool skip_wrapper(struct span *plain)
{
    static const char *const wrappers[] = {
        "then ",       "else ",        "do ",         "time ",       "env ",
        "exec ",       "python -m ",   "python3 -m ", "python -Im ", "npx ",
        "bunx ",       "uvx ",         "uv run ",     "poetry run ", "pdm run ",
        "pipenv run ", "bundle exec ", "pnpm exec ",  "cross-env ",  "coverage run ",
    };
    static const char *const valued = "--@(group|extra|with|python|only-group|package|source|omit)";
    size_t i = 0;
    while (i < ARRAY_LEN(wrappers) && !span_skip(plain, wrappers[i]))
        i++;
    if (i == ARRAY_LEN(wrappers))
        return false;
    for (struct span word; span_starts(*plain, "-") && span_take_field(plain, ' ', &word);) {
        AUTO_FREE char *option = span_dup(word);
        if (shell_matches(valued, option))
            span_take_field(plain, ' ', &word);
    }
    return true;
}

char *shell_plain(struct span command)
{
    AUTO_BUF words = BUF_INIT(MAX_PLAIN_BYTES);
    for (struct span word; shell_take_word(&command, &word);) {
        AUTO_FREE char *text = shell_unquote(word);
        if (words.len > 0 || !is_assignment(word))
            buf_addf(&words, "%s%s", words.len == 0 ? "" : " ", text);
    }
    struct span plain = buf_span(&words);
    for (struct span word;;) {
        if (is_assignment(span_before(plain, " ")))
            span_take_field(&plain, ' ', &word);
        else if (!skip_wrapper(&plain))
            return span_dup(plain);
    }
}

bool shell_runs(struct span script, struct span program)
{
    AUTO_FREE char *name = span_dup(program);
    for (struct span line; span_take_line(&script, &line);) {
        for (struct span command, word = {0}; shell_take_command(&line, &command);) {
            /* The scripts that the planner writes put commands in brackets. */
            while (span_skip(&command, "(") || span_skip(&command, "{ "))
                line = span_bytes(command.data, (size_t)(line.data - command.data) + line.len);
            while (shell_take_word(&command, &word) && is_assignment(word))
                continue;
            if (span_is(span_before(word, ")"), name))
                return true;
        }
    }
    return false;
}

char *shell_add_option(const char *command, const char *word, const char *option)
{
    struct span rest = span_of(command);
    for (struct span next; shell_take_word(&rest, &next);) {
        if (span_is(next, word))
            return xasprintf("%.*s %s%s", (int)(rest.data - command), command, option, rest.data);
    }
    return xstrdup(command);
}

char *shell_remove_option(const char *command, const char *pattern, bool valued)
{
    AUTO_BUF kept = BUF_INIT(strlen(command) + 1);
    struct span rest = span_of(command);
    for (struct span word; shell_take_word(&rest, &word);) {
        AUTO_FREE char *text = span_dup(word);
        if (!shell_matches(pattern, text))
            buf_addf(&kept, "%s%s", kept.len == 0 ? "" : " ", text);
        else if (valued && !span_has_byte(word, '='))
            shell_take_word(&rest, &word);
    }
    return buf_take(&kept);
}

char *shell_place(const char *folder, const struct strlist *env, const char *command)
{
    AUTO_BUF text = BUF_INIT(4 * MIB);
    for (size_t i = 0; env != NULL && i < env->len; i++) {
        buf_add_str(&text, i == 0 ? "export " : " ");
        text_add_shell_word(&text, span_of(env->items[i]));
        buf_add_str(&text, i + 1 == env->len ? " && " : "");
    }
    if (folder[0] != '\0') {
        AUTO_FREE char *relative = xasprintf("./%s", folder);
        buf_add_str(&text, "cd ");
        text_add_shell_word(&text, span_of(relative));
        buf_add_str(&text, " && ");
    }
    /* In braces, or what follows an `||` or a line's end would run after a failed cd. */
    if (text.len > 0 && strchr(command, '\n') != NULL)
        buf_addf(&text, "{\n%s\n}", command);
    else
        buf_addf(&text, text.len > 0 && strstr(command, "||") != NULL ? "{ %s; }" : "%s", command);
    return buf_take(&text);
}

char *shell_join(const struct strlist *commands)
{
    if (commands->len <= 1)
        return commands->len == 0 ? NULL : xstrdup(commands->items[0]);
    AUTO_BUF all = BUF_INIT(16 * MIB);
    for (size_t i = 0; i < commands->len; i++) {
        const char *command = commands->items[i];
        bool lines = strchr(command, '\n') != NULL;
        /* `sh -e` goes on after a failure on the left of an `&&`, but not after a subshell's. */
        bool enclosed = lines || strstr(command, "&&") != NULL || command[0] == '!';
        buf_addf(&all, "%s%s%s%s", i == 0 ? "" : "\n", enclosed ? "(" : "", command,
                 lines      ? "\n)"
                 : enclosed ? ")"
                            : "");
    }
    return buf_take(&all);
}
