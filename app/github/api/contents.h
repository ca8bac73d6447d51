/* contents.h: reading a file with a token alone, for a process without the App's key. */
#pragma once

#include "app/github/api/client.h"

/* Appends the file at `commit` to out, whose ceiling is the size cap, up to 1 MiB.
 * `api_url` is the repository in GitHub's API, and `http` may be NULL.
 * A file that is shown to be absent, or a folder, is ERR_NOT_FOUND. One past the cap is
 * ERR_TOO_BIG. client.h describes the other errors. */
MUST_USE bool github_read_file(const struct http_options *http, const char *api_url,
                               const char *token, const char *commit, const char *path,
                               struct buf *out, struct error *err);

/* The same, through a repository's client. */
MUST_USE bool github_read_file_by(struct github_client *client, const char *commit,
                                  const char *path, struct buf *out, struct error *err);
