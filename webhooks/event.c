#include "webhooks/event.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define NAME_LIMIT 256

static bool bad_field(const char *path, struct error *err)
{
    return error_set(err, ERR_INVALID, "%s is missing or malformed", path);
}

static bool read_id(const json_t *root, const char *path, int64_t *out, struct error *err)
{
    *out = json_int_at(root, path, 0);
    return *out > 0 || bad_field(path, err);
}

static bool read_sha(const json_t *root, const char *path, char out[static EVENT_SHA_SIZE],
                     struct error *err)
{
    const char *sha = json_str_at(root, path);
    if (!sha || !text_is_git_id(span_of(sha)))
        return bad_field(path, err);
    memcpy(out, sha, strlen(sha) + 1);
    return true;
}

static bool read_time(const json_t *root, const char *path, int64_t *out, struct error *err)
{
    *out = json_time_at(root, path);
    return *out != 0 || bad_field(path, err);
}

/* An account or a repository: one segment of a URL's path. */
static bool is_segment(struct span s)
{
    return s.len <= NAME_LIMIT && text_is_name(s, "-_.") && !span_is(s, ".") && !span_is(s, "..");
}

static bool read_full_name(const json_t *root, const char *path, char **out, struct error *err)
{
    struct span full_name = json_span_at(root, path);
    struct span name = full_name, owner = {0};
    if (!span_take_field(&name, '/', &owner) || !is_segment(owner) || !is_segment(name))
        return bad_field(path, err);
    *out = span_dup(full_name);
    return true;
}

static bool read_repository(const json_t *root, struct event *event, struct error *err)
{
    return read_full_name(root, "repository.full_name", &event->repository, err) &&
           read_id(root, "repository.id", &event->repository_id, err);
}

static bool is_person(const json_t *user)
{
    return json_is_object(user) && !json_is_at(user, "type", "Bot") &&
           !span_ends(json_span_at(user, "login"), "[bot]");
}

static bool read_sender(const json_t *user, struct event *event, struct error *err)
{
    struct span login = json_span_at(user, "login");
    if (!is_segment(login))
        return bad_field("the sender's login", err);
    event->sender = span_dup(login);
    return true;
}

static char *copy_text(const json_t *root, const char *path)
{
    struct span text = json_span_at(root, path);
    AUTO_BUF copy = BUF_INIT(3 * text.len + 1);
    text_add_utf8(&copy, text);
    return buf_take(&copy);
}

static bool read_pull(const json_t *root, struct event *event, struct error *err)
{
    /* Of all edits, only a new base changes what there is to review. */
    event->retargeted = json_at(root, "changes.base") != NULL;
    if (json_is_at(root, "action", "edited") && !event->retargeted) {
        event->kind = EVENT_IGNORED;
        return true;
    }
    event->reopened = json_is_at(root, "action", "reopened");
    event->updated_ms = json_time_at(root, "pull_request.updated_at");
    return read_repository(root, event, err) &&
           read_id(root, "pull_request.number", &event->pull_number, err) &&
           read_sha(root, "pull_request.head.sha", event->head, err) &&
           (!json_str_at(root, "before") || read_sha(root, "before", event->before, err));
}

static bool read_comment(const json_t *root, const char *number_path, struct event *event,
                         struct error *err)
{
    const json_t *user = json_at(root, "comment.user");
    if (!is_person(user)) {
        event->kind = EVENT_IGNORED;
        return true;
    }
    event->comment.body = copy_text(root, "comment.body");
    return read_repository(root, event, err) && read_sender(user, event, err) &&
           read_id(root, number_path, &event->pull_number, err) &&
           read_id(root, "comment.id", &event->comment.id, err) &&
           read_time(root, "comment.created_at", &event->comment.created_ms, err);
}

static bool read_issue_comment(const json_t *root, struct event *event, struct error *err)
{
    if (!json_is_object(json_at(root, "issue.pull_request"))) {
        event->kind = EVENT_IGNORED;
        return true;
    }
    return read_comment(root, "issue.number", event, err);
}

static bool read_thread_comment(const json_t *root, struct event *event, struct error *err)
{
    if (!read_comment(root, "pull_request.number", event, err))
        return false;
    int64_t first = json_int_at(root, "comment.in_reply_to_id", 0);
    event->comment.thread_id = first > 0 ? first : event->comment.id;
    event->comment.path = copy_text(root, "comment.path");
    event->comment.line = json_int_at(root, "comment.line", 0);
    return true;
}

/* A check lists every pull request with its branch, also those into other repositories. */
static int64_t first_own_pull(const json_t *check, int64_t repository_id)
{
    size_t i = 0;
    const json_t *pull = NULL;
    json_array_foreach (json_at(check, "pull_requests"), i, pull) {
        if (json_int_at(pull, "base.repo.id", 0) == repository_id)
            return MAX_OF(json_int_at(pull, "number", 0), 0);
    }
    return 0;
}

static bool read_rerun(const json_t *root, struct event *event, struct error *err)
{
    const json_t *user = json_at(root, "sender");
    if (!is_person(user)) {
        event->kind = EVENT_IGNORED;
        return true;
    }
    const json_t *run = json_at(root, "check_run");
    const json_t *check = run ? run : json_at(root, "check_suite");
    const char *external_id = json_str_at(check, "external_id");
    if (external_id)
        event->external_id = xstrdup(external_id);
    if (!read_repository(root, event, err) || !read_sender(user, event, err))
        return false;
    event->pull_number = first_own_pull(check, event->repository_id);
    return read_sha(check, "head_sha", event->head, err);
}

