/* The part of publish.h that answers a command. */
#include <inttypes.h>

#include "app/github/app/marked.h"
#include "app/render/reply.h"
#include "app/worker/publish/publish.h"

bool reply_with_reaction(struct github_repo *repo, struct command_comment to,
                         enum github_reaction reaction, struct error *err)
{
    static const char *const names[] = {
        [GITHUB_EYES] = "eyes", [GITHUB_THUMBS_UP] = "+1", [GITHUB_CONFUSED] = "confused"};
    bool in_thread = to.thread_id != 0;
    AUTO_FREE char *path =
        xasprintf("/%s/comments/%" PRId64 "/reactions", in_thread ? "pulls" : "issues", to.id);
    AUTO_JSON body = json_pack("{s:s}", "content", names[reaction]);
    /* GitHub keeps one of each, so a repeat does no harm. On a pull request's
     * comments it goes by that permission, though the path says "issues". */
    struct github_call call = {.method = "POST",
                               .path = path,
                               .scope = SCOPE_PULLS_WRITE,
                               .presence = GITHUB_KNOWN_THERE,
                               .body = body};
    return github_call(github_repo_client(repo), &call, NULL, err) || err->kind == ERR_NOT_FOUND ||
           error_wrap(err, "reacting to a comment");
}

static bool reply(struct github_repo *repo, struct command_comment to, const char *markdown,
                  struct error *err)
{
    AUTO_FREE char *key = xasprintf("%" PRId64 " %" PRId64, to.thread_id, to.id);
    struct marker marker = marker_new("reply", key);
    struct marked_list thread = {repo, to.pull, MARKED_INLINE};
    struct marked_list conversation = {repo, to.pull, MARKED_COMMENT};
    if (to.thread_id != 0) {
        if (marked_put(thread, to.thread_id, &marker, markdown, true, err))
            return true;
        /* If the thread has been deleted, the answer is still wanted. */
        if (err->kind != ERR_NOT_FOUND)
            return error_wrap(err, "replying");
    }
    return marked_put(conversation, 0, &marker, markdown, true, err) || error_wrap(err, "replying");
}

bool reply_with_report(struct github_repo *repo, struct command_comment to,
                       const struct report *report, struct error *err)
{
    AUTO_FREE char *markdown = render_report_reply(report);
    return reply(repo, to, markdown, err);
}

bool reply_with_help(struct github_repo *repo, struct command_comment to, const char *unknown,
                     struct error *err)
{
    AUTO_FREE char *markdown = render_help(unknown);
    return reply(repo, to, markdown, err);
}

bool reply_with_text(struct github_repo *repo, struct command_comment to, const char *text,
                     struct error *err)
{
    AUTO_FREE char *markdown = render_text_reply(text);
    return reply(repo, to, markdown, err);
}
