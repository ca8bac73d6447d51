#include "app/review/plan/version.h"

#include <ctype.h>
#include <string.h>

#define PARTS 3

/* "20.x" has one part. */
struct version {
    uint64_t parts[PARTS];
    size_t count;
};

struct span version_find(struct span text)
{
    for (size_t start = 0, end = 0; start < text.len; start = end + 1) {
        for (end = start; end < text.len; end++) {
            if (!isdigit((unsigned char)text.data[end]) && (text.data[end] != '.' || end == start))
                break;
        }
        struct span found = span_bytes(text.data + start, end - start);
        if (span_has_byte(found, '.'))
            return found;
    }
    return span_of(NULL);
}

static bool take_version(struct span *text, struct version *out)
{
    *out = (struct version){0};
    span_skip(text, "v");
    do {
        if (span_skip(text, "x") || span_skip(text, "*"))
            continue;
        if (out->count == PARTS || !span_take_decimal(text, &out->parts[out->count++]))
            return false;
    } while (span_skip(text, "."));
    return true;
}

static int compare(const struct version *have, const struct version *want, size_t parts)
{
    for (size_t i = 0; i < parts; i++) {
        if (have->parts[i] != want->parts[i])
            return have->parts[i] < want->parts[i] ? -1 : 1;
    }
    return 0;
}

static bool holds(const char *sign, const struct version *have, const struct version *want)
{
    int order = compare(have, want, want->count);
    size_t fixed = 0; /* how many leading parts a ~ or ^ keeps */
    if (strcmp(sign, "^") == 0)
        fixed = want->parts[0] == 0 ? 2 : 1;
    else if (strcmp(sign, "~") == 0)
        fixed = 2;
    else if (strcmp(sign, "~=") == 0)
        fixed = MAX_OF(want->count, 2) - 1;
    if (fixed > 0)
        return order >= 0 && compare(have, want, MIN_OF(fixed, want->count)) == 0;
    if (sign[0] == '!')
        return order != 0;
    if (order == 0)
        return sign[0] == '\0' || strchr(sign, '=') != NULL;
    return sign[0] == (order < 0 ? '<' : '>');
}

static const char *take_sign(struct span *text)
{
    static const char *const signs[] = {">=", "<=", "==", "!=", "~=", ">", "<", "=", "^", "~"};
    /* "18 - 20" reads as ">=18 <=20". */
    if (span_skip(text, "- "))
        return "<=";
    for (size_t i = 0; i < ARRAY_LEN(signs); i++) {
        if (span_skip(text, signs[i]))
            return signs[i];
    }
    return "";
}

/* All of a list of conditions. One that is not understood holds. */
static bool meets(const struct version *have, struct span conditions)
{
    bool met = true;
    for (conditions = span_trim(conditions); conditions.len > 0;
         conditions = span_trim(conditions)) {
        const char *sign = take_sign(&conditions);
        conditions = span_trim(conditions);
        struct version want;
        if (!take_version(&conditions, &want))
            return true;
        if (span_starts(conditions, " - "))
            sign = ">=";
        met = met && holds(sign, have, &want);
        span_skip(&conditions, ",");
    }
    return met;
}

bool version_is_outside(struct span version, struct span range)
{
    struct version have;
    if (!take_version(&version, &have) || span_trim(range).len == 0)
        return false;
    for (struct span choice; span_take_field(&range, '|', &choice); span_skip(&range, "|")) {
        if (meets(&have, choice))
            return false;
    }
    return true;
}
