/* cmd_serve_role.c: the hidden command by which `glovebox serve` starts its processes. */
#include "app/cli/command.h"
#include "app/supervisor/role.h"
#include "app/supervisor/watch.h"

static const char help[] = ROLE_NOT_BY_HAND "\n";

static int serve_role(const struct settings *settings, int argc, char **argv)
{
    if (argc > 1 && span_is(span_of(argv[1]), WATCH_ROLE))
        return watch_main(settings, argv + 2, (size_t)argc - 2);
    return argc == 2 ? role_main(argv[1]) : command_fail(EXIT_USAGE, "%s", help);
}

static const struct command command = {.name = ROLE_COMMAND, .help = help, .run = serve_role};
COMMAND(command);
