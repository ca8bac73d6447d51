/* cmd_stats.c: `glovebox stats`. It only reads, so it is safe beside the service. */
#include <stdlib.h>

#include "app/cli/command.h"
#include "app/cli/stats/stats.h"

static int run_stats(const struct settings *settings, int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"html", no_argument, NULL, 'h'}, {0}};
    bool json = false, html = false;
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option == '?')
            return EXIT_USAGE;
        json |= option == 'j';
        html |= option == 'h';
    }
    if (optind < argc)
        return command_fail(EXIT_USAGE, "unexpected argument %s; see `glovebox stats --help`",
                            argv[optind]);
    if (json && html)
        return command_fail(EXIT_USAGE, "choose either --json or --html");

    /* Older versions lack the totals. */
    struct db_schema latest = work_schema;
    latest.oldest_readable = 0;

    struct error err = {0};
    AUTO(db) db = NULL;
    AUTO(stats) stats = NULL;
    if (!db_open(settings, &latest, DB_READ, &db, &err)) {
        if (err.kind != ERR_NOT_FOUND)
            return command_fail(EXIT_USAGE, "%s", err.message);
        command_fail(EXIT_SUCCESS, "no runs yet: %s", err.message);
    }
    if (!stats_gather(db, &stats, &err))
        return command_fail(EXIT_USAGE, "%s", err.message);

    if (json) {
        AUTO_JSON encoded = stats_to_json(stats);
        command_print_json(encoded);
    } else {
        (html ? stats_print_page : stats_print)(stats, stdout);
    }
    return EXIT_SUCCESS;
}

static unsigned wanted_settings(int argc, char **argv)
{
    (void)argc, (void)argv;
    return FOR_RUNS;
}

static const struct command command = {
    .name = "stats",
    .summary = "show what the reviews found, and what they cost",
    .help = "Usage: glovebox stats [--json|--html]\n\n"
            "Adds up the runs that are on record, by repository and week: reviews, waits, times,\n"
            "cost, and findings posted, fixed and dismissed.\n\n"
            "  --json  print JSON\n"
            "  --html  print one self-contained page, with plots\n",
    .run = run_stats,
    .wanted_settings = wanted_settings,
};
COMMAND(command);
