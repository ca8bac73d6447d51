/* cmd_review.c: one review from the command line, with no GitHub App. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/cli/command.h"
#include "app/cli/show/report_text.h"
#include "app/protocol/conclusion.h"
#include "app/protocol/report.h"
#include "app/review/config/config.h"
#include "app/review/stages.h"
#include "app/worker/runs/runner.h"
#include "base/crypto.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/url.h"

#define EXIT_FAULT 1
#define EXIT_NO_RESULT 2

static const char help[] =
    "Usage: glovebox review --repo PATH|URL --base REF --head REF [OPTIONS]\n"
    "\n"
    "Builds and tests the commits in microVMs, has the agents review the change if a\n"
    "model is set, and prints the result. Changes that are not committed are not seen.\n"
    "\n"
    "  --repo PATH|URL  a git repository here, or at an https:// URL; a private one\n"
    "                   takes GLOVEBOX_GIT_TOKEN\n"
    "  --base REF       the branch that the change is for\n"
    "  --head REF       the change\n"
    "  --config FILE    use FILE in place of the base's .github/glovebox.yml\n"
    "  --json           print the report as JSON\n"
    "  --progress       show progress even if standard error is not a terminal\n"
    "\n"
    "Exit status: 0 nothing found, 1 a finding or a broken check, 2 a result is missing.\n";

struct call {
    const char *repo;
    const char *base;
    const char *head;
    const char *config;
    bool json;
    bool progress;
};

static bool parse_call(int argc, char **argv, struct call *call)
{
    static const struct option options[] = {
        {"repo", required_argument, NULL, 'r'},
        {"base", required_argument, NULL, 'b'},
        {"head", required_argument, NULL, 'h'},
        {"config", required_argument, NULL, 'c'},
        {"json", no_argument, NULL, 'j'},
        {"progress", no_argument, NULL, 'p'},
        {0},
    };
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        switch (option) {
        case 'r':
            call->repo = optarg;
            break;
        case 'b':
            call->base = optarg;
            break;
        case 'h':
            call->head = optarg;
            break;
        case 'c':
            call->config = optarg;
            break;
        case 'j':
            call->json = true;
            break;
        case 'p':
            call->progress = true;
            break;
        default:
            return false;
        }
    }
    const char *missing = span_of(call->repo).len == 0   ? "--repo"
                          : span_of(call->base).len == 0 ? "--base"
                          : span_of(call->head).len == 0 ? "--head"
                                                         : NULL;
    if (optind < argc)
        command_fail(EXIT_USAGE, "unexpected argument %s; see `glovebox review --help`",
                     argv[optind]);
    else if (missing != NULL)
        command_fail(EXIT_USAGE, "%s is missing; see `glovebox review --help`", missing);
    return optind == argc && missing == NULL;
}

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

static bool make_request(const struct settings *settings, const struct call *call,
                         struct review_request *request, struct error *err)
{
    struct request_source *source = &request->source;
    if (!describe_source(settings, call->repo, source, err))
        return error_wrap(err, "--repo");
    if (call->config != NULL && !add_config(call->config, request, err))
        return error_wrap(err, "--config");

    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(source->url != NULL ? source->url : source->path), digest);
    request->cache_key = xasprintf("cli-%.16s", digest);
    request->head = xstrdup(call->head);
    request->base_tip = xstrdup(call->base);
    return true;
}

static void show_progress(int64_t began_ms, struct span text)
{
    AUTO_BUF line = BUF_INIT(4 * KIB);
    text_add_line(&line, text_head(text, KIB));
    int seconds = (int)((clock_monotonic_ms() - began_ms) / SECOND_MS);
    fprintf(stderr, "[%d:%02d] %s\n", seconds / 60, seconds % 60, buf_str(&line));
}

static bool wait_for_report(const struct settings *settings, const struct review_request *request,
                            bool progress, struct report **report, struct error *err)
{
    int64_t began_ms = clock_monotonic_ms();
    AUTO(runner) runner = NULL;
    if (!runner_start(settings, request, &runner, err))
        return false;
    for (;;) {
        AUTO_MESSAGE message = {0};
        if (!runner_next(runner, DEADLINE_NEVER, &message, err))
            return false;
        if (message.type == MESSAGE_REPORT) {
            *report = TAKE(message.report);
            return true;
        }
        if (progress && message.type == MESSAGE_PROGRESS)
            show_progress(began_ms, span_of(message.text));
    }
}

static int run(const struct settings *settings, int argc, char **argv)
{
    struct call call = {.progress = isatty(STDERR_FILENO)};
    if (!parse_call(argc, argv, &call))
        return EXIT_USAGE;
    struct error err = {0};
    AUTO(review_request) request = xcalloc(1, sizeof *request);
    AUTO(report) report = NULL;
    if (!stages_check_settings(settings, &err) || !make_request(settings, &call, request, &err) ||
        !wait_for_report(settings, request, call.progress, &report, &err)) {
        report = report_new();
        report_fail(report, err.message);
    }

    bool failed = report->status == REPORT_FAILED;
    if (call.json) {
        AUTO_JSON encoded = codec_encode(&report_shape, report);
        json_dumpf(encoded, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (!failed) {
        report_text_print(report, stdout);
    }
    if (failed)
        return command_fail(EXIT_NO_RESULT, "%.*s", SPAN_ARG(span_of(report->error)));
    enum conclusion conclusion = conclusion_of_report(report);
    if (conclusion == CONCLUSION_ACTION_REQUIRED)
        return EXIT_NO_RESULT;
    return conclusion == CONCLUSION_FAILURE || report->finding_count > 0 ? EXIT_FAULT : 0;
}

static const struct command command = {
    .name = "review",
    .summary = "review one change, with no GitHub App",
    .help = help,
    .run = run,
};
COMMAND(command);
