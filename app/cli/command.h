/* command.h: what the commands share. Each returns the exit status. */
#pragma once

#include <getopt.h>

#include "app/settings/settings.h"

#define GLOVEBOX_VERSION "0.1.0"

/* A wrong call or setting. */
#define EXIT_USAGE 2

struct command {
    const char *name;
    const char *summary; /* one line for `glovebox --help`; NULL hides it */
    const char *help;    /* all of `glovebox NAME --help` */

    /* argv[0] is the command's name. --help and --env-file, where they come
     * before any "--", have been dealt with and removed. */
    int (*run)(const struct settings *settings, int argc, char **argv);

    /* Optional. Whose settings this call may hold, as settings_load() takes it. */
    unsigned (*wanted_settings)(int argc, char **argv);
};

/* Adds a command to the program. Use it once, at the end of the command's file. */
#define COMMAND(definition)                                                                     \
    __attribute__((                                                                             \
        used, section("glovebox_commands"))) static const struct command *const command_entry = \
        &(definition)

/* Prints "glovebox: MESSAGE" as one line on standard error. Returns `status`. */
PRINTF(2, 3) int command_fail(int status, const char *fmt, ...);

/* On standard output, and in ASCII, so that no text in it can control a terminal. */
void command_print_json(const json_t *value);

/* getopt_long() for long options only, stopping at "--". On a wrong option it
 * has printed the one line and returns '?'. */
int command_next_option(int argc, char **argv, const struct option *options);
