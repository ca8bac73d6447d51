#include "app/review/gateway/download_hosts.h"

#include <stdlib.h>
#include <string.h>

#define DOCUMENT_MAX_BYTES (4 * MIB)
#define CRATES_CONFIG_MAX_BYTES (64 * KIB)

/* Any index that stands in for PyPI has pip. */
#define PYPI_DOCUMENT "/pip/"
#define CRATES_DOCUMENT "/config.json"

/* A Go proxy has no metadata, and shows where it keeps large modules only by
 * redirecting a request for one. */
#define GO_LARGE_MODULE "/google.golang.org/api/@v/v0.162.0.zip"

bool download_hosts_guess(const char *target, enum ecosystem *out)
{
    static const struct {
        const char *ending;
        enum ecosystem ecosystem;
    } files[] = {
        {".whl", ECO_PYPI},     {".metadata", ECO_PYPI}, {".tar.gz", ECO_PYPI},
        {".tar.bz2", ECO_PYPI}, {".zip", ECO_PYPI},      {"/download", ECO_CRATES},
        {".crate", ECO_CRATES},
    };
    struct span path = span_bytes(target, strcspn(target, "?"));
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        if (span_ends(path, files[i].ending)) {
            *out = span_contains(path, "/@v/") ? ECO_GO : files[i].ecosystem;
            return true;
        }
    }
    return false;
}

/* "dl" is a folder, or a template whose fixed part ends at the last slash before a brace. */
static char *crates_folder(const struct buf *document)
{
    struct error err = {0};
    AUTO_JSON config = NULL;
    if (document->len > CRATES_CONFIG_MAX_BYTES || !json_parse(buf_span(document), &config, &err))
        return NULL;
    const char *dl = json_str_at(config, "dl");
    if (dl == NULL)
        return NULL;
    struct span fixed = span_bytes(dl, strcspn(dl, "{"));
    while (strchr(dl, '{') != NULL && fixed.len > 0 && !span_ends(fixed, "/"))
        fixed.len--;
    return span_dup(fixed);
}

static char *first_file_link(const char *page)
{
    static const char attribute[] = "href=\"";
    while ((page = strstr(page, attribute)) != NULL) {
        page += strlen(attribute);
        struct span link = span_bytes(page, strcspn(page, "\"#?"));
        if (span_ends(link, ".whl") || span_ends(link, ".tar.gz"))
            return span_dup(link);
    }
    return NULL;
}

/* The first folder of a file's URL that the page's URL does not share. */
static char *folder_of_link(const char *url, const char *link)
{
    struct error err = {0};
    AUTO_URL file = {0};
    if (link == NULL || !url_resolve(url, link, &file, &err) || file.userinfo != NULL)
        return NULL;
    char *folder = xasprintf("%s%s", file.origin, file.path);
    char *end = folder + strlen(file.origin);
    for (char *next; (next = strchr(end + 1, '/')) != NULL;) {
        end = next;
        if (strncmp(folder, url, (size_t)(end - folder) + 1) != 0)
            break;
    }
    *end = '\0';
    return folder;
}

/* Frees the folder, which may be NULL. */
static char *into_prefix(char *folder)
{
    struct error err = {0};
    char *prefix = NULL;
    bool valid = folder != NULL && gateway_config_prefix(folder, &prefix, &err);
    free(folder);
    return valid ? prefix : NULL;
}

char *download_hosts_parse(enum ecosystem ecosystem, const char *url, const struct buf *document)
{
    if (ecosystem == ECO_CRATES)
        return into_prefix(crates_folder(document));
    AUTO_FREE char *link = first_file_link(buf_str(document));
    return into_prefix(folder_of_link(url, link));
}

static bool collect(void *context, struct span bytes, struct error *err)
{
    buf_add(context, bytes);
    return buf_check(context, "the registry's metadata", err);
}

/* A registry elsewhere must not point the gateway at the host's own services. */
static bool may_name(const struct url *index, const char *prefix)
{
    struct error err = {0};
    AUTO_URL files = {0};
    return url_parse(prefix, &files, &err) && (files.https || !index->https) &&
           (!url_is_loopback(&files) || url_is_loopback(index));
}

/* No credentials are sent: what a private registry allows is up to its settings alone. */
bool download_hosts_learn(struct allowlist *allowlist, enum ecosystem ecosystem,
                          struct upstream *upstream, struct exchange *x, struct error *err)
{
    static const char *const paths[ECO_COUNT] = {
        [ECO_PYPI] = PYPI_DOCUMENT, [ECO_CRATES] = CRATES_DOCUMENT, [ECO_GO] = GO_LARGE_MODULE};
    const char *index = allowlist_upstream(allowlist, ecosystem);
    if (index == NULL)
        return true;
    AUTO_FREE char *url = xasprintf("%s%s", index, paths[ecosystem]);
    const char *headers[] = {ecosystem == ECO_PYPI ? "Accept: text/html" : NULL, NULL};
    bool by_redirect = ecosystem == ECO_GO;
    AUTO_BUF document = BUF_INIT(by_redirect ? 0 : DOCUMENT_MAX_BYTES);
    struct http_request request = {.method = "GET",
                                   .url = url,
                                   .headers = headers,
                                   .decompress = true,
                                   .on_body = collect,
                                   .context = &document};
    AUTO_URL parsed = {0};
    AUTO_HTTP_RESPONSE response = {0};
    if (!url_parse(url, &parsed, err))
        return false;
    if (!upstream_send(upstream, x, &request, &response, err) && !document.overflowed)
        return false;
    if (response.status >= 500 || response.status == 429)
        return error_set(err, ERR_UNAVAILABLE, "%s answered %d", parsed.host, response.status);
    AUTO_FREE char *prefix = NULL;
    if (!by_redirect)
        prefix = download_hosts_parse(ecosystem, url, &document);
    else if (upstream_redirects(&response))
        prefix = into_prefix(folder_of_link(url, http_header(&response, "Location")));
    if (prefix != NULL && may_name(&parsed, prefix))
        allowlist_allow(allowlist, prefix);
    return true;
}
