/* cmd_doctor.c: `glovebox doctor`. */
#include <stdio.h>
#include <stdlib.h>

#include "app/cli/command.h"
#include "app/doctor/doctor.h"

static int run_doctor(const struct settings *settings, int argc, char **argv)
{
    if (argc > 1)
        return command_fail(EXIT_USAGE, "unexpected argument %s; see `glovebox doctor --help`",
                            argv[1]);
    struct doctor d = {.settings = settings};
    doctor_check_sandbox(&d);
    doctor_check_settings(&d);
    doctor_check_database(&d);
    doctor_check_web(&d);
    doctor_check_app(&d);
    doctor_check_model(&d);
    printf("\n%u failure%s, %u warning%s\n", d.failures, d.failures == 1 ? "" : "s", d.warnings,
           d.warnings == 1 ? "" : "s");
    return d.failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct command command = {
    .name = "doctor",
    .summary = "check an installation",
    .help = "Usage: glovebox doctor\n\n"
            "Checks the host, the image, the database, the certificate, the App and the model,\n"
            "and gives a remedy for each fault. It starts one VM, and sends the model one small\n"
            "request. Run it as the service's user, with the service's settings.\n\n"
            "Exit status: 0 if nothing failed, whatever the warnings; else 1.\n",
    .run = run_doctor,
};
COMMAND(command);
