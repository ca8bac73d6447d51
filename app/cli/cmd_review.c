/* cmd_review.c: one review from the command line, with no GitHub App. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/cli/command.h"
#include "app/cli/local_review.h"
#include "app/cli/show/report_text.h"
#include "app/protocol/conclusion.h"
#include "app/protocol/report.h"
#include "app/review/stages.h"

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

static bool has_firm_finding(const struct report *report)
{
    for (size_t i = 0; i < report->finding_count; i++) {
        if (report->findings[i].arguable == NULL)
            return true;
    }
    return false;
}

static int run(const struct settings *settings, int argc, char **argv)
{
    struct call call = {.progress = isatty(STDERR_FILENO)};
    if (!parse_call(argc, argv, &call))
        return EXIT_USAGE;
    struct error err = {0};
    AUTO(review_request) request = xcalloc(1, sizeof *request);
    AUTO(report) report = NULL;
    request->head = xstrdup(call.head);
    request->base_tip = xstrdup(call.base);
    if (!stages_check_settings(settings, &err) ||
        !local_review_describe(settings, call.repo, call.config, request, &err) ||
        !local_review_run(settings, request, call.progress, &report, &err)) {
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
    return conclusion == CONCLUSION_FAILURE || has_firm_finding(report) ? EXIT_FAULT : 0;
}

static const struct command command = {
    .name = "review",
    .summary = "review one change, with no GitHub App",
    .help = help,
    .run = run,
};
COMMAND(command);
