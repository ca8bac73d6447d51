/* cmd_review.c: one review from the command line, with no GitHub App. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/cli/command.h"
#include "app/cli/local/work_tree.h"
#include "app/cli/local_review.h"
#include "app/cli/show/report_text.h"
#include "app/cli/show/sarif.h"
#include "app/protocol/conclusion.h"
#include "app/protocol/report.h"
#include "app/review/stages.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"

#define EXIT_FAULT 1
#define EXIT_NO_RESULT 2

#define DESCRIPTION_MAX_BYTES (256 * KIB)
#define LEFT_OUT_SHOWN 20

static const char help[] =
    "Usage: glovebox review [OPTIONS]\n"
    "\n"
    "Builds and tests a change in microVMs, has the agents review it if a model is set,\n"
    "and prints the result. With no options, the change is all that the repository you\n"
    "are in has beyond its default branch, uncommitted work included.\n"
    "\n"
    "  --repo PATH|URL          a git repository here, or at an https:// URL; a private\n"
    "                           one takes GLOVEBOX_GIT_TOKEN\n"
    "  --base REF               the branch that the change is for\n"
    "  --head REF               the change, as it is committed\n"
    "  --title TEXT             tell the agents what the change is for\n"
    "  --description-file FILE  the same, at length\n"
    "  --config FILE            use FILE in place of the base's .github/glovebox.yml\n"
    "  --cold                   use no layer or result that an earlier review kept\n"
    "  --json                   print the report as JSON\n"
    "  --sarif FILE             also write the findings to FILE, as SARIF\n"
    "  --progress               show progress even if standard error is not a terminal\n"
    "\n"
    "Exit status: 0 nothing found, 1 a finding or a broken check, 2 a result is missing.\n";

/* Any of the strings may be NULL. */
struct call {
    const char *repo;
    const char *base;
    const char *head;
    const char *title;
    const char *description_file;
    const char *config;
    const char *sarif;
    bool cold;
    bool json;
    bool progress;
};

/* An unset variable in a script must not turn into the default. */
static bool check_not_empty(const char *option, const char *value)
{
    if (value == NULL || value[0] != '\0')
        return true;
    command_fail(EXIT_USAGE, "%s is empty; see `glovebox review --help`", option);
    return false;
}

static bool parse_call(int argc, char **argv, struct call *call)
{
    static const struct option options[] = {
        {"repo", required_argument, NULL, 'r'},
        {"base", required_argument, NULL, 'b'},
        {"head", required_argument, NULL, 'h'},
        {"config", required_argument, NULL, 'c'},
        {"title", required_argument, NULL, 't'},
        {"description-file", required_argument, NULL, 'd'},
        {"sarif", required_argument, NULL, 's'},
        {"json", no_argument, NULL, 'j'},
        {"progress", no_argument, NULL, 'p'},
        {"cold", no_argument, NULL, 'C'},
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
        case 't':
            call->title = optarg;
            break;
        case 'd':
            call->description_file = optarg;
            break;
        case 's':
            call->sarif = optarg;
            break;
        case 'C':
            call->cold = true;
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
    if (optind < argc) {
        command_fail(EXIT_USAGE, "unexpected argument %s; see `glovebox review --help`",
                     argv[optind]);
        return false;
    }
    return check_not_empty("--repo", call->repo) && check_not_empty("--base", call->base) &&
           check_not_empty("--head", call->head);
}

static bool describe_purpose(const struct call *call, struct review_request *request,
                             struct error *err)
{
    request->title = codec_optional(call->title);
    if (call->description_file == NULL)
        return true;
    AUTO_BUF text = BUF_INIT(DESCRIPTION_MAX_BYTES);
    if (!fs_read(call->description_file, &text, err))
        return error_wrap(err, "--description-file");
    request->description = codec_text(text_skip_bom(buf_span(&text)));
    return true;
}

static void name_left_out(const struct strlist *paths)
{
    for (size_t i = 0; i < MIN_OF(paths->len, LEFT_OUT_SHOWN); i++)
        log_warn("left out until you `git add` it: %s", paths->items[i]);
    if (paths->len > LEFT_OUT_SHOWN)
        log_warn("and %zu more", paths->len - LEFT_OUT_SHOWN);
}

/* Fills in the refs that were not given. *view must outlast the review, which may fetch from it. */
static bool choose_refs(const struct settings *settings, struct review_request *request,
                        struct git_view **view, struct error *err)
{
    if (request->base_tip != NULL && request->head != NULL)
        return true;
    if (request->source.path == NULL) {
        if (request->head == NULL)
            return error_set(err, ERR_INVALID, "--head is missing, and a URL has no work tree");
        request->base_tip = xstrdup("HEAD");
        return true;
    }

    const char *data_dir = NULL;
    if (!settings_data_dir(settings, &data_dir, err))
        return false;
    AUTO_FREE char *folder = xasprintf("%s/uncommitted", data_dir);
    if (!git_view_new(request->source.path, folder, view, err))
        return false;
    if (request->base_tip == NULL && !work_tree_default_branch(*view, &request->base_tip, err))
        return false;
    if (request->head != NULL)
        return true;
    if (!git_view_has_work_tree(*view))
        return error_set(err, ERR_INVALID,
                         "--head is missing, and the repository has no work tree");

    AUTO_STRLIST left_out = {0};
    if (!work_tree_commit(*view, &request->head, &left_out, err))
        return false;
    name_left_out(&left_out);
    free(request->source.path);
    request->source.path = xstrdup(git_view_path(*view));
    return true;
}

static bool review(const struct settings *settings, const struct call *call, struct report **report,
                   struct error *err)
{
    AUTO(review_request) request = xcalloc(1, sizeof *request);
    request->head = codec_optional(call->head);
    request->base_tip = codec_optional(call->base);
    request->cold = call->cold;
    AUTO_FREE char *repo = codec_optional(call->repo);
    if (!stages_check_settings(settings, err) || !describe_purpose(call, request, err))
        return false;
    if (repo == NULL && !git_view_find_top(&repo, err))
        return false;
    if (!local_review_describe(settings, repo, call->config, request, err))
        return false;
    AUTO(git_view) view = NULL;
    return choose_refs(settings, request, &view, err) &&
           local_review_run(settings, request, call->progress, report, err);
}

/* Written in place, since it may be a pipe. */
static bool write_sarif(const char *path, const struct report *report, struct error *err)
{
    AUTO_JSON sarif = sarif_of(report, GLOVEBOX_VERSION);
    return json_dump_file(sarif, path, JSON_INDENT(2)) == 0 ||
           error_errno(err, "--sarif: cannot write %s", path);
}

/* So that a mistake in the name costs no review. */
static bool check_writable(const char *path, struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%.*s.", (int)(path_name(path) - path), path);
    const char *target = access(path, F_OK) == 0 ? path : folder;
    return access(target, W_OK) == 0 || error_errno(err, "--sarif: cannot write %s", path);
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
    if (call.sarif != NULL && !check_writable(call.sarif, &err))
        return command_fail(EXIT_USAGE, "%s", err.message);
    AUTO(report) report = NULL;
    if (!review(settings, &call, &report, &err)) {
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
    if (call.sarif != NULL && !write_sarif(call.sarif, report, &err))
        return command_fail(EXIT_NO_RESULT, "%s", err.message);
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
