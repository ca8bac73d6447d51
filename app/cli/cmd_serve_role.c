/* cmd_serve_role.c: the hidden command by which `glovebox serve` starts its processes. */
#include "app/cli/command.h"
#include "app/supervisor/role.h"

static const char help[] = ROLE_COMMAND " is for `glovebox serve` to run\n";

static int serve_role(const struct settings *settings, int argc, char **argv)
{
    (void)settings;
    return argc == 2 ? role_main(argv[1]) : command_fail(EXIT_USAGE, "%s", help);
}

static const struct command command = {.name = ROLE_COMMAND, .help = help, .run = serve_role};
COMMAND(command);
