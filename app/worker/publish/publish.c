#include "app/worker/publish/publish.h"

#include <inttypes.h>

#include "app/github/app/anchors.h"
#include "app/github/app/marked.h"
#include "app/protocol/history.h"
#include "app/render/finding.h"
#include "app/render/headline.h"
#include "app/render/reply.h"
#include "app/render/summary.h"
#include "base/log.h"

/* GitHub times out on a review with very many. The rest go in the summary. */
#define INLINE_MAX 30
#define FIXED_REPLIES_MAX 30

/* GitHub asks for this much between writes. */
#define WRITE_SPACING_MS SECOND_MS

struct publication {
    struct github_repo *repo;
    int64_t pull;
    const struct report *report;
    struct headline headline;
    struct render_links links;
    json_t *threads; /* the App's inline comments and replies, oldest first */
};

static struct marked_list list_of(const struct publication *p, enum marked_kind kind)
{
    return (struct marked_list){p->repo, p->pull, kind};
}

static bool read_threads(struct publication *p, struct error *err)
{
    json_decref(TAKE(p->threads));
    return marked_read(list_of(p, MARKED_INLINE), &p->threads, err);
}

static struct marker fixed_marker(int64_t thread_id)
{
    AUTO_FREE char *key = xasprintf("%" PRId64, thread_id);
    return marker_new("fixed", key);
}

/* The id of the last of our inline comments with that marker, or 0. */
static int64_t last_with(const struct publication *p, struct marker marker)
{
    for (size_t i = json_array_size(p->threads); i > 0; i--) {
        const json_t *comment = json_array_get(p->threads, i - 1);
        if (marker_is_on(&marker, comment))
            return json_int_at(comment, "id", 0);
    }
    return 0;
}

/* The thread about a finding, or 0. One that we called fixed no longer counts,
 * so a fault that comes back is posted again. */
static int64_t open_thread(const struct publication *p, struct marker finding)
{
    int64_t id = last_with(p, finding);
    return id != 0 && last_with(p, fixed_marker(id)) == 0 ? id : 0;
}

static struct marker marker_of(const struct finding *finding)
{
    return marker_new("finding", finding->fingerprint);
}

static bool is_inline(const void *publication, const struct finding *finding)
{
    return open_thread(publication, marker_of(finding)) != 0;
}

static bool is_news(const struct publication *p, const struct finding *finding)
{
    return history_is_news(p->report, finding) && !is_inline(p, finding);
}

static bool has_lines(const struct finding *finding)
{
    int64_t line = finding->line;
    return finding->in_diff && finding->path != NULL && line > 0 && line <= INT32_MAX &&
           finding->start_line <= line;
}

static json_t *new_inline_comment(const struct finding *finding)
{
    int64_t line = finding->line;
    int64_t start_line = finding->start_line;
    struct marker marker = marker_of(finding);
    AUTO_FREE char *markdown = render_inline_comment(finding);
    json_t *comment =
        json_pack("{s:s, s:I, s:s, s:o}", "path", finding->path, "line", (json_int_t)line, "side",
                  "RIGHT", "body", marker_body(&marker, markdown));
    if (start_line > 0 && start_line < line) {
        json_put_int(comment, "start_line", start_line);
        json_put_str(comment, "start_side", "RIGHT");
    }
    return comment;
}

/* Returns whether a review is called for. An edit of the summary notifies
 * nobody, so news that has no lines to go on also gets one. */
static bool gather_news(const struct publication *p, json_t *comments)
{
    bool any = p->headline.breaks_a_check && p->report->comments != COMMENTS_NONE;
    AUTO_FREE const struct finding **ordered = findings_in_order(p->report);
    for (size_t i = 0; ordered[i] != NULL; i++) {
        const struct finding *finding = ordered[i];
        if (!is_news(p, finding))
            continue;
        any = true;
        if (has_lines(finding) && json_array_size(comments) < INLINE_MAX)
            json_array_append_new(comments, new_inline_comment(finding));
    }
    return any;
}

/* `comments` may be NULL. */
static bool send_review(const struct publication *p, const struct marker *marker, json_t *comments,
                        struct error *err)
{
    AUTO_FREE char *markdown = render_review(p->report, p->links);
    AUTO_JSON review = json_pack("{s:s, s:s, s:o}", "commit_id", p->links.commit, "event",
                                 "COMMENT", "body", marker_body(marker, markdown));
    if (json_array_size(comments) > 0)
        json_object_set(review, "comments", comments);
    return marked_create(list_of(p, MARKED_REVIEW), 0, marker, review, err);
}

