#include "app/review/gateway/github_url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/gateway/url_path.h"
#include "base/text.h"
#include "sandbox/wire/egress.h"

#define NAME_MAX_BYTES 100
#define API_HOST "api.github.com"

static const struct {
    const char *host;
    const char *in_mirror;
} sites[SITE_COUNT] = {
    [SITE_WEB] = {"github.com", ""},
    [SITE_CODELOAD] = {"codeload.github.com", "/codeload"},
    [SITE_RAW] = {"raw.githubusercontent.com", "/raw"},
};

/* How the path goes on after the repository's name. The API would only redirect, and allows
 * an anonymous caller sixty requests an hour, so its archives are asked for where they are. */
static const struct form {
    const char *host;
    const char *start;
    enum github_site site;
    const char *start_there; /* NULL for the same */
} forms[] = {
    {"github.com", "releases/download/", SITE_WEB, NULL},
    {"github.com", "releases/latest/download/", SITE_WEB, NULL},
    {"github.com", "archive/", SITE_WEB, NULL},
    {"github.com", "tarball/", SITE_WEB, NULL},
    {"github.com", "zipball/", SITE_WEB, NULL},
    {"github.com", "raw/", SITE_WEB, NULL},
    {"codeload.github.com", "", SITE_CODELOAD, NULL},
    {"raw.githubusercontent.com", "", SITE_RAW, NULL},
    {API_HOST, "tarball/", SITE_CODELOAD, "legacy.tar.gz/"},
    {API_HOST, "zipball/", SITE_CODELOAD, "legacy.zip/"},
};

void github_url_release(struct github_url *url)
{
    free(TAKE(url->repository));
    free(TAKE(url->path));
}

bool github_url_has_host(const char *host)
{
    for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
        if (strcmp(forms[i].host, host) == 0)
            return true;
    }
    return false;
}

char *github_url_site(enum github_site site, const char *mirror)
{
    if (mirror != NULL)
        return xasprintf("%s%s", mirror, sites[site].in_mirror);
    return xasprintf("https://%s", sites[site].host);
}

static bool take_name(struct span *rest, struct span *out)
{
    return span_take_field(rest, '/', out) && out->len <= NAME_MAX_BYTES &&
           text_is_name(*out, "-_.");
}

static char *repository_of(struct span owner, struct span name)
{
    if (span_ends(name, ".git"))
        name.len -= strlen(".git");
    char *repository = xasprintf("github.com/%.*s/%.*s", SPAN_ARG(owner), SPAN_ARG(name));
    for (char *c = repository; *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);
    return repository;
}

/* A tag can be moved, so of archives only that of a commit's id stays as it is. */
static bool never_changes(const struct form *form, struct span rest)
{
    if (strcmp(form->start, "releases/download/") == 0)
        return url_path_is_package_file(rest, false);
    struct span format;
    if (form->site == SITE_CODELOAD && form->start_there == NULL)
        span_take_field(&rest, '/', &format);
    return form->site == SITE_CODELOAD && text_is_git_id(rest);
}

static bool parse_file(struct span host, const char *top, struct span path, struct github_url *out)
{
    for (const struct form *form = forms; form < forms + ARRAY_LEN(forms); form++) {
        struct span rest = path;
        if (!span_is(host, form->host) || !span_skip(&rest, form->start) || rest.len == 0)
            continue;
        const char *start = form->start_there != NULL ? form->start_there : form->start;
        out->content = never_changes(form, rest) ? CONTENT_FIXED_FILE : CONTENT_FILE;
        out->site = form->site;
        out->path = xasprintf("%s/%s%.*s", top, start, SPAN_ARG(rest));
        return true;
    }
    return false;
}

bool github_url_parse(const char *origin, struct span path, struct github_url *out)
{
    struct span host = span_of(origin), owner, name;
    AUTO_BUF decoded = BUF_INIT(EGRESS_HEAD_MAX);
    if (!span_skip(&host, "https://") && !span_skip(&host, "http://"))
        return false;
    if (!url_path_decode(path, &decoded) ||
        !span_skip(&path, span_is(host, API_HOST) ? "/repos/" : "/") || !take_name(&path, &owner) ||
        !take_name(&path, &name))
        return false;

    AUTO_FREE char *top = xasprintf("/%.*s/%.*s", SPAN_ARG(owner), SPAN_ARG(name));
    struct github_url url = {0};
    if (span_is(host, sites[SITE_WEB].host) && path.len == 0)
        url = (struct github_url){.content = CONTENT_REPOSITORY, .path = TAKE(top)};
    else if (span_is(host, API_HOST) && span_starts(path, "commits/"))
        url.content = CONTENT_SHORT_CUT;
    else if (!parse_file(host, top, path, &url))
        return false;
    url.repository = repository_of(owner, name);
    *out = url;
    return true;
}
