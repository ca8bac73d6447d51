/* Makes the calls of app/github/ that standard input names, one JSON object a
 * line, and answers each with a line: {"value": ...} or {"error": ...}. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/github/api/contents.h"
#include "app/github/app/checks.h"
#include "app/github/app/diagnose.h"
#include "app/github/app/pulls.h"
#include "app/worker/publish/publish.h"
#include "webhooks/event.h"

static struct settings *settings;
static struct github_app *app;
static struct github_repo *repo;
static struct github_token token;
static const json_t *call;
static json_t *value;
static int64_t writes_left = INT64_MAX;

static const char *text(const char *name)
{
    return json_str_at(call, name);
}

static int64_t number(const char *name)
{
    return json_int_at(call, name, 0);
}

static bool give(json_t *result)
{
    value = result;
    return true;
}

/* As the worker does, which shows a report that it cannot decode as a failure. */
static struct report *given_report(void)
{
    struct report *report = report_new();
    struct error err = {0};
    if (!codec_decode(&report_shape, json_at(call, "report"), report, &err))
        report_fail(report, err.message);
    return report;
}

static bool may_write(void *context, struct error *err)
{
    (void)context;
    return writes_left-- > 0 || error_set(err, ERR_CLOSED, "the lease is lost");
}

static bool is_stopping(void *context)
{
    (void)context;
    return json_true_at(call, "stopping");
}

static bool do_start(struct error *err)
{
    return github_app_new(settings, &app, err);
}

static bool do_open(struct error *err)
{
    github_repo_free(TAKE(repo));
    writes_left = json_int_at(call, "writes", INT64_MAX);
    return github_repo_new(app, number("installation"), number("id"), text("name"),
                           (struct github_guard){may_write, is_stopping, NULL}, &repo, err);
}

static bool do_slug(struct error *err)
{
    const char *slug = NULL;
    return github_app_slug(app, &slug, err) && give(json_string(slug));
}

static bool do_missed(struct error *err)
{
    AUTO_FREE struct github_delivery *missed = NULL;
    size_t count = 0;
    int64_t now_ms = 0;
    if (!github_missed_deliveries(app, number("since"), event_action_is_used, &missed, &count,
                                  &now_ms, err))
        return false;
    value = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(value, json_pack("{s:I, s:s, s:s, s:i}", "id", missed[i].id, "guid",
                                               missed[i].guid, "event", missed[i].event, "attempts",
                                               (int)missed[i].attempts));
    return true;
}

static bool do_redeliver(struct error *err)
{
    return github_redeliver(app, number("id"), err);
}

static bool do_token(struct error *err)
{
    return github_read_token(repo, &token, err) &&
           give(json_pack("{s:s, s:i, s:s, s:s, s:s}", "secret", token.secret, "renew_in_ms",
                          deadline_left_ms(token.renew_by), "name", github_repo_name(repo),
                          "git_url", github_repo_git_url(repo), "api_url",
                          github_repo_api_url(repo)));
}

static bool do_revoke(struct error *err)
{
    (void)err;
    github_token_revoke(repo, &token);
    return true;
}

static bool do_read_file(struct error *err)
{
    AUTO_BUF file = BUF_INIT((size_t)number("cap"));
    struct http_options http = settings_http(settings);
    return github_read_file(&http, text("api_url"), text("token"), text("commit"), text("path"),
                            &file, err) &&
           give(json_stringn(buf_str(&file), file.len));
}

static bool do_pull(struct error *err)
{
    AUTO_GITHUB_PULL p = {0};
    return github_get_pull(repo, number("pull"), &p, err) &&
           give(json_pack("{s:b, s:b, s:b, s:s, s:s, s:s, s:s, s:s, s:s, s:o, s:I}", "open", p.open,
                          "draft", p.draft, "fork", p.fork, "title", p.title, "body", p.body,
                          "author", p.author, "head", p.head_ref, "base", p.base_ref, "sha",
                          p.head_sha, "labels", json_from_strlist(&p.labels), "updated_ms",
                          p.updated_ms));
}

static bool do_find_pull(struct error *err)
{
    int64_t pull = 0;
    return github_find_pull(repo, text("sha"), &pull, err) && give(json_integer(pull));
}

static bool do_tip(struct error *err)
{
    char sha[GITHUB_SHA_SIZE];
    return github_branch_tip(repo, text("branch"), sha, err) && give(json_string(sha));
}

static bool do_merge_base(struct error *err)
{
    char sha[GITHUB_SHA_SIZE];
    return github_merge_base(repo, text("base"), text("head"), sha, err) && give(json_string(sha));
}

static bool do_can_write(struct error *err)
{
    bool can = false;
    return github_user_can_write(repo, text("login"), &can, err) && give(json_boolean(can));
}