static bool send_singly(const struct publication *p, const json_t *comments, struct error *err)
{
    for (size_t i = 0; i < json_array_size(comments); i++) {
        AUTO_JSON comment = json_copy(json_array_get(comments, i));
        json_put_str(comment, "commit_id", p->links.commit);
        struct marker marker = marker_on(comment);
        if (!github_wait(github_repo_client(p->repo), deadline_in(i > 0 ? WRITE_SPACING_MS : 0),
                         err))
            return false;
        if (!marked_create(list_of(p, MARKED_INLINE), 0, &marker, comment, err) &&
            err->kind != ERR_INVALID)
            return false;
    }
    return true;
}

/* One comment that GitHub cannot place fails the whole review with a 422, which does not
 * say which. So try those that its own diff has room for, together and then one by one.
 * The summary shows in full whatever did not end up inline. */
static bool send_what_fits(const struct publication *p, const struct marker *marker,
                           json_t *comments, struct error *err)
{
    if (send_review(p, marker, comments, err))
        return true;
    if (err->kind != ERR_INVALID || json_array_size(comments) == 0)
        return false;
    log_info("%s; looking for the comments that are the cause", err->message);

    AUTO_JSON fitting = NULL;
    if (!anchors_filter(p->repo, p->pull, comments, &fitting, err) && err->kind == ERR_UNAVAILABLE)
        return false;
    if (json_array_size(fitting) > 0 && json_array_size(fitting) < json_array_size(comments)) {
        if (send_review(p, marker, fitting, err))
            return true;
        if (err->kind != ERR_INVALID)
            return false;
    }
    return send_singly(p, fitting != NULL ? fitting : comments, err) &&
           send_review(p, marker, NULL, err);
}

static bool post_review(struct publication *p, const char *key, struct error *err)
{
    struct marker marker = marker_new("review", key);
    AUTO_JSON comments = json_array();
    AUTO_JSON posted = NULL;
    if (!gather_news(p, comments))
        return true;
    if (!marked_find(list_of(p, MARKED_REVIEW), &marker, &posted, err))
        return false;
    if (posted == NULL && !send_what_fits(p, &marker, comments, err)) {
        /* After a force-push, say, GitHub takes no review of this commit at all. */
        if (err->kind != ERR_INVALID)
            return error_wrap(err, "posting the review");
        log_warn("%s; the findings are in the summary alone", err->message);
    }
    return json_array_size(comments) == 0 || read_threads(p, err);
}

static bool put_summary(const struct publication *p, struct error *err)
{
    struct marker marker = marker_new("summary", NULL);
    struct summary summary = {.report = p->report, .is_inline = is_inline, .context = p};
    AUTO_FREE char *markdown = render_summary(&summary, p->links);
    return marked_put(list_of(p, MARKED_COMMENT), 0, &marker, markdown, p->headline.worth_a_comment,
                      err) ||
           error_wrap(err, "posting the summary");
}

static bool reply_fixed(struct publication *p, int64_t thread_id, struct error *err)
{
    struct marker marker = fixed_marker(thread_id);
    AUTO_FREE char *markdown = render_fixed_reply(p->links.commit);
    json_t *reply = json_pack("{s:I, s:o}", "id", (json_int_t)thread_id, "body",
                              marker_body(&marker, markdown));
    /* Noted first, so that a fingerprint that is listed twice gets one reply. */
    json_array_append_new(p->threads, reply);
    AUTO_JSON fields = json_pack("{s:O}", "body", json_at(reply, "body"));
    return marked_create(list_of(p, MARKED_INLINE), thread_id, &marker, fields, err) ||
           err->kind == ERR_NOT_FOUND || error_wrap(err, "replying to a fixed finding");
}

static bool reply_to_fixed(struct publication *p, struct error *err)
{
    const struct strlist *fixed = &p->report->fixed;
    struct deadline next = {0};
    for (size_t i = 0, sent = 0; i < fixed->len && sent < FIXED_REPLIES_MAX; i++) {
        int64_t thread_id = open_thread(p, marker_new("finding", fixed->items[i]));
        if (thread_id == 0)
            continue;
        if (!github_wait(github_repo_client(p->repo), next, err) || !reply_fixed(p, thread_id, err))
            return false;
        next = deadline_in(WRITE_SPACING_MS);
        sent++;
    }
    return true;
}

bool publish_review(struct github_repo *repo, int64_t pull, const char *head_sha, const char *key,
                    const struct report *report, struct error *err)
{
    struct publication p = {
        .repo = repo, .pull = pull, .report = report, .headline = headline_of(report)};
    if (!report_has_result(report))
        return true;
    if (!github_require_sha(head_sha, err) || !read_threads(&p, err))
        return false;
    AUTO_FREE char *url = xstrdup(github_repo_web_url(repo));
    p.links = (struct render_links){url, head_sha};
    bool ok = post_review(&p, key, err) && put_summary(&p, err) && reply_to_fixed(&p, err);
    json_decref(p.threads);
    return ok;
}
