#include "app/worker/runs/remarks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "app/github/app/discussion.h"
#include "app/store/work/pulls.h"
#include "base/log.h"
#include "base/text.h"

#define COMMENTS_KEPT 20
#define TEXT_MAX_BYTES (8 * KIB)
#define SEPARATORS " \t\r\n()[]<>,;:*`\"'"

/* "#12", "owner/name#12" or "//host/owner/name/issues/12", perhaps with more after it. */
static uint64_t issue_named_by(struct span word, const char *repository)
{
    struct span host, name;
    bool is_url = span_skip(&word, "//") && span_take_field(&word, '/', &host);
    bool is_ours = span_is_nocase(span_head(word, strlen(repository)), repository) &&
                   span_take(&word, strlen(repository), &name);
    if (is_url && !is_ours)
        return 0;
    uint64_t number = 0;
    if (!span_skip(&word, is_url ? "/issues/" : "#") || !span_take_decimal(&word, &number))
        return 0;
    bool ends = word.len == 0 || !isalnum((unsigned char)word.data[0]);
    return ends && number <= INT32_MAX ? number : 0;
}

void remarks_find_issues(struct span text, const char *repository, struct strlist *numbers)
{
    while (text.len > 0 && numbers->len < REMARKS_ISSUES_MAX) {
        /* A template's examples are in comments. */
        if (span_skip(&text, "<!--"))
            text = span_tail(text, text.len - span_before(text, "-->").len);
        size_t len = 0;
        while (len < text.len && !span_has_byte(span_of(SEPARATORS), text.data[len]))
            len++;
        uint64_t number = issue_named_by(span_head(text, len), repository);
        text = span_tail(text, text.len - MIN_OF(MAX_OF(len, 1), text.len));
        if (number == 0)
            continue;
        AUTO_FREE char *digits = xasprintf("%u", (unsigned)number);
        strlist_add_once(numbers, digits);
    }
}

static struct request_remark new_remark(const char *heading, struct span text)
{
    return (struct request_remark){codec_text(span_of(heading)),
                                   codec_text(text_head(text, TEXT_MAX_BYTES))};
}

static void keep_issue(void *context, const char *heading, struct span text)
{
    struct review_request *request = context;
    *ARRAY_PUSH(request->issues, request->issue_count) = new_remark(heading, text);
}

static void keep_comment(void *context, const char *heading, struct span text)
{
    struct review_request *request = context;
    if (span_starts(text, "/glovebox"))
        return;
    if (request->comment_count == COMMENTS_KEPT) {
        free(request->comments[0].heading);
        free(request->comments[0].text);
        memmove(request->comments, request->comments + 1,
                --request->comment_count * sizeof *request->comments);
    }
    *ARRAY_PUSH(request->comments, request->comment_count) = new_remark(heading, text);
}

static void add_issues(struct github_repo *repo, struct review_request *request)
{
    AUTO_STRLIST numbers = {0};
    remarks_find_issues(span_of(request->pull->title), github_repo_name(repo), &numbers);
    remarks_find_issues(span_of(request->pull->body), github_repo_name(repo), &numbers);
    for (size_t i = 0; i < numbers.len; i++) {
        uint64_t number = 0;
        struct error err = {0};
        if (!span_to_number(span_of(numbers.items[i]), INT32_MAX, &number) ||
            github_visit_issue(repo, (int64_t)number, keep_issue, request, &err))
            continue;
        log_info("leaving an issue out: %s", err.message);
        if (err.kind == ERR_UNAVAILABLE)
            return;
    }
}

void remarks_add(struct task *task, int64_t repository_id, struct review_request *request)
{
    if (request->pull == NULL || request->kind == REQUEST_RUN || request->evidence_only != NULL ||
        !settings_is_set(task->worker->settings, "LLM_PROVIDER"))
        return;
    struct error err = {0};
    add_issues(task->repo, request);
    if (!github_visit_comments(task->repo, request->pull->number, keep_comment, request, &err))
        log_info("leaving comments out: %s", err.message);
    if (!pulls_recent_dismissals(task->worker->db, repository_id, &request->dismissals, &err))
        log_warn("leaving the reasons for dismissals out: %s", err.message);
}
