/* The part of settings.h that checks a value against its row, and reads it as its type. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/settings/settings.h"
#include "base/log.h"
#include "base/url.h"

#define MOST_DOLLARS 1e6

static const char size_units[] = "KMGT";
static const char *const switch_words[] = {"0",   "1",   "false", "true", "no",
                                           "yes", "off", "on",    NULL};

static int index_of(const char *value, const char *const *choices)
{
    for (int i = 0; choices[i] != NULL; i++) {
        if (span_is_nocase(span_trim(span_of(value)), choices[i]))
            return i;
    }
    return -1;
}

bool settings_parse_size(struct span text, uint64_t *bytes)
{
    if (!span_take_decimal(&text, bytes))
        return false;
    text = span_trim(text);
    struct span letter;
    if (!span_take(&text, 1, &letter))
        return true;
    const char *unit = strchr(size_units, toupper((unsigned char)letter.data[0]));
    if (unit == NULL || !(text.len == 0 || span_is_nocase(text, "B") || span_is_nocase(text, "iB")))
        return false;
    return !__builtin_mul_overflow(*bytes, UINT64_C(1024) << (10 * (unit - size_units)), bytes);
}

char *settings_format_size(uint64_t bytes)
{
    size_t steps = 0;
    for (; bytes >= KIB && bytes % KIB == 0 && steps < strlen(size_units); steps++)
        bytes /= KIB;
    return xasprintf("%" PRIu64 "%.*s", bytes, steps > 0, &size_units[MAX_OF(steps, 1) - 1]);
}

static bool parse_whole(const struct setting *row, const char *value, uint64_t *out)
{
    struct span text = span_trim(span_of(value));
    bool parsed = row->type == SETTING_SIZE ? settings_parse_size(text, out)
                                            : span_to_number(text, row->max, out);
    return parsed && *out >= row->min && *out <= row->max;
}

static bool parse_price(const char *value, double *out)
{
    AUTO_FREE char *text = span_dup(span_trim(span_of(value)));
    char *end = NULL;
    *out = strtod(text, &end);
    bool is_decimal = end != text && *end == '\0' && strspn(text, "0123456789.") == strlen(text);
    return is_decimal && *out <= MOST_DOLLARS;
}

/* Errors do not quote the value, which may hold a password. */
static bool parse_url(const char *name, const char *value, char **out, struct error *err)
{
    AUTO_URL url = {0};
    if (!url_parse(value, &url, err))
        return error_wrap(err, SETTINGS_PREFIX "%s", name);
    if (!url.https && !url_is_loopback(&url))
        return error_set(err, ERR_INVALID,
                         SETTINGS_PREFIX "%s must use https:// unless it is on loopback", name);
    if (url.userinfo != NULL || url.query != NULL)
        return error_set(err, ERR_INVALID, SETTINGS_PREFIX "%s must have no password and no query",
                         name);

    struct span path = span_of(url.path);
    while (span_ends(path, "/"))
        path.len--;
    *out = xasprintf("%s%.*s", url.origin, SPAN_ARG(path));
    return true;
}

static char *list_choices(const char *const *choices)
{
    AUTO_BUF list = BUF_INIT(KIB);
    for (size_t i = 0; choices[i] != NULL; i++) {
        if (i > 0)
            buf_add_str(&list, choices[i + 1] == NULL ? " or " : ", ");
        buf_add_str(&list, choices[i]);
    }
    return buf_take(&list);
}

char *setting_form(const struct setting *row)
{
    AUTO_FREE char *least = settings_format_size(row->min);
    AUTO_FREE char *most = settings_format_size(row->max);
    switch (row->type) {
    case SETTING_TEXT:
        break;
    case SETTING_PATH:
        return xstrdup("a path");
    case SETTING_LIST:
        return xstrdup("a list");
    case SETTING_SWITCH:
        return xstrdup("1 or 0");
    case SETTING_NUMBER:
        return xasprintf("a whole number from %" PRIu64 " to %" PRIu64, row->min, row->max);
    case SETTING_SIZE:
        return xasprintf("a size from %s to %s", least, most);
    case SETTING_PRICE:
        return xstrdup("dollars for a million tokens, such as 2.50");
    case SETTING_CHOICE:
        return list_choices(row->choices);
    case SETTING_URL:
        return xstrdup("a URL");
    }
    return xstrdup("text");
}

