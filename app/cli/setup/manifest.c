#include "app/cli/setup/manifest.h"

#include "app/github/api/client.h"
#include "app/github/api/needs.h"
#include "base/text.h"

#define PAGE_MAX_BYTES (256 * KIB)
#define PAGE_PATIENCE_MS (15 * SECOND_MS)
#define PAGE_PAUSE_MS 250
#define PROBE_TIMEOUT_MS (30 * SECOND_MS)

static void add_attribute(struct buf *out, struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (span_has_byte(span_of("&'<>"), text.data[i]))
            buf_addf(out, "&#%d;", text.data[i]);
        else
            buf_add_byte(out, text.data[i]);
    }
}

static json_t *new_manifest(const struct manifest *m)
{
    /* GitHub insists on a home page. The owner's reveals nothing about this host. */
    AUTO_FREE char *home =
        xasprintf("%s/%s", m->web_url, m->organization == NULL ? "" : m->organization);
    json_t *permissions = github_needed_permissions();
    if (m->for_rulesets)
        json_put_str(permissions, GITHUB_RULESET_PERMISSION, "write");
    return json_pack(
        "{s:o, s:s, s:s, s:{s:s}, s:s, s:b, s:o, s:o}", "name", json_text(span_of(m->name)),
        "description", "Reviews pull requests by running them in microVMs.", "url", home,
        "hook_attributes", "url", m->webhook_url, "redirect_url", m->return_url, "public",
        m->is_public, "default_permissions", permissions, "default_events", github_needed_events());
}

char *manifest_page(const struct manifest *m)
{
    AUTO_JSON manifest = new_manifest(m);
    AUTO_BUF json = BUF_INIT(PAGE_MAX_BYTES);
    json_add_to_buf(&json, manifest);
    bool personal = m->organization == NULL;
    AUTO_FREE char *action =
        xasprintf("%s%s%s/settings/apps/new?state=%s", m->web_url,
                  personal ? "" : "/organizations/", personal ? "" : m->organization, m->state);

    AUTO_BUF page = BUF_INIT(PAGE_MAX_BYTES);
    buf_add_str(&page, "<!doctype html><meta charset='utf-8'><title>glovebox setup</title>"
                       "<form method='post' action='");
    add_attribute(&page, span_of(action));
    buf_add_str(&page, "'><input type='hidden' name='manifest' value='");
    add_attribute(&page, buf_span(&json));
    buf_add_str(&page, "'><p>Sign in to GitHub first. If it asks you to sign in on the way, it "
                       "loses this form: come back here and press the button again.</p>"
                       "<p>GitHub will ask you to confirm the App's name.</p>"
                       "<button>Create the App on GitHub</button></form>");
    return buf_take(&page);
}

bool manifest_try_api(const char *api_url, struct http_options http, struct error *err)
{
    AUTO(http_client) client = http_client_new(&http);
    AUTO_FREE char *url = xasprintf("%s/", api_url);
    AUTO_HTTP_RESPONSE response = {0};
    struct http_request request = {
        .method = "GET", .url = url, .by = deadline_in(PROBE_TIMEOUT_MS), .body_limit = MIB};
    return http_send(client, &request, &response, err) ||
           error_wrap(err, "cannot reach GitHub (see GLOVEBOX_GITHUB_URL, GLOVEBOX_PROXY and "
                           "GLOVEBOX_CA_FILE)");
}

bool manifest_await_page(const char *url, struct http_options http)
{
    AUTO(http_client) client = http_client_new(&http);
    struct http_request request = {
        .method = "GET", .url = url, .by = deadline_in(PAGE_PATIENCE_MS), .body_limit = 4 * MIB};
    while (!deadline_passed(request.by)) {
        AUTO_HTTP_RESPONSE response = {0};
        struct error err = {0};
        if (!http_send(client, &request, &response, &err))
            return false;
        if (response.status != 404)
            return true;
        deadline_sleep(deadline_in(PAGE_PAUSE_MS));
    }
    return false;
}

bool manifest_convert(const char *api_url, struct http_options http, const char *code, json_t **out,
                      struct error *err)
{
    if (!text_is_name(span_of(code), "-_"))
        return error_set(err, ERR_INVALID, "that address holds no code");
    AUTO_GITHUB_CLIENT client = {.url = xstrdup(api_url), .http = http};
    AUTO_FREE char *path = xasprintf("/app-manifests/%s/conversions", code);
    AUTO_JSON app = NULL;
    if (!github_call(&client, &(struct github_call){.method = "POST", .path = path}, &app, err))
        return error_wrap(err, "fetching the App's key");
    if (json_int_at(app, "id", 0) <= 0 || json_span_at(app, "pem").len == 0)
        return error_set(err, ERR_PROTOCOL, "GitHub's answer holds no key");
    *out = TAKE(app);
    return true;
}
