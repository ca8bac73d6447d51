#include "app/github/app/pulls.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/github/app/internal.h"
#include "base/text.h"

#define OPEN_PULLS "/pulls?state=open&sort=created&direction=asc&per_page=100"
#define PATH_MAX_BYTES (8 * KIB)

static bool copy_sha(const json_t *root, const char *path, char out[static GITHUB_SHA_SIZE],
                     struct error *err)
{
    const char *sha = json_str_at(root, path);
    if (!github_require_sha(sha, err))
        return false;
    memcpy(out, sha, strlen(sha) + 1);
    return true;
}

/* For what an event or an earlier answer has named. */
static bool get(struct github_repo *repo, enum github_scope scope, const char *path, json_t **out,
                struct error *err)
{
    struct github_call call = {.path = path, .scope = scope, .presence = GITHUB_KNOWN_THERE};
    return github_call(github_repo_client(repo), &call, out, err);
}

/* A NUL would hide the rest of the text from a C string. */
static char *text_at(const json_t *root, const char *path)
{
    AUTO_BUF text = BUF_INIT(MIB);
    text_add_utf8(&text, json_span_at(root, path));
    return buf_take(&text);
}

static bool is_from_fork(const json_t *pull)
{
    return json_int_at(pull, "head.repo.id", -1) != json_int_at(pull, "base.repo.id", -2);
}

void github_pull_release(struct github_pull *pull)
{
    free(pull->title);
    free(pull->body);
    free(pull->author);
    strlist_release(&pull->labels);
    free(pull->head_ref);
    free(pull->base_ref);
    free(pull->default_ref);
    *pull = (struct github_pull){0};
}

bool github_get_pull(struct github_repo *repo, int64_t number, struct github_pull *out,
                     struct error *err)
{
    AUTO_FREE char *path = xasprintf("/pulls/%" PRId64, number);
    AUTO_JSON about = NULL;
    struct github_pull pull = {.number = number};
    if (!get(repo, SCOPE_PULLS_READ, path, &about, err) ||
        !copy_sha(about, "head.sha", pull.head_sha, err))
        return error_wrap(err, "reading pull request %" PRId64, number);

    pull.open = json_is_at(about, "state", "open");
    pull.draft = json_true_at(about, "draft");
    pull.fork = is_from_fork(about);
    pull.updated_ms = json_time_at(about, "updated_at");
    pull.title = text_at(about, "title");
    pull.body = text_at(about, "body");
    pull.author = text_at(about, "user.login");
    pull.head_ref = text_at(about, "head.ref");
    pull.base_ref = text_at(about, "base.ref");
    pull.default_ref = text_at(about, "base.repo.default_branch");
    const json_t *labels = json_at(about, "labels");
    for (size_t i = 0; i < json_array_size(labels); i++)
        strlist_add_span(&pull.labels, json_span_at(json_array_get(labels, i), "name"));
    github_pull_release(out);
    *out = pull;
    return true;
}

struct head_search {
    const char *sha;
    int64_t number;
};

static bool match_head(void *context, json_t *pull)
{
    struct head_search *search = context;
    if (json_is_at(pull, "head.sha", search->sha))
        search->number = json_int_at(pull, "number", 0);
    return search->number == 0;
}

bool github_find_pull(struct github_repo *repo, const char *head_sha, int64_t *number,
                      struct error *err)
{
    struct head_search search = {.sha = head_sha};
    struct github_call call = {.path = OPEN_PULLS, .scope = SCOPE_PULLS_READ};
    if (!github_list(github_repo_client(repo), &call, NULL, match_head, &search, err))
        return error_wrap(err, "listing pull requests");
    if (search.number == 0)
        return error_set(err, ERR_NOT_FOUND, "no open pull request has the head %s", head_sha);
    *number = search.number;
    return true;
}

struct number_list {
    const char *sha;
    bool with_drafts;
    int64_t *items;
    size_t count;
};

static bool add_number(void *context, json_t *pull)
{
    struct number_list *list = context;
    if (json_is_at(pull, "head.sha", list->sha) &&
        (list->with_drafts || !json_true_at(pull, "draft")))
        *ARRAY_PUSH(list->items, list->count) = json_int_at(pull, "number", 0);
    return true;
}

/* The commit's own list of pull requests may leave out those from forks. */
bool github_pulls_with_head(struct github_repo *repo, const char *head_sha, int64_t **numbers,
                            size_t *count, struct error *err)
{
    struct number_list list = {.sha = head_sha};
    struct github_call call = {.path = OPEN_PULLS, .scope = SCOPE_PULLS_READ};
    bool listed = github_list(github_repo_client(repo), &call, NULL, add_number, &list, err);
    *numbers = list.items;
    *count = list.count;
    return listed || error_wrap(err, "listing pull requests");
}

