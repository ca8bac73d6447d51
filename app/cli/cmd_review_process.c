/* cmd_review_process.c: the hidden command by which a review's process is started. */
#include "app/cli/command.h"
#include "app/protocol/channel.h"
#include "app/review/main.h"

static int run(const struct settings *settings, int argc, char **argv)
{
    (void)settings, (void)argc, (void)argv;
    return review_main();
}

static const struct command command = {.name = CHANNEL_COMMAND, .help = "", .run = run};
COMMAND(command);
