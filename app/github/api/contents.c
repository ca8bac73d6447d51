#include "app/github/api/contents.h"

#include <openssl/evp.h>

#include "base/text.h"

#define PATH_MAX_BYTES (8 * KIB)

/* GitHub breaks its base64 into lines of whole groups. */
static bool add_decoded(struct buf *out, struct span base64, struct error *err)
{
    for (struct span line; span_take_line(&base64, &line);) {
        AUTO_FREE unsigned char *bytes = xcalloc(line.len + 1, 1);
        int len = EVP_DecodeBlock(bytes, (const unsigned char *)line.data, (int)line.len);
        int padding = span_ends(line, "==") ? 2 : span_ends(line, "=");
        if (len < padding)
            return error_set(err, ERR_PROTOCOL, "GitHub's answer is not base64");
        buf_add(out, span_bytes(bytes, (size_t)(len - padding)));
    }
    return buf_check(out, "the file", err);
}

static bool add_file(struct buf *out, const json_t *file, struct error *err)
{
    if (!json_is_at(file, "type", "file"))
        return error_set(err, ERR_NOT_FOUND, "not a file");
    if (!json_is_at(file, "encoding", "base64"))
        return error_set(err, ERR_TOO_BIG, "the file exceeds %zu bytes", MIN_OF(out->limit, MIB));
    return add_decoded(out, json_span_at(file, "content"), err);
}

struct lookup {
    struct github_client *client;
    const char *commit;
};

static bool get(struct lookup at, struct span path, enum github_presence presence, json_t **out,
                struct error *err)
{
    AUTO_BUF target = BUF_INIT(PATH_MAX_BYTES);
    buf_add_str(&target, path.len > 0 ? "/contents/" : "/contents");
    text_add_url_escaped(&target, path, "/");
    buf_add_str(&target, "?ref=");
    text_add_url_escaped(&target, span_of(at.commit), "");
    struct github_call call = {
        .path = buf_str(&target), .scope = SCOPE_CONTENTS_READ, .presence = presence};
    return buf_check(&target, "the path", err) && github_call(at.client, &call, out, err);
}

static bool get_known(struct lookup at, struct span path, json_t **out, struct error *err)
{
    if (get(at, path, GITHUB_KNOWN_THERE, out, err))
        return true;
    if (err->kind == ERR_NOT_FOUND)
        return error_set(err, ERR_UNAVAILABLE, "GitHub does not serve the commit %.12s", at.commit);
    return false;
}

static bool lists(const json_t *folder, struct span name)
{
    AUTO_FREE char *wanted = span_dup(name);
    for (size_t i = 0; i < json_array_size(folder); i++) {
        if (json_is_at(json_array_get(folder, i), "name", wanted))
            return true;
    }
    return false;
}

/* GitHub also answers 404 for a commit or a token that it does not know yet. Only a
 * folder that it lists shows that a file is absent. */
static bool walk_down(struct lookup at, const char *path, json_t **out, struct error *err)
{
    struct span rest = span_of(path), folder = span_head(rest, 0);
    for (struct span name; span_take_field(&rest, '/', &name);) {
        AUTO_JSON listing = NULL;
        if (!get_known(at, folder, &listing, err))
            return false;
        if (!lists(listing, name))
            return error_set(err, ERR_NOT_FOUND, "there is no such file");
        folder.len = (size_t)(name.data - path) + name.len;
    }
    return get_known(at, folder, out, err);
}

bool github_read_file_by(struct github_client *client, const char *commit, const char *path,
                         struct buf *out, struct error *err)
{
    struct lookup at = {client, commit};
    AUTO_JSON file = NULL;
    bool found = get(at, span_of(path), GITHUB_OFTEN_ABSENT, &file, err);
    if (!found && err->kind == ERR_NOT_FOUND)
        found = walk_down(at, path, &file, err);
    if (!found || !add_file(out, file, err))
        return error_wrap(err, "reading %s", path);
    return true;
}

bool github_read_file(const struct http_options *http, const char *api_url, const char *token,
                      const char *commit, const char *path, struct buf *out, struct error *err)
{
    AUTO_GITHUB_CLIENT client = {.url = xstrdup(api_url), .token = token};
    client.trials[SCOPE_CONTENTS_READ].young_until = deadline_in(GITHUB_TOKEN_YOUNG_MS);
    if (http != NULL)
        client.http = *http;
    return github_read_file_by(&client, commit, path, out, err);
}
