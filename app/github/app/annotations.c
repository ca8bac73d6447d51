#include "app/github/app/annotations.h"

#include <inttypes.h>

#include "app/github/app/internal.h"

struct annotated_check {
    struct github_repo *repo;
    const char *path;
};

static bool has_annotations(void *context, bool *out, struct error *err)
{
    const struct annotated_check *check = context;
    struct github_call call = {
        .path = check->path, .scope = SCOPE_CHECKS_WRITE, .presence = GITHUB_KNOWN_THERE};
    AUTO_JSON run = NULL;
    if (!github_call(github_repo_client(check->repo), &call, &run, err))
        return error_wrap(err, "reading the check run");
    *out = json_int_at(run, "output.annotations_count", 0) > 0;
    return true;
}

bool github_check_annotate(struct github_repo *repo, int64_t id,
                           const struct github_check_page *page, json_t *annotations,
                           struct error *err)
{
    if (json_array_size(annotations) == 0)
        return true;
    AUTO_FREE char *path = xasprintf("/check-runs/%" PRId64, id);
    struct annotated_check check = {repo, path};
    bool is_done = false;
    if (!has_annotations(&check, &is_done, err))
        return false;
    if (is_done)
        return true;

    AUTO_JSON body =
        json_pack("{s{so so sO}}", "output", "title", json_text(span_of(page->title)), "summary",
                  json_text(span_of(page->summary)), "annotations", annotations);
    struct github_call call = {
        .method = "PATCH",
        .path = path,
        .scope = SCOPE_CHECKS_WRITE,
        .presence = GITHUB_KNOWN_THERE,
        .body = body,
        .has_landed = has_annotations,
        .context = &check,
    };
    return github_call(github_repo_client(repo), &call, NULL, err) ||
           error_wrap(err, "annotating the check run");
}
