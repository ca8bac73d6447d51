/* github_url.h: the URLs by which one public repository on github.com can be read. Pure. */
#pragma once

#include "base/span.h"

#define GITHUB_ORIGIN "https://github.com"

enum github_site { SITE_WEB, SITE_CODELOAD, SITE_RAW, SITE_COUNT };

enum github_content {
    CONTENT_REPOSITORY, /* the repository itself, for git */
    CONTENT_FILE,
    CONTENT_FIXED_FILE, /* one that never changes */
    CONTENT_SHORT_CUT,  /* a question to the API, without which the client uses git */
};

struct github_url {
    char *repository; /* "github.com/owner/name", in lower case */
    enum github_content content;
    enum github_site site; /* where to ask, */
    char *path;            /* and for what */
};

/* AUTO_GITHUB_URL url = {0}; */
#define AUTO_GITHUB_URL __attribute__((cleanup(github_url_release))) struct github_url
void github_url_release(struct github_url *url);

/* `origin` is as in struct url. False for any other page, and for a path with a query. */
bool github_url_parse(const char *origin, struct span path, struct github_url *out);

/* True if github_url_parse() accepts some URL of that host. */
bool github_url_has_host(const char *host);

/* A site's prefix, for the caller to free. A `mirror`, which may be NULL, is laid out as
 * GitHub Enterprise Server is. */
NONNULL_RESULT char *github_url_site(enum github_site site, const char *mirror);