static bool fits(const struct setting *row, const char *value)
{
    uint64_t whole = 0;
    double price = 0;
    switch (row->type) {
    case SETTING_SWITCH:
        return index_of(value, switch_words) >= 0;
    case SETTING_NUMBER:
    case SETTING_SIZE:
        return parse_whole(row, value, &whole);
    case SETTING_PRICE:
        return parse_price(value, &price);
    case SETTING_CHOICE:
        return index_of(value, row->choices) >= 0;
    default:
        return true;
    }
}

static bool check_value(const struct setting *row, const char *name, const char *value,
                        struct error *err)
{
    AUTO_FREE char *url = NULL;
    if (row->type == SETTING_URL)
        return parse_url(name, value, &url, err);
    if (fits(row, value))
        return true;
    AUTO_FREE char *form = setting_form(row);
    return error_set(err, ERR_INVALID, SETTINGS_PREFIX "%s must be %s, not \"%s\"", name, form,
                     value);
}

bool settings_check(const struct settings *s, const char *prefix, struct error *err)
{
    AUTO_JSON given = settings_export(s, (const char *const[]){prefix, NULL});
    const char *name;
    json_t *value;
    json_object_foreach (given, name, value) {
        const struct setting *row = setting_find(span_of(name));
        /* One of a family, such as a private registry's, matters only if it is in use. */
        if (row == NULL || strchr(row->name, '*') != NULL)
            continue;
        if (!check_value(row, name, json_string_value(value), err))
            return false;
    }
    return true;
}

/* A name that has no row, or a value that nobody checked, is a fault in this program. */
static const struct setting *checked_row(const struct settings *s, const char *name)
{
    const struct setting *row = setting_find(span_of(name));
    const char *value = settings_get(s, name);
    struct error err = {0};
    if (row == NULL || (value != NULL && !check_value(row, name, value, &err))) {
        log_error("%s was read without being checked", name);
        abort();
    }
    return row;
}

bool settings_switch(const struct settings *s, const char *name)
{
    checked_row(s, name);
    return index_of(settings_get(s, name), switch_words) % 2 == 1;
}

int64_t settings_number_or(const struct settings *s, const char *name, int64_t computed)
{
    uint64_t whole = 0;
    return parse_whole(checked_row(s, name), settings_get(s, name), &whole) ? (int64_t)whole
                                                                            : computed;
}

int64_t settings_number(const struct settings *s, const char *name)
{
    return settings_number_or(s, name, 0);
}

double settings_price_or(const struct settings *s, const char *name, double computed)
{
    double price = 0;
    checked_row(s, name);
    return parse_price(settings_get(s, name), &price) ? price : computed;
}

int settings_choice(const struct settings *s, const char *name)
{
    return index_of(settings_get(s, name), checked_row(s, name)->choices);
}

const char *settings_choice_name(const struct settings *s, const char *name)
{
    int index = settings_choice(s, name);
    return index < 0 ? NULL : checked_row(s, name)->choices[index];
}

void settings_list(const struct settings *s, const char *name, struct strlist *out)
{
    static const char separators[] = ", \t\r\n";
    const char *value = settings_get(s, name);
    const char *rest = value != NULL ? value : "";
    while (*(rest += strspn(rest, separators)) != '\0') {
        size_t len = strcspn(rest, separators);
        strlist_add_span(out, span_bytes(rest, len));
        rest += len;
    }
}

bool settings_url(const struct settings *s, const char *name, const char *computed, char **out,
                  struct error *err)
{
    const char *value = computed;
    if ((computed == NULL || settings_is_set(s, name)) && !settings_require(s, name, &value, err))
        return false;
    return parse_url(name, value, out, err);
}

bool settings_start_logging(const struct settings *s, const char *role, struct error *err)
{
    if (!settings_check(s, "LOG_", err))
        return false;
    log_init(role, (enum log_level)settings_choice(s, "LOG_LEVEL"));
    return true;
}
