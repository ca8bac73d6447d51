#include "app/github/app/discussion.h"

#include <inttypes.h>

#include "app/github/app/internal.h"

#define COMMENTS_MAX 300

bool github_visit_issue(struct github_repo *repo, int64_t number, github_remark_fn *visit,
                        void *context, struct error *err)
{
    AUTO_FREE char *path = xasprintf("/issues/%" PRId64, number);
    struct github_call call = {.path = path, .scope = SCOPE_ISSUES_READ};
    AUTO_JSON issue = NULL;
    if (!github_call(github_repo_client(repo), &call, &issue, err))
        return error_wrap(err, "reading issue %" PRId64, number);
    /* GitHub redirects to an issue that has been transferred. */
    if (json_at(issue, "pull_request") != NULL ||
        !span_is_nocase(json_span_at(issue, "repository_url"), github_repo_api_url(repo)))
        return error_set(err, ERR_NOT_FOUND, "%" PRId64 " is no issue of this repository", number);
    AUTO_FREE char *heading =
        xasprintf("Issue %" PRId64 ": %.*s", number, SPAN_ARG(json_span_at(issue, "title")));
    visit(context, heading, json_span_at(issue, "body"));
    return true;
}

struct comment_walk {
    github_remark_fn *visit;
    void *context;
    size_t seen;
};

static bool visit_comment(void *context, json_t *comment)
{
    struct comment_walk *walk = context;
    struct span text = span_trim(json_span_at(comment, "body"));
    if (text.len > 0 && !json_is_at(comment, "user.type", "Bot")) {
        AUTO_BUF heading = BUF_INIT(8 * KIB);
        buf_addf(&heading, "By %.*s", SPAN_ARG(json_span_at(comment, "user.login")));
        if (json_str_at(comment, "path") != NULL)
            buf_addf(&heading, ", on %s", json_str_at(comment, "path"));
        if (json_int_at(comment, "line", 0) > 0)
            buf_addf(&heading, ":%" PRId64, json_int_at(comment, "line", 0));
        walk->visit(walk->context, buf_str(&heading), text);
    }
    return ++walk->seen < COMMENTS_MAX;
}

bool github_visit_comments(struct github_repo *repo, int64_t pull, github_remark_fn *visit,
                           void *context, struct error *err)
{
    static const char *const lists[][2] = {
        {"issues", "comments"}, {"pulls", "reviews"}, {"pulls", "comments"}};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        AUTO_FREE char *path =
            xasprintf("/%s/%" PRId64 "/%s?per_page=100", lists[i][0], pull, lists[i][1]);
        struct github_call call = {.path = path, .scope = SCOPE_PULLS_READ};
        struct comment_walk walk = {visit, context, 0};
        if (!github_list(github_repo_client(repo), &call, NULL, visit_comment, &walk, err))
            return error_wrap(err, "reading the comments");
    }
    return true;
}
