#include "app/review/observations/lockfile.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/json.h"
#include "base/path.h"

#define MAX_URL_BYTES 500
#define MAX_PACKAGE_BYTES 214
#define MAX_KNOWN 200000
/* How far before a URL its key is looked for. */
#define KEY_REACH 24

struct lock_format {
    const char *pattern;
    /* Only a URL just after one of these counts: the rest are home pages and
     * the like. With none, all do. */
    const char *keys[4];
};

static const struct lock_format formats[] = {
    {"package-lock.json", {"\"resolved\""}},
    {"npm-shrinkwrap.json", {"\"resolved\""}},
    {"yarn.lock", {NULL}},
    {"pnpm-lock.yaml", {"tarball:", "repo:"}},
    {"Cargo.lock", {NULL}},
    {"uv.lock", {NULL}},
    {"poetry.lock", {"url ="}},
    {"Pipfile.lock", {NULL}},
    {"*requirements*.txt", {NULL}},
    {"pdm.lock", {"url =", "git ="}},
    {"Gemfile.lock", {NULL}},
    {"go.mod", {NULL}},
    {".npmrc", {NULL}},
    {".yarnrc*", {NULL}},
};

static const struct lock_format *format_of(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
        if (fnmatch(formats[i].pattern, path_name(path), 0) == 0)
            return &formats[i];
    }
    return NULL;
}

bool lockfile_is_known(const char *path)
{
    return format_of(path) != NULL;
}

struct scan {
    const struct lock_format *format;
    json_t *known; /* a set of origins, packages and their places */
    bool learning;
    bool had_sources; /* a dependency has been seen, in either text */
    struct span package;
    uint32_t line;
    void (*found)(void *context, const struct lock_move *move);
    void *context;
};

/* The part of s before `text`, or all of it. */
static struct span after_last(struct span s, const char *text)
{
    while (span_contains(s, text))
        s = span_tail(s, s.len - span_before(s, text).len - strlen(text));
    return s;
}

/* Notices the line that opens an entry in npm's, Yarn's and the TOML formats. */
static void follow_package(struct scan *scan, struct span line)
{
    struct span text = span_trim(line);
    struct span name = {0};
    /* The first version of npm's format has bare names. */
    if (span_starts(text, "\"") && span_ends(text, "{")) {
        span_skip(&text, "\"");
        name = span_before(after_last(text, "node_modules/"), "\"");
    } else if (span_skip(&line, "name = \"")) {
        name = span_before(line, "\"");
    } else if (text.data == line.data && span_ends(text, ":") && span_has_byte(text, '@')) {
        span_skip(&text, "\"");
        name = span_head(text, 1 + span_before(span_tail(text, text.len - 1), "@").len);
    } else if (!span_is(text, "},")) {
        return;
    }
    scan->package = span_head(name, MAX_PACKAGE_BYTES);
}

/* The part of a URL's path that names a package, if it has one: an npm
 * registry's package, or a git repository. */
static struct span stable_path(struct span scheme, struct span host, struct span path)
{
    path = span_before(span_before(path, "#"), "?");
    if (span_contains(path, "/-/"))
        return span_before(path, "/-/");
    if (!span_contains(scheme, "git") && !span_contains(host, "git"))
        return span_of(NULL);
    struct span rest = path;
    struct span segment = {0};
    span_take_field(&rest, '/', &segment);
    span_take_field(&rest, '/', &segment);
    return segment.len == 0
               ? path
               : span_before(span_head(path, (size_t)(segment.data - path.data) + segment.len),
                             "@");
}

/* True if the key was known. */
static bool recall(struct scan *scan, const char *key, bool learn)
{
    bool known = json_object_get(scan->known, key) != NULL;
    if (learn && json_object_size(scan->known) < MAX_KNOWN)
        json_object_set_new_nocheck(scan->known, key, json_true());
    return known;
}

