#include "app/review/probes/mutation.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define MAX_LINE_BYTES 300

/* The line, with its strings as underscores and without its comment. */
static char *only_code(enum language language, struct span line)
{
    char *code = span_dup(line);
    char quote = '\0';
    for (char *c = code; *c != '\0'; c++) {
        bool is_comment =
            language == LANGUAGE_PYTHON ? *c == '#' : *c == '/' && (c[1] == '/' || c[1] == '*');
        /* In Rust, a lone apostrophe starts a lifetime. */
        bool opens = *c == '"' || *c == '`' ||
                     (*c == '\'' && (language != LANGUAGE_RUST || (c[1] != '\0' && c[2] == '\'')));
        if (quote == '\0' && is_comment) {
            *c = '\0';
            break;
        }
        if (quote == '\0' && !opens)
            continue;
        if (*c == '\\' && c[1] != '\0')
            *c++ = '_';
        else if (quote == '\0')
            quote = *c;
        else if (*c == quote)
            quote = '\0';
        *c = '_';
    }
    return code;
}

static bool only_logs(const char *code)
{
    static const char *const words[] = {"log",      "logger",  "logging", "slog",     "console",
                                        "print",    "printf",  "println", "eprintln", "fprintf",
                                        "debug",    "trace",   "info",    "warn",     "warning",
                                        "warnings", "verbose", "assert"};
    while (*code != '\0') {
        size_t len = 0;
        while (isalpha((unsigned char)code[len]))
            len++;
        for (size_t i = 0; i < ARRAY_LEN(words); i++) {
            if (span_is_nocase(span_bytes(code, len), words[i]))
                return true;
        }
        code += MAX_OF(len, 1);
    }
    return false;
}

static char *replace(struct span line, size_t at, size_t len, const char *text)
{
    return xasprintf("%.*s%s%.*s", SPAN_ARG(span_head(line, at)), text,
                     SPAN_ARG(span_tail(line, line.len - at - len)));
}

/* With spaces around them, these are not the brackets of a generic type. */
static char *change_operator(struct span line, const char *code)
{
    static const char *const changes[][2] = {
        {" <= ", " < "},  {" >= ", " > "},   {" < ", " <= "},    {" > ", " >= "},
        {" && ", " || "}, {" and ", " or "}, {" === ", " !== "}, {" !== ", " === "},
        {" == ", " != "}, {" != ", " == "},
    };
    for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
        const char *at = strstr(code, changes[i][0]);
        if (at != NULL)
            return replace(line, (size_t)(at - code), strlen(changes[i][0]), changes[i][1]);
    }
    return NULL;
}

/* The condition stays in the text, so that no name becomes unused. */
static char *drop_condition(enum language language, struct span line, const char *code)
{
    struct span text = span_trim(span_of(code));
    bool has_parentheses = language == LANGUAGE_C || language == LANGUAGE_SCRIPT;
    if (!span_skip(&text, has_parentheses ? "if (" : "if ") || strchr(code, '=') != NULL ||
        (language == LANGUAGE_GO && strchr(code, ';') != NULL) || span_starts(text, "let ") ||
        strstr(code, "||") != NULL || strstr(code, " or ") != NULL)
        return NULL;
    const char *never = language == LANGUAGE_PYTHON ? "False and "
                        : language == LANGUAGE_C    ? "0 && "
                                                    : "false && ";
    return replace(line, (size_t)(text.data - code), 0, never);
}

char *mutation_of(enum language language, struct span line, struct span next)
{
    if (line.len > MAX_LINE_BYTES || span_has_byte(line, '\0'))
        return NULL;
    AUTO_FREE char *code = only_code(language, line);
    AUTO_FREE char *after = only_code(language, next);
    struct span start = span_trim(span_of(code));
    bool guards_next = span_starts(start, "if ") && !span_ends(start, ";");
    if (only_logs(code) || (guards_next && only_logs(after)) || span_starts(start, "#"))
        return NULL;
    char *changed = change_operator(line, code);
    return changed != NULL ? changed : drop_condition(language, line, code);
}
