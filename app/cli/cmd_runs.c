/* cmd_runs.c: `glovebox runs`. It only reads, so it is safe beside the service. */
#include <ctype.h>
#include <stdlib.h>

#include "app/cli/command.h"
#include "app/cli/show/summary.h"

#define DEFAULT_LIMIT 50
#define MAX_LIMIT 1000000

enum output_format { FORMAT_TEXT, FORMAT_JSON = 'j', FORMAT_HTML = 'h' };

struct query {
    const char *id;
    enum output_format format;
    uint64_t limit;
};

static bool take_option(int option, struct query *query, struct error *err)
{
    if (option == 'l') {
        if (!span_to_number(span_of(optarg), MAX_LIMIT, &query->limit) || query->limit == 0)
            return error_set(err, ERR_INVALID, "--limit takes a number from 1 to %d, not \"%s\"",
                             MAX_LIMIT, optarg);
        return true;
    }
    if (query->format != FORMAT_TEXT && query->format != (enum output_format)option)
        return error_set(err, ERR_INVALID, "choose either --json or --html");
    query->format = (enum output_format)option;
    return true;
}

/* Returns the exit status, having printed any complaint. */
static int parse(int argc, char **argv, struct query *query)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, FORMAT_JSON},
        {"html", no_argument, NULL, FORMAT_HTML},
        {"limit", required_argument, NULL, 'l'},
        {0},
    };
    struct error err = {0};
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option == '?')
            return EXIT_USAGE;
        if (!take_option(option, query, &err))
            return command_fail(EXIT_USAGE, "%s", err.message);
    }
    if (argc - optind > 1)
        return command_fail(EXIT_USAGE, "unexpected argument %s", argv[optind + 1]);
    for (char *c = argv[optind]; c != NULL && *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);
    query->id = argv[optind];
    if (query->id == NULL && query->format == FORMAT_HTML)
        return command_fail(EXIT_USAGE, "--html needs the id of a run");
    return EXIT_SUCCESS;
}

static bool show(struct db *db, const struct query *query, struct error *err)
{
    AUTO_RUN run = {0};
    if (!runs_get(db, query->id, &run, err))
        return false;
    AUTO_JSON summary = summary_of(&run);
    if (run.report == NULL)
        run.report = report_new();
    if (query->format == FORMAT_JSON)
        command_print_json(summary);
    else if (query->format == FORMAT_HTML)
        summary_print_page(summary, run.report, stdout);
    else
        summary_print(summary, run.report, stdout);
    return true;
}

static bool list(struct db *db, const struct query *query, struct error *err)
{
    AUTO_RUN_LIST runs = {0};
    if (db != NULL && !runs_list(db, query->limit, &runs, err))
        return false;
    AUTO_JSON summaries = json_array();
    for (size_t i = 0; i < runs.count; i++)
        json_array_append_new(summaries, summary_of(&runs.items[i]));
    if (query->format == FORMAT_JSON)
        command_print_json(summaries);
    else
        summary_print_list(summaries, stdout);
    return true;
}

static int run_runs(const struct settings *settings, int argc, char **argv)
{
    struct query query = {.limit = DEFAULT_LIMIT};
    int status = parse(argc, argv, &query);
    if (status != EXIT_SUCCESS)
        return status;

    struct error err = {0};
    AUTO(db) db = NULL;
    if (!db_open(settings, &work_schema, DB_READ, &db, &err)) {
        if (err.kind != ERR_NOT_FOUND || query.id != NULL)
            return command_fail(EXIT_USAGE, "%s", err.message);
        command_fail(EXIT_SUCCESS, "no runs yet: %s", err.message);
    }
    if (query.id != NULL ? show(db, &query, &err) : list(db, &query, &err))
        return EXIT_SUCCESS;
    return command_fail(EXIT_USAGE, "%s", err.message);
}

static unsigned wanted_settings(int argc, char **argv)
{
    (void)argc, (void)argv;
    return FOR_RUNS;
}

static const struct command command = {
    .name = "runs",
    .summary = "show past and current reviews",
    .help = "Usage: glovebox runs [--limit N] [--json]\n"
            "       glovebox runs ID [--json|--html]\n\n"
            "Lists the service's latest runs, or shows one: its VMs, commands, agents and\n"
            "findings, and how to repeat it. The first few characters of an id will do.\n\n"
            "  --limit N  list this many (default: 50)\n"
            "  --json     print JSON\n"
            "  --html     print one self-contained page; it holds the repository's code\n",
    .run = run_runs,
    .wanted_settings = wanted_settings,
};
COMMAND(command);