static void visit_url(struct scan *scan, struct span scheme, struct span rest)
{
    struct span authority = {0};
    span_take_field(&rest, '/', &authority);
    /* What comes before an @ may be a password, or a host put there to mislead. */
    struct span host = after_last(authority, "@");
    struct span path = stable_path(scheme, host, rest);
    AUTO_FREE char *origin = xasprintf("%.*s://%.*s", SPAN_ARG(scheme), SPAN_ARG(host));
    AUTO_FREE char *place = xasprintf("%s%s%.*s", origin, path.len > 0 ? "/" : "", SPAN_ARG(path));
    AUTO_FREE char *package = xasprintf("package %.*s", SPAN_ARG(scan->package));
    AUTO_FREE char *pair = xasprintf("%s at %s", package, place);

    bool known_origin = recall(scan, origin, true);
    bool known_package = recall(scan, package, scan->learning) && scan->package.len > 0;
    bool known_pair = recall(scan, pair, true);
    /* The first dependency of a project has to come from some registry. */
    bool is_registry = span_starts(scheme, "registry+") ||
                       (span_is(scheme, "https") && span_contains(rest, "/-/"));
    bool new_origin = !known_origin && (scan->had_sources || !is_registry);
    scan->had_sources = true;
    if (!scan->learning && (new_origin || (known_package && !known_pair)))
        scan->found(scan->context, &(struct lock_move){scan->package, place, scan->line});
}

static bool follows_key(const struct lock_format *format, struct span lead)
{
    for (size_t i = 0; format->keys[i] != NULL; i++) {
        if (span_contains(span_tail(lead, KEY_REACH), format->keys[i]))
            return true;
    }
    return format->keys[0] == NULL;
}

static size_t scheme_length(struct span lead)
{
    size_t len = 0;
    while (len < MIN_OF(lead.len, KEY_REACH) &&
           (isalpha((unsigned char)lead.data[lead.len - len - 1]) ||
            lead.data[lead.len - len - 1] == '+'))
        len++;
    return len;
}

/* "a/b v1 => c/d v2" takes a module from another. One that starts with a dot is a folder. */
static void scan_go_replacement(struct scan *scan, struct span line)
{
    line = span_before(line, "//");
    struct span from = span_trim(span_before(line, "=>"));
    struct span to = span_before(span_trim(after_last(line, "=>")), " ");
    if (!span_contains(line, "=>") || span_starts(to, "."))
        return;
    span_skip(&from, "replace ");
    from = span_head(span_before(span_trim(from), " "), MAX_PACKAGE_BYTES);
    AUTO_FREE char *place = span_dup(span_head(to, MAX_URL_BYTES));
    AUTO_FREE char *pair = xasprintf("%.*s at %s", SPAN_ARG(from), place);
    if (!recall(scan, pair, true) && !scan->learning && !span_is(from, place))
        scan->found(scan->context, &(struct lock_move){from, place, scan->line});
}

static void scan_line(struct scan *scan, struct span line)
{
    if (span_starts(span_trim(line), "#"))
        return;
    follow_package(scan, line);
    line = span_before(line, " # ");
    for (struct span lead = span_before(line, "://"); lead.len < line.len;
         lead = span_before(line, "://")) {
        line = span_tail(line, line.len - lead.len - strlen("://"));
        size_t len = 0;
        while (len < MIN_OF(line.len, MAX_URL_BYTES) && strchr("\"' \t,}", line.data[len]) == NULL)
            len++;
        size_t scheme = scheme_length(lead);
        if (follows_key(scan->format, span_head(lead, lead.len - scheme)))
            visit_url(scan, span_tail(lead, scheme), span_head(line, len));
        line = span_tail(line, line.len - len);
    }
}

static void scan_text(struct scan *scan, struct span text)
{
    scan->package = span_of(NULL);
    scan->line = 1;
    bool go = strcmp(scan->format->pattern, "go.mod") == 0;
    for (struct span line; span_take_line(&text, &line); scan->line++)
        (go ? scan_go_replacement : scan_line)(scan, line);
}

void lockfile_compare(const char *path, struct span before, struct span after,
                      void (*found)(void *context, const struct lock_move *move), void *context)
{
    AUTO_JSON known = json_object();
    struct scan scan = {
        .format = format_of(path),
        .known = known,
        .learning = true,
        /* npm can be told to leave the URLs out. */
        .had_sources = span_contains(before, "node_modules/"),
        .found = found,
        .context = context,
    };
    if (scan.format == NULL)
        return;
    scan_text(&scan, before);
    scan.learning = false;
    scan_text(&scan, after);
}
