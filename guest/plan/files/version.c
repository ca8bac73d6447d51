#include "guest/plan/files/version.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/buf.h"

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
        uint64_t part = 0;
        if (!span_take_decimal(text, &part))
            return false;
        if (out->count < PARTS)
            out->parts[out->count++] = part;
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

/* How many leading parts a ~ or ^ keeps. */
static size_t fixed_parts(const char *sign, const struct version *want)
{
    if (strcmp(sign, "^") == 0)
        return want->parts[0] == 0 ? 2 : 1;
    if (strcmp(sign, "~") == 0)
        return 2;
    if (strcmp(sign, "~=") == 0 || strcmp(sign, "~>") == 0)
        return MAX_OF(want->count, 2) - 1;
    return 0;
}

static bool holds(const char *sign, const struct version *have, const struct version *want)
{
    int order = compare(have, want, want->count);
    size_t fixed = fixed_parts(sign, want);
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
    static const char *const signs[] = {">=", "<=", "==", "!=", "~=", "~>",
                                        ">",  "<",  "=",  "^",  "~"};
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

bool version_is_floor(struct span range)
{
    return !version_is_outside(span_of("9999.0.0"), range);
}

static void add_parts(struct buf *out, const char *sign, const struct version *version,
                      size_t count, const char *ending)
{
    buf_add_str(out, sign);
    for (size_t i = 0; i < count; i++)
        buf_addf(out, "%s%" PRIu64, i == 0 ? "" : ".", version->parts[i]);
    buf_add_str(out, ending);
}

static void add_condition(struct buf *out, const char *sign, struct version want)
{
    size_t fixed = MIN_OF(fixed_parts(sign, &want), want.count);
    if (want.count == 0) {
        buf_add_str(out, ">=0");
    } else if (fixed > 0) {
        add_parts(out, ">=", &want, want.count, ",");
        add_parts(out, "", &want, fixed, ".*");
    } else if (strcmp(sign, "<=") == 0 || strcmp(sign, ">") == 0) {
        want.parts[want.count - 1]++;
        add_parts(out, sign[0] == '<' ? "<" : ">=", &want, want.count, "");
    } else if (sign[0] == '<' || sign[0] == '>') {
        add_parts(out, sign, &want, want.count, "");
    } else {
        add_parts(out, sign[0] == '!' ? sign : "", &want, want.count, ".*");
    }
}

char *version_for_conda(struct span range)
{
    AUTO_BUF spec = BUF_INIT(KIB);
    for (struct span choice; span_take_field(&range, '|', &choice); span_skip(&range, "|")) {
        const char *separator = spec.len == 0 ? "" : "|";
        for (choice = span_trim(choice); choice.len > 0; choice = span_trim(choice)) {
            const char *sign = take_sign(&choice);
            choice = span_trim(choice);
            struct version want;
            if (!take_version(&choice, &want))
                return NULL;
            buf_add_str(&spec, separator);
            add_condition(&spec, span_starts(choice, " - ") ? ">=" : sign, want);
            separator = ",";
            span_skip(&choice, ",");
        }
    }
    return spec.len == 0 || spec.overflowed ? NULL : buf_take(&spec);
}

uint64_t version_rank(struct span text)
{
    struct version version;
    if (!take_version(&text, &version) || text.len > 0)
        return 0;
    uint64_t rank = 0;
    for (size_t i = 0; i < PARTS; i++)
        rank = rank * 1000 + MIN_OF(version.parts[i], 999);
    return rank;
}
