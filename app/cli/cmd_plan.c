/* cmd_plan.c: shows how a repository would be built and checked. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/cli/command.h"
#include "app/cli/local_review.h"
#include "app/cli/show/plan_text.h"
#include "app/review/stages.h"

#define EXIT_NOTHING_PASSED 1
#define EXIT_NOT_PLANNED 2

static const char help[] =
    "Usage: glovebox plan [--repo PATH|URL] [--ref REF] [--json|--yaml] [--try]\n"
    "\n"
    "Shows how a commit would be built and checked, and where each line came from.\n"
    "Changes that are not committed are not seen.\n"
    "\n"
    "  --repo PATH|URL  a git repository here (the one that you stand in), or at an\n"
    "                   https:// URL; a private one takes GLOVEBOX_GIT_TOKEN\n"
    "  --ref REF        the commit or branch (HEAD)\n"
    "  --config FILE    use FILE in place of its .github/glovebox.yml\n"
    "  --json           print the plan as JSON\n"
    "  --yaml           print the plan as a config file\n"
    "  --try            run it in microVMs\n"
    "\n"
    "Exit status: 0 done, 1 no check passed under --try, 2 could not plan.\n";

struct plan_call {
    const char *repo;
    const char *ref;
    const char *config;
    bool json, yaml, try;
};

static bool parse_call(int argc, char **argv, struct plan_call *call)
{
    static const struct option options[] = {
        {"repo", required_argument, NULL, 'r'},
        {"ref", required_argument, NULL, 'f'},
        {"config", required_argument, NULL, 'c'},
        {"json", no_argument, NULL, 'j'},
        {"yaml", no_argument, NULL, 'y'},
        {"try", no_argument, NULL, 't'},
        {0},
    };
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option == '?')
            return false;
        call->repo = option == 'r' ? optarg : call->repo;
        call->ref = option == 'f' ? optarg : call->ref;
        call->config = option == 'c' ? optarg : call->config;
        call->json |= option == 'j';
        call->yaml |= option == 'y';
        call->try |= option == 't';
    }
    if (optind < argc)
        command_fail(EXIT_USAGE, "unexpected argument %s; see `glovebox plan --help`",
                     argv[optind]);
    else if (call->json && call->yaml)
        command_fail(EXIT_USAGE, "give only one of --json and --yaml");
    return optind == argc && !(call->json && call->yaml);
}

/* The nearest folder, from here upwards, that has a .git; or else this one. */
static char *enclosing_repository(void)
{
    char *folder = xstrdup(".");
    for (int depth = 0; depth < 64; depth++) {
        AUTO_FREE char *git = xasprintf("%s/.git", folder);
        if (access(git, F_OK) == 0)
            return folder;
        AUTO_FREE char *child = folder;
        folder = xasprintf("%s/..", child);
    }
    free(folder);
    return xstrdup(".");
}

static bool any_check_passed(const struct plan *plan)
{
    for (size_t i = 0; i < plan->check_count; i++) {
        if (plan->checks[i].outcome != NULL && plan->checks[i].outcome->passed)
            return true;
    }
    return false;
}

static int run(const struct settings *settings, int argc, char **argv)
{
    AUTO_FREE char *here = enclosing_repository();
    struct plan_call call = {.repo = here, .ref = "HEAD"};
    if (!parse_call(argc, argv, &call))
        return EXIT_USAGE;
    struct error err = {0};
    AUTO(review_request) request = xcalloc(1, sizeof *request);
    AUTO(report) report = NULL;
    request->kind = call.try ? REQUEST_TRY : REQUEST_PLAN;
    request->head = xstrdup(call.ref);
    request->base_tip = xstrdup(call.ref);
    if (!stages_check_settings(settings, &err) ||
        !local_review_describe(settings, call.repo, call.config, request, &err) ||
        !local_review_run(settings, request, isatty(STDERR_FILENO), &report, &err))
        return command_fail(EXIT_NOT_PLANNED, "%s", err.message);
    struct plan *plan = report->plan;
    if (plan == NULL)
        return command_fail(EXIT_NOT_PLANNED, "%.*s", SPAN_ARG(span_of(report->error)));

    for (size_t i = 0; i < report->notes.len; i++)
        strlist_add_once(&plan->notes, report->notes.items[i]);
    if (call.json) {
        AUTO_JSON encoded = codec_encode(&plan_shape, plan);
        json_dumpf(encoded, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        (call.yaml ? plan_print_config : plan_print)(plan, stdout);
    }
    return call.try && !any_check_passed(plan) ? EXIT_NOTHING_PASSED : 0;
}

static const struct command command = {
    .name = "plan",
    .summary = "show how a repository would be built and checked",
    .help = help,
    .run = run,
};
COMMAND(command);
