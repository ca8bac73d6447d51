#include "app/github/app/checks.h"

#include <inttypes.h>

#include "app/github/app/internal.h"
#include "app/render/markdown.h"
#include "base/log.h"
#include "base/text.h"

#define PROGRESS_INTERVAL_MS (10 * SECOND_MS)
#define TITLE_MAX_BYTES 200
#define DETAIL_MAX_BYTES (4 * KIB)

static const char *const conclusion_names[] = {
    [GITHUB_SUCCESS] = "success",
    [GITHUB_NEUTRAL] = "neutral",
    [GITHUB_SKIPPED] = "skipped",
    [GITHUB_FAILURE] = "failure",
    [GITHUB_CANCELLED] = "cancelled",
    [GITHUB_TIMED_OUT] = "timed_out",
    [GITHUB_ACTION_REQUIRED] = "action_required",
};

bool github_conclusion_passes(enum github_conclusion conclusion)
{
    return conclusion == GITHUB_SUCCESS || conclusion == GITHUB_NEUTRAL ||
           conclusion == GITHUB_SKIPPED;
}

struct check_search {
    struct github_repo *repo;
    const char *head_sha;
    const char *external_id;
    int64_t after;
    int64_t id;
};

static bool match_check(void *context, json_t *run)
{
    struct check_search *search = context;
    int64_t id = json_int_at(run, "id", 0);
    if (id > MAX_OF(search->after, search->id) &&
        (!search->external_id || json_is_at(run, "external_id", search->external_id)) &&
        json_int_at(run, "app.id", 0) == github_repo_app_id(search->repo))
        search->id = id;
    return true;
}

static bool look_for_check(void *context, bool *found, struct error *err)
{
    struct check_search *search = context;
    if (!github_require_sha(search->head_sha, err))
        return false;
    AUTO_FREE char *path = xasprintf("/commits/%s/check-runs?check_name=" GITHUB_CHECK_NAME
                                     "&app_id=%" PRId64 "&filter=all&per_page=100",
                                     search->head_sha, github_repo_app_id(search->repo));
    struct github_call call = {
        .path = path, .scope = SCOPE_CHECKS_WRITE, .presence = GITHUB_KNOWN_THERE};
    if (!github_list(github_repo_client(search->repo), &call, "check_runs", match_check, search,
                     err))
        return error_wrap(err, "listing check runs");
    *found = search->id != 0;
    return true;
}

bool github_check_find(struct github_repo *repo, const char *head_sha, const char *external_id,
                       int64_t *id, struct error *err)
{
    struct check_search search = {repo, head_sha, external_id, 0, 0};
    bool found = false;
    if (!look_for_check(&search, &found, err))
        return false;
    *id = search.id;
    return true;
}

/* GitHub shows the title as plain text, and the summary as Markdown. */
static json_t *new_output(const char *title, struct span summary)
{
    AUTO_BUF line = BUF_INIT(4 * TITLE_MAX_BYTES);
    text_add_line(&line, text_head(span_of(title), TITLE_MAX_BYTES));
    return json_pack("{s:o, s:o}", "title", json_text(buf_span(&line)), "summary",
                     json_text(summary));
}

static json_t *new_plain_output(const char *title, const char *text)
{
    AUTO_BUF summary = BUF_INIT(MARKDOWN_BODY_MAX_BYTES);
    markdown_add_text(&summary, span_of(text), DETAIL_MAX_BYTES);
    return new_output(title, buf_span(&summary));
}

