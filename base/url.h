/* url.h: HTTP and HTTPS URLs, split by the parser that will also fetch them. */
#pragma once

#include "base/base.h"

struct url {
    bool https;
    char *host; /* in lower case; an IPv6 address keeps its brackets */
    unsigned port;
    char *origin;   /* scheme://host, with the port unless it is the usual one */
    char *path;     /* still percent-encoded, dot segments resolved */
    char *query;    /* NULL without one */
    char *userinfo; /* "user:password", decoded; NULL without one */
};

/* AUTO_URL url = {0}; */
#define AUTO_URL __attribute__((cleanup(url_release))) struct url

void url_release(struct url *url);

/* Errors do not quote the text, which may hold a password. */
MUST_USE bool url_parse(const char *text, struct url *out, struct error *err);

/* The same for a reference, such as a Location header, relative to `base`. */
MUST_USE bool url_resolve(const char *base, const char *reference, struct url *out,
                          struct error *err);

/* Origin, path and query, without userinfo. The caller frees it. */
NONNULL_RESULT char *url_to_string(const struct url *url);

bool url_is_loopback(const struct url *url);