static bool do_check_find(struct error *err)
{
    int64_t id = 0;
    return github_check_find(repo, text("sha"), text("key"), &id, err) && give(json_integer(id));
}

static bool do_check_start(struct error *err)
{
    int64_t id = 0;
    return github_check_queue(repo, text("sha"), text("key"), 0, &id, err) &&
           give(json_integer(id));
}

static bool do_check_progress(struct error *err)
{
    (void)err;
    github_check_progress(repo, number("id"), text("line"));
    return true;
}

static bool do_check_report(struct error *err)
{
    AUTO(report) report = given_report();
    return publish_check(repo, number("id"), report, false, err);
}

static bool do_check_cancel(struct error *err)
{
    return github_check_conclude(repo, number("id"), GITHUB_CANCELLED, text("title"),
                                 text("detail"), err);
}

static bool do_publish(struct error *err)
{
    AUTO(report) report = given_report();
    return publish_review(repo, number("pull"), text("sha"), text("key"), report, err);
}

static struct command_comment command_comment(void)
{
    return (struct command_comment){number("pull"), number("id"), number("thread")};
}

static bool do_react(struct error *err)
{
    return reply_with_reaction(repo, command_comment(), GITHUB_EYES, err);
}

static bool do_reply(struct error *err)
{
    AUTO(report) report = given_report();
    if (json_at(call, "report") != NULL)
        return reply_with_report(repo, command_comment(), report, err);
    if (text("text") != NULL)
        return reply_with_text(repo, command_comment(), text("text"), err);
    return reply_with_help(repo, command_comment(), text("unknown"), err);
}

static void note_diagnosis(void *context, const struct github_diagnosis *d)
{
    static const char *const health[] = {"healthy", "warning", "broken"};
    json_put(context, d->subject, json_pack("[s, s, s?]", health[d->health], d->detail, d->remedy));
}

static bool do_diagnose(struct error *err)
{
    (void)err;
    value = json_object();
    github_diagnose(settings, note_diagnosis, value);
    return true;
}

static bool run_action(struct error *err)
{
#define ACTION(name)     \
    {                    \
#name, do_##name \
    }
    static const struct {
        const char *name;
        bool (*run)(struct error *err);
    } actions[] = {
        ACTION(start),        ACTION(open),         ACTION(slug),        ACTION(missed),
        ACTION(redeliver),    ACTION(token),        ACTION(revoke),      ACTION(read_file),
        ACTION(pull),         ACTION(find_pull),    ACTION(tip),         ACTION(merge_base),
        ACTION(can_write),    ACTION(check_find),   ACTION(check_start), ACTION(check_progress),
        ACTION(check_report), ACTION(check_cancel), ACTION(publish),     ACTION(react),
        ACTION(reply),        ACTION(diagnose),
    };
    for (size_t i = 0; i < ARRAY_LEN(actions); i++) {
        if (json_is_at(call, "do", actions[i].name))
            return actions[i].run(err);
    }
    abort();
}

static json_t *new_failure(const struct error *err)
{
    static const char *const kinds[ERR_PROTOCOL + 1] = {
        [ERR_INVALID] = "invalid",     [ERR_TOO_BIG] = "too big", [ERR_CLOSED] = "closed",
        [ERR_NOT_FOUND] = "not found", [ERR_REFUSED] = "refused", [ERR_UNAVAILABLE] = "unavailable",
        [ERR_PROTOCOL] = "protocol",
    };
    int64_t wait_ms = MAX_OF(repo == NULL ? 0 : github_retry_after_ms(repo),
                             app == NULL ? 0 : github_app_retry_after_ms(app));
    return json_pack("{s:o, s:s?, s:I}", "error", json_text(span_of(err->message)), "kind",
                     kinds[err->kind], "wait_ms", wait_ms);
}

int main(void)
{
    struct error err = {0};
    if (!settings_load(getenv("TEST_ENV_FILE"), SETTINGS_ALL, &settings, &err))
        return fprintf(stderr, "%s\n", err.message), 2;
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        AUTO_JSON parsed = NULL;
        if (!json_parse(span_of(line), &parsed, &err))
            return fprintf(stderr, "%s\n", err.message), 2;
        call = parsed;
        AUTO_JSON answer =
            run_action(&err) ? json_pack("{s:o?}", "value", TAKE(value)) : new_failure(&err);
        json_dumpf(answer, stdout, JSON_COMPACT);
        puts("");
        fflush(stdout);
    }
    github_token_release(&token);
    github_repo_free(TAKE(repo));
    github_app_free(TAKE(app));
    settings_free(TAKE(settings));
    return 0;
}