bool github_check_queue(struct github_repo *repo, const char *head_sha, const char *external_id,
                        int64_t after, int64_t *id, struct error *err)
{
    struct check_search search = {repo, head_sha, external_id, after, 0};
    bool found = false;
    if (!look_for_check(&search, &found, err))
        return false;

    AUTO_JSON body =
        json_pack("{s:s, s:s, s:o, s:s, s:o}", "name", GITHUB_CHECK_NAME, "head_sha", head_sha,
                  "external_id", json_text(span_of(external_id)), "status", "queued", "output",
                  new_plain_output("Queued", "Waiting for its turn"));
    struct github_call call = {.method = "POST",
                               .path = "/check-runs",
                               .scope = SCOPE_CHECKS_WRITE,
                               .presence = GITHUB_KNOWN_THERE,
                               .body = body,
                               .has_landed = look_for_check,
                               .context = &search};
    AUTO_JSON run = NULL;
    if (!found && !github_call(github_repo_client(repo), &call, &run, err))
        return error_wrap(err, "making the check run");
    *id = json_int_at(run, "id", search.id);
    return *id != 0 || error_set(err, ERR_PROTOCOL, "GitHub gave no id for the check run");
}

static bool update(struct github_repo *repo, int64_t id, const json_t *body, bool brief,
                   struct error *err)
{
    AUTO_FREE char *path = xasprintf("/check-runs/%" PRId64, id);
    struct github_call call = {.method = "PATCH",
                               .path = path,
                               .scope = SCOPE_CHECKS_WRITE,
                               .presence = GITHUB_KNOWN_THERE,
                               .body = body,
                               .brief = brief};
    return github_call(github_repo_client(repo), &call, NULL, err) ||
           error_wrap(err, "updating the check run");
}

bool github_check_begin(struct github_repo *repo, int64_t id, struct error *err)
{
    AUTO_JSON body = json_pack("{s:s, s:o}", "status", "in_progress", "output",
                               new_plain_output("Reviewing", "Starting"));
    return update(repo, id, body, false, err);
}

void github_check_progress(struct github_repo *repo, int64_t id, const char *line)
{
    if (!github_repo_progress_is_due(repo, PROGRESS_INTERVAL_MS))
        return;
    AUTO_JSON body = json_pack("{s:o}", "output", new_plain_output("Reviewing", line));
    struct error err = {0};
    if (!update(repo, id, body, true, &err))
        log_info("%s", err.message);
}

void github_check_broken(struct github_repo *repo, int64_t id, const struct strlist *names)
{
    AUTO_BUF text = BUF_INIT(MARKDOWN_BODY_MAX_BYTES);
    for (size_t i = 0; i < names->len; i++)
        buf_addf(&text, "%s%.200s", i == 0 ? "Broken: " : ", ", names->items[i]);
    const char *title = "This change breaks a check. The review goes on";
    AUTO_JSON body = json_pack("{s:o}", "output", new_plain_output(title, buf_str(&text)));
    struct error err = {0};
    if (!update(repo, id, body, true, &err))
        log_info("%s", err.message);
}

/* Steals the reference to `output`. */
static bool conclude(struct github_repo *repo, int64_t id, enum github_conclusion conclusion,
                     json_t *output, struct error *err)
{
    AUTO_JSON body = json_pack("{s:s, s:s, s:o, s:[]}", "status", "completed", "conclusion",
                               conclusion_names[conclusion], "output", output, "actions");
    /* GitHub promises its own Re-run button only on a check that has failed. */
    if (conclusion == GITHUB_ACTION_REQUIRED)
        json_push(body, "actions",
                  json_pack("{s:s, s:s, s:s}", "label", "Approve and run", "description",
                            "Run this commit's code, and review it", "identifier", "run"));
    return update(repo, id, body, false, err);
}

bool github_check_show(struct github_repo *repo, int64_t id, const struct github_check_page *page,
                       struct error *err)
{
    json_t *output = new_output(page->title, span_of(page->summary));
    json_put(output, "text", json_text(span_of(page->details)));
    return conclude(repo, id, page->conclusion, output, err);
}

bool github_check_conclude(struct github_repo *repo, int64_t id, enum github_conclusion conclusion,
                           const char *title, const char *detail, struct error *err)
{
    json_t *output = new_plain_output(title, span_of(detail).len > 0 ? detail : title);
    return conclude(repo, id, conclusion, output, err);
}
