/* cmd_doctor.c: `glovebox doctor`. */
#include <stdio.h>
#include <stdlib.h>

#include "app/cli/command.h"
#include "app/cli/doctor/doctor.h"
#include "app/supervisor/role.h"

static int run_doctor(const struct settings *settings, int argc, char **argv)
{
    static const struct option options[] = {{"role", required_argument, NULL, 'r'}, {0}};
    struct span role = span_of("all");
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option != 'r')
            return EXIT_USAGE;
        role = span_of(optarg);
    }
    if (optind < argc)
        return command_fail(EXIT_USAGE, "unexpected argument %s; see `glovebox doctor --help`",
                            argv[optind]);
    bool web = span_is(role, "all") || span_is(role, ROLE_WEB);
    bool worker = span_is(role, "all") || span_is(role, ROLE_WORKER);
    if (!web && !worker)
        return command_fail(EXIT_USAGE, "--role must be all, web or worker, not \"%s\"", role.data);

    struct doctor d = {.settings = settings};
    doctor_check_processes(&d, web, worker);
    if (worker) {
        doctor_check_sandbox(&d);
        doctor_check_settings(&d);
    }
    doctor_check_database(&d);
    if (web)
        doctor_check_web(&d);
    if (worker) {
        doctor_check_app(&d);
        doctor_check_model(&d);
    }
    printf("\n%u failure%s, %u warning%s\n", d.failures, d.failures == 1 ? "" : "s", d.warnings,
           d.warnings == 1 ? "" : "s");
    return d.failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct command command = {
    .name = "doctor",
    .summary = "check an installation",
    .help = "Usage: glovebox doctor [--role all|web|worker]\n\n"
            "Checks the host, the image, the database, the certificate, the App and the model,\n"
            "and gives a remedy for each fault. It starts one VM, and sends the model a few small\n"
            "requests. Run it as the service's user, with the service's settings.\n\n"
            "  --role ROLE  check only what `serve` needs for that role (default: all)\n\n"
            "Exit status: 0 if nothing failed, whatever the warnings; else 1.\n",
    .run = run_doctor,
};
COMMAND(command);
