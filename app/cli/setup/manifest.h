/* manifest.h: GitHub's way to create an App from a description of it.
 * A browser posts the manifest, GitHub sends it back with a code, and the code
 * buys the App's secrets, once. */
#pragma once

#include "base/http.h"
#include "base/json.h"

struct manifest {
    const char *web_url;
    const char *organization; /* NULL for the person's own account */
    const char *name;
    const char *webhook_url;
    bool is_public;
    bool for_rulesets;
    const char *return_url;
    const char *state; /* comes back with the code, to show that it is ours */
};

/* A page with a button that posts the manifest. The caller frees it. */
NONNULL_RESULT char *manifest_page(const struct manifest *manifest);

/* Fails if the API does not answer at all. */
MUST_USE bool manifest_try_api(const char *api_url, struct http_options http, struct error *err);

/* A new App's page can be a few seconds late. False if it is still not there after some. */
bool manifest_await_page(const char *url, struct http_options http);

/* *out has at least `id` and `pem`. */
MUST_USE bool manifest_convert(const char *api_url, struct http_options http, const char *code,
                               json_t **out, struct error *err);
