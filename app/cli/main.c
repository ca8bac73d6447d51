/* main.c: finds the command, and loads the settings for it. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "app/cli/command.h"
#include "base/text.h"

/* The linker gathers every COMMAND() between these two. */
extern const struct command *const commands_begin[] __asm__("__start_glovebox_commands");
extern const struct command *const commands_end[] __asm__("__stop_glovebox_commands");

static size_t command_count(void)
{
    return ((uintptr_t)commands_end - (uintptr_t)commands_begin) / sizeof(void *);
}

static void print_usage(void)
{
    puts("glovebox reviews pull requests by running them in microVMs.\n\n"
         "Usage: glovebox COMMAND [--env-file FILE] [OPTIONS]\n\nCommands:");
    for (size_t i = 0; i < command_count(); i++) {
        if (commands_begin[i]->summary != NULL)
            printf("  %-8s %s\n", commands_begin[i]->name, commands_begin[i]->summary);
    }
    puts("\nOptions:\n"
         "  --env-file FILE  read GLOVEBOX_ settings from FILE; the environment wins\n"
         "  --help           show this, or the help of a command\n"
         "  --version        show the version");
}

static const struct command *find_command(const char *name)
{
    AUTO_STRLIST names = {0};
    for (size_t i = 0; i < command_count(); i++) {
        if (strcmp(commands_begin[i]->name, name) == 0)
            return commands_begin[i];
        if (commands_begin[i]->summary != NULL)
            strlist_add(&names, commands_begin[i]->name);
    }
    const char *nearest = text_nearest(name, strlist_vector(&names));
    if (nearest != NULL)
        command_fail(EXIT_USAGE, "unknown command %s; did you mean %s?", name, nearest);
    else
        command_fail(EXIT_USAGE, "unknown command %s; see `glovebox --help`", name);
    return NULL;
}

struct common_options {
    const char *env_file;
    bool help;
    bool version;
};

/* Removes the program's name, and the options that all commands share. */
static bool take_common_options(int *argc, char **argv, struct common_options *out)
{
    int kept = 0;
    bool literal = false;
    for (int i = 1; i < *argc; i++) {
        struct span arg = span_of(literal ? "" : argv[i]);
        literal = literal || span_is(arg, "--");
        if (span_is(arg, "--help") || span_is(arg, "-h"))
            out->help = true;
        else if (span_is(arg, "--version"))
            out->version = true;
        else if (span_skip(&arg, "--env-file="))
            out->env_file = arg.data;
        else if (!span_is(arg, "--env-file"))
            argv[kept++] = argv[i];
        else if ((out->env_file = argv[++i]) == NULL)
            return false;
    }
    argv[kept] = NULL;
    *argc = kept;
    return true;
}

static int run(int argc, char **argv)
{
    struct common_options options = {0};
    if (!take_common_options(&argc, argv, &options))
        return command_fail(EXIT_USAGE, "--env-file needs a value");
    if (options.version) {
        puts("glovebox " GLOVEBOX_VERSION);
        return 0;
    }
    if (argc == 0 && !options.help)
        return command_fail(EXIT_USAGE, "no command given; see `glovebox --help`");
    if (argc > 0 && strcmp(argv[0], "help") == 0) {
        options.help = true;
        argc--;
        argv++;
    }
    if (argc == 0) {
        print_usage();
        return 0;
    }

    const struct command *command = find_command(argv[0]);
    if (command == NULL)
        return EXIT_USAGE;
    if (options.help) {
        fputs(command->help, stdout);
        return 0;
    }
    struct error err = {0};
    AUTO(settings) settings = NULL;
    unsigned wanted =
        command->wanted_settings == NULL ? SETTINGS_ALL : command->wanted_settings(argc, argv);
    if (!settings_load(options.env_file, wanted, &settings, &err))
        return command_fail(EXIT_USAGE, "%s", err.message);
    settings_warn_misspelt(settings);
    return command->run(settings, argc, argv);
}

int main(int argc, char **argv)
{
    /* Before any secret is read: no core dump, and no tracing by another process of this user. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return command_fail(EXIT_USAGE, "cannot shut out debuggers: %s", strerror(errno));
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    umask(077);
    int status = run(argc, argv);
    if (fflush(stdout) != 0 && errno != EPIPE)
        return command_fail(EXIT_USAGE, "cannot write the output: %s", strerror(errno));
    return status;
}
