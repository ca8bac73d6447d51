#include "app/github/api/contents.h"

#include <openssl/evp.h>

#include "app/github/api/client.h"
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

bool github_read_file(const struct http_options *http, const char *api_url, const char *token,
                      const char *commit, const char *path, struct buf *out, struct error *err)
{
    AUTO_GITHUB_CLIENT client = {.url = xstrdup(api_url), .token = token};
    if (http != NULL)
        client.http = *http;
    AUTO_BUF target = BUF_INIT(PATH_MAX_BYTES);
    buf_add_str(&target, "/contents/");
    text_add_url_escaped(&target, span_of(path), "/");
    buf_add_str(&target, "?ref=");
    text_add_url_escaped(&target, span_of(commit), "");

    AUTO_JSON file = NULL;
    if (!buf_check(&target, "the path", err) ||
        !github_call(&client, &(struct github_call){.path = buf_str(&target)}, &file, err) ||
        !add_file(out, file, err))
        return error_wrap(err, "reading %s", path);
    return true;
}
