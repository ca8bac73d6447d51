#include "app/cli/command.h"

#include "base/log.h"

int command_fail(int status, const char *fmt, ...)
{
    AUTO_BUF message = BUF_INIT(MIB);
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&message, fmt, ap);
    va_end(ap);
    log_error("%s", buf_str(&message));
    return status;
}

void command_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}

int command_next_option(int argc, char **argv, const struct option *options)
{
    opterr = 0;
    int option = getopt_long(argc, argv, ":", options, NULL);
    if (option == ':')
        return command_fail('?', "%s needs a value", argv[optind - 1]);
    if (option != '?')
        return option;
    char letter[] = {'-', (char)optopt, '\0'};
    bool is_long = optopt == 0 || span_starts(span_of(argv[optind - 1]), "--");
    return command_fail('?', "unknown option %s; see `glovebox %s --help`",
                        is_long ? argv[optind - 1] : letter, argv[0]);
}
