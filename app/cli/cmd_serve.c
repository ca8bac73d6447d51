/* cmd_serve.c: `glovebox serve`. */
#include <string.h>

#include "app/cli/command.h"
#include "app/supervisor/role.h"
#include "app/supervisor/supervisor.h"

/* This is needed before the settings are loaded, so it comes before the checks too. */
static unsigned wanted_settings(int argc, char **argv)
{
    struct span role = {0};
    for (int i = 1; i < argc; i++) {
        struct span arg = span_of(argv[i]);
        if (span_is(span_of(argv[i - 1]), "--role") || span_skip(&arg, "--role="))
            role = arg;
    }
    return span_is(role, ROLE_WEB) ? FOR_WEB : SETTINGS_ALL;
}

static int serve(const struct settings *settings, int argc, char **argv)
{
    static const struct option options[] = {{"role", required_argument, NULL, 'r'}, {0}};
    const char *role = "all";
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option != 'r')
            return EXIT_USAGE;
        role = optarg;
    }
    if (optind < argc)
        return command_fail(EXIT_USAGE, "unexpected argument %s; see `glovebox serve --help`",
                            argv[optind]);

    bool listens = settings_is_set(settings, "LISTEN");
    if (strcmp(role, "all") == 0)
        return supervisor_run(settings, ROLE_WEB);
    if (strcmp(role, ROLE_WORKER) == 0)
        return supervisor_run(settings, listens ? ROLE_STATUS : NULL);
    if (strcmp(role, ROLE_WEB) == 0)
        return supervisor_become_web(settings);
    return command_fail(EXIT_USAGE, "--role must be all, web or worker, not \"%s\"", role);
}

static const struct command command = {
    .name = "serve",
    .summary = "receive webhooks and review pull requests",
    .help = "Usage: glovebox serve [--role all|web|worker]\n\n"
            "Runs the service until SIGTERM. SIGHUP reloads the certificate.\n\n"
            "  --role all     both roles, each in a process of its own (the default)\n"
            "  --role web     verify and store deliveries; needs only the webhook secret\n"
            "  --role worker  review and publish; needs the App's id and key\n\n"
            "It listens on GLOVEBOX_LISTEN, by default 127.0.0.1:8080. A worker on its own\n"
            "listens only if that is set. `glovebox setup` creates the App and its settings.\n",
    .run = serve,
    .wanted_settings = wanted_settings,
};
COMMAND(command);