bool github_is_head_of_pull(struct github_repo *repo, const char *sha, bool *out, struct error *err)
{
    struct number_list list = {.sha = sha, .with_drafts = true};
    struct github_call call = {.path = OPEN_PULLS, .scope = SCOPE_PULLS_READ};
    bool listed = github_list(github_repo_client(repo), &call, NULL, add_number, &list, err);
    free(list.items);
    *out = list.count > 0;
    return listed || error_wrap(err, "listing pull requests");
}

struct head_list {
    struct github_head *items;
    size_t count;
};

static bool add_fork_head(void *context, json_t *pull)
{
    struct head_list *list = context;
    struct github_head head = {.number = json_int_at(pull, "number", 0),
                               .updated_ms = json_time_at(pull, "updated_at")};
    struct error malformed = {0};
    if (is_from_fork(pull) && head.updated_ms != 0 &&
        copy_sha(pull, "head.sha", head.sha, &malformed))
        *ARRAY_PUSH(list->items, list->count) = head;
    return true;
}

bool github_fork_heads(struct github_repo *repo, struct github_head **out, size_t *count,
                       struct error *err)
{
    struct head_list list = {0};
    struct github_call call = {.path = OPEN_PULLS, .scope = SCOPE_PULLS_READ};
    bool listed = github_list(github_repo_client(repo), &call, NULL, add_fork_head, &list, err);
    *out = list.items;
    *count = list.count;
    return listed || error_wrap(err, "listing pull requests");
}

bool github_branch_tip(struct github_repo *repo, const char *branch,
                       char out[static GITHUB_SHA_SIZE], struct error *err)
{
    if (span_contains(span_of(branch), ".."))
        return error_set(err, ERR_INVALID, "%s is not a branch's name", branch);
    AUTO_BUF path = BUF_INIT(PATH_MAX_BYTES);
    buf_add_str(&path, "/git/ref/heads/");
    text_add_url_escaped(&path, span_of(branch), "/");
    AUTO_JSON ref = NULL;
    if (!buf_check(&path, "its name", err) ||
        !get(repo, SCOPE_CONTENTS_READ, buf_str(&path), &ref, err) ||
        !copy_sha(ref, "object.sha", out, err))
        return error_wrap(err, "reading the branch %s", branch);
    return true;
}

struct queue_search {
    const char *sha;
    bool found;
};

static bool match_branch(void *context, json_t *branch)
{
    struct queue_search *search = context;
    search->found = json_is_at(branch, "object.sha", search->sha);
    return !search->found;
}

bool github_is_in_queue(struct github_repo *repo, const char *sha, bool *out, struct error *err)
{
    struct queue_search search = {.sha = sha};
    struct github_call call = {.path = "/git/matching-refs/heads/gh-readonly-queue/",
                               .scope = SCOPE_CONTENTS_READ};
    if (!github_list(github_repo_client(repo), &call, NULL, match_branch, &search, err))
        return error_wrap(err, "listing the merge queues' branches");
    *out = search.found;
    return true;
}

bool github_merge_base(struct github_repo *repo, const char *base_sha, const char *head_sha,
                       char out[static GITHUB_SHA_SIZE], struct error *err)
{
    if (!github_require_sha(base_sha, err) || !github_require_sha(head_sha, err))
        return false;
    AUTO_FREE char *path = xasprintf("/compare/%s...%s?per_page=1", base_sha, head_sha);
    AUTO_JSON comparison = NULL;
    struct github_call call = {
        .path = path, .scope = SCOPE_CONTENTS_READ, .presence = GITHUB_KNOWN_THERE, .brief = true};
    if (!github_call(github_repo_client(repo), &call, &comparison, err) ||
        !copy_sha(comparison, "merge_base_commit.sha", out, err))
        return error_wrap(err, "comparing the commits");
    return true;
}

bool github_user_can_write(struct github_repo *repo, const char *login, bool *out,
                           struct error *err)
{
    *out = false;
    if (!text_is_name(span_of(login), "-_"))
        return true;
    AUTO_FREE char *path = xasprintf("/collaborators/%s/permission", login);
    AUTO_JSON answer = NULL;
    if (!get(repo, SCOPE_METADATA_READ, path, &answer, err))
        return err->kind == ERR_NOT_FOUND || error_wrap(err, "reading the permission of %s", login);
    /* On a public repository a stranger gets "read". */
    *out = json_is_at(answer, "permission", "admin") || json_is_at(answer, "permission", "write");
    return true;
}