/* Its `base_sha` is the entry ahead in the queue, whose code and config are not merged yet. */
static bool read_merge_group(const json_t *root, struct event *event, struct error *err)
{
    struct span branch = span_of(json_str_at(root, "merge_group.base_ref"));
    span_skip(&branch, "refs/heads/");
    if (branch.len == 0)
        return bad_field("merge_group.base_ref", err);
    event->base_ref = span_dup(branch);
    return read_repository(root, event, err) &&
           read_sha(root, "merge_group.head_sha", event->head, err);
}

static bool read_push(const json_t *root, struct event *event, struct error *err)
{
    struct span branch = span_of(json_str_at(root, "ref"));
    const char *default_branch = json_str_at(root, "repository.default_branch");
    if (default_branch == NULL || !span_skip(&branch, "refs/heads/") ||
        !span_is(branch, default_branch) || json_true_at(root, "deleted")) {
        event->kind = EVENT_IGNORED;
        return true;
    }
    event->base_ref = span_dup(branch);
    return read_repository(root, event, err) && read_sha(root, "after", event->head, err);
}

static bool read_list(const json_t *root, const char *key, struct event *event, struct error *err)
{
    size_t i = 0;
    const json_t *repository = NULL;
    json_array_foreach (json_at(root, key), i, repository) {
        struct event_repository *entry = ARRAY_PUSH(event->repositories, event->repository_count);
        if (!read_id(repository, "id", &entry->id, err) ||
            !read_full_name(repository, "full_name", &entry->name, err))
            return error_wrap(err, "%s", key);
    }
    return true;
}

static bool read_installed(const json_t *root, struct event *event, struct error *err)
{
    return read_list(root, "repositories", event, err);
}

static bool read_added(const json_t *root, struct event *event, struct error *err)
{
    return read_list(root, "repositories_added", event, err);
}

static bool read_removed(const json_t *root, struct event *event, struct error *err)
{
    return read_list(root, "repositories_removed", event, err);
}

static const struct event_reader {
    const char *name;
    const char *action;
    enum event_kind kind;
    bool (*read)(const json_t *root, struct event *event, struct error *err);
} readers[] = {
    {"pull_request", "opened", EVENT_PULL, read_pull},
    {"pull_request", "reopened", EVENT_PULL, read_pull},
    {"pull_request", "synchronize", EVENT_PULL, read_pull},
    {"pull_request", "ready_for_review", EVENT_PULL, read_pull},
    {"pull_request", "converted_to_draft", EVENT_PULL, read_pull},
    {"pull_request", "labeled", EVENT_PULL, read_pull},
    {"pull_request", "unlabeled", EVENT_PULL, read_pull},
    {"pull_request", "edited", EVENT_PULL, read_pull},
    {"pull_request", "closed", EVENT_PULL, read_pull},
    {"issue_comment", "created", EVENT_COMMENT, read_issue_comment},
    {"pull_request_review_comment", "created", EVENT_COMMENT, read_thread_comment},
    {"check_run", "rerequested", EVENT_RERUN, read_rerun},
    {"check_run", "requested_action", EVENT_RERUN, read_rerun},
    {"check_suite", "rerequested", EVENT_RERUN, read_rerun},
    {"merge_group", "checks_requested", EVENT_MERGE_REQUESTED, read_merge_group},
    {"merge_group", "destroyed", EVENT_MERGE_DESTROYED, read_merge_group},
    {"push", "", EVENT_PUSH, read_push},
    {"installation", "created", EVENT_REPOSITORIES_ADDED, read_installed},
    {"installation", "suspend", EVENT_SUSPENDED, NULL},
    {"installation", "unsuspend", EVENT_UNSUSPENDED, NULL},
    {"installation", "deleted", EVENT_UNINSTALLED, NULL},
    {"installation_repositories", "added", EVENT_REPOSITORIES_ADDED, read_added},
    {"installation_repositories", "removed", EVENT_REPOSITORIES_REMOVED, read_removed},
};

void event_release(struct event *event)
{
    free(event->repository);
    free(event->sender);
    free(event->comment.body);
    free(event->comment.path);
    free(event->external_id);
    free(event->base_ref);
    for (size_t i = 0; i < event->repository_count; i++)
        free(event->repositories[i].name);
    free(event->repositories);
    *event = (struct event){0};
}

bool event_is_used(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(readers); i++) {
        if (strcmp(readers[i].name, name) == 0)
            return true;
    }
    return false;
}

static const struct event_reader *find_reader(const char *name, const char *action)
{
    for (size_t i = 0; i < ARRAY_LEN(readers); i++) {
        if (strcmp(readers[i].name, name) == 0 && strcmp(readers[i].action, action) == 0)
            return &readers[i];
    }
    return NULL;
}

bool event_action_is_used(const char *name, const char *action)
{
    return find_reader(name, action) != NULL;
}

bool event_parse(const char *name, struct span json, struct event *out, struct error *err)
{
    *out = (struct event){0};
    if (!event_is_used(name))
        return true;

    AUTO_JSON root = NULL;
    if (!json_parse(text_skip_bom(json), &root, err))
        return false;
    const char *action = strcmp(name, "push") == 0 ? "" : json_str_at(root, "action");
    if (!action)
        return bad_field("action", err);

    /* A repository's own webhook names no installation, so there is no way to act on it. */
    const struct event_reader *reader = find_reader(name, action);
    if (!reader || !json_at(root, "installation"))
        return true;

    out->kind = reader->kind;
    return read_id(root, "installation.id", &out->installation_id, err) &&
           (!reader->read || reader->read(root, out, err));
}
