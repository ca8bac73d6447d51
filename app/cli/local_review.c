#include "app/cli/local_review.h"

#include <stdio.h>
#include <stdlib.h>

#include "app/review/config/config.h"
#include "app/worker/runs/runner.h"
#include "base/crypto.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/url.h"

static bool describe_url(const struct settings *settings, const char *text,
                         struct request_source *source, struct error *err)
{
    AUTO_URL url = {0};
    if (!url_parse(text, &url, err))
        return false;
    struct span token = span_of(settings_get(settings, "GIT_TOKEN"));
    if (url.userinfo != NULL) {
        struct span user;
        token = span_of(url.userinfo);
        span_take_field(&token, ':', &user);
        /* A token alone, in the user's place, is a common form. */
        if (token.len > 0)
            source->user = span_dup(user);
        else
            token = user;
    }
    if (token.len > 0 && !url.https && !url_is_loopback(&url))
        return error_set(err, ERR_INVALID, "credentials are sent only over https://");
    if (token.len > 0)
        source->token = span_dup(token);
    source->url = url_to_string(&url);
    return true;
}

static bool describe_source(const struct settings *settings, const char *repo,
                            struct request_source *source, struct error *err)
{
    struct span text = span_of(repo);
    if (span_starts(text, "https://") || span_starts(text, "http://"))
        return describe_url(settings, repo, source, err);
    span_skip(&text, "file://");
    AUTO_FREE char *path = realpath(text.data, NULL);
    if (path == NULL && (span_contains(text, "://") || span_starts(text, "git@")))
        return error_set(err, ERR_INVALID, "only a path or an https:// URL can be fetched");
    if (path == NULL)
        return error_errno(err, "%s", text.data);
    if (!text_is_utf8(span_of(path)))
        return error_set(err, ERR_INVALID, "the path is not UTF-8");
    source->path = TAKE(path);
    return true;
}

/* Checks the file here, so that a mistake in it costs no VM. */
static bool add_config(const char *path, struct review_request *request, struct error *err)
{
    AUTO_BUF text = BUF_INIT(CONFIG_MAX_BYTES);
    AUTO(config) config = config_new();
    if (!fs_read(path, &text, err) || !config_apply(config, path, buf_span(&text), err))
        return false;
    if (!text_is_utf8(buf_span(&text)))
        return error_set(err, ERR_INVALID, "%s is not UTF-8", path);
    request->config_name = xstrdup(path);
    request->config_text = buf_take(&text);
    return true;
}

bool local_review_describe(const struct settings *settings, const char *repo, const char *config,
                           struct review_request *request, struct error *err)
{
    struct request_source *source = &request->source;
    if (!describe_source(settings, repo, source, err))
        return error_wrap(err, "--repo");
    if (config != NULL && !add_config(config, request, err))
        return error_wrap(err, "--config");

    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(source->url != NULL ? source->url : source->path), digest);
    request->cache_key = xasprintf("cli-%.16s", digest);
    return true;
}

static void show_progress(int64_t began_ms, const char *lead, struct span text)
{
    AUTO_BUF line = BUF_INIT(4 * KIB);
    text_add_line(&line, text_head(text, KIB));
    int seconds = (int)((clock_monotonic_ms() - began_ms) / SECOND_MS);
    fprintf(stderr, "[%d:%02d] %s%s\n", seconds / 60, seconds % 60, lead, buf_str(&line));
}

struct watcher {
    bool shows_progress;
    int64_t began_ms;
};

/* *report stays NULL if the review wants layers. */
static bool run_process(const struct settings *settings, const struct review_request *request,
                        struct watcher watcher, struct report **report, struct error *err)
{
    AUTO(runner) runner = NULL;
    if (!runner_start(settings, request, &runner, err))
        return false;
    for (;;) {
        AUTO_MESSAGE message = {0};
        if (!runner_next(runner, DEADLINE_NEVER, &message, err))
            return false;
        if (message.type == MESSAGE_REPORT || message.type == MESSAGE_WANTS_LAYERS) {
            *report = TAKE(message.report);
            return true;
        }
        if (watcher.shows_progress && message.type == MESSAGE_PROGRESS)
            show_progress(watcher.began_ms, "", span_of(message.text));
        if (watcher.shows_progress && message.type == MESSAGE_BROKEN)
            show_progress(watcher.began_ms, "This change breaks ", span_of(message.text));
    }
}

/* If this fails, the review starts cold. */
static void build_layers(const struct settings *settings, const struct review_request *request,
                         struct watcher watcher)
{
    AUTO(review_request) warm = review_request_for_layers(request);
    AUTO(report) report = NULL;
    struct error err = {0};
    warm->source.token = codec_optional(request->source.token);
    const char *why =
        run_process(settings, warm, watcher, &report, &err) ? report->error : err.message;
    if (why != NULL && watcher.shows_progress)
        show_progress(watcher.began_ms, "No layer is kept: ", span_of(why));
}

bool local_review_run(const struct settings *settings, const struct review_request *request,
                      bool progress, struct report **report, struct error *err)
{
    struct watcher watcher = {progress, clock_monotonic_ms()};
    struct review_request attempt = *request;
    attempt.may_wait_for_layers = true;
    if (!run_process(settings, &attempt, watcher, report, err))
        return false;
    if (*report != NULL)
        return true;
    build_layers(settings, request, watcher);
    attempt.may_wait_for_layers = false;
    attempt.waited_ms = MAX_OF(clock_monotonic_ms() - watcher.began_ms, 1);
    return run_process(settings, &attempt, watcher, report, err);
}
