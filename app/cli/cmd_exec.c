/* cmd_exec.c: `glovebox exec` runs one command in a fresh VM. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "app/cli/command.h"
#include "app/review/context/sandbox_settings.h"
#include "base/io.h"
#include "sandbox/image/image.h"

#define EXIT_TIMED_OUT 124
#define EXIT_OWN_FAILURE 125

#define DEFAULT_TIMEOUT_S 600
#define MAX_TIMEOUT_S (7 * 24 * 3600)

/* How much longer than its command the VM may live, for a reader that is slow. */
#define TTL_MARGIN_MS (10 * MINUTE_MS)

struct exec_request {
    const char *image;
    uint64_t timeout_s;
    const char *const *argv;
    bool reader_left;
};

static bool parse(int argc, char **argv, struct exec_request *request)
{
    static const struct option options[] = {
        {"timeout", required_argument, NULL, 't'}, {"image", required_argument, NULL, 'i'}, {0}};
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option == '?')
            return false;
        if (option == 'i') {
            request->image = optarg;
        } else if (!span_to_number(span_of(optarg), MAX_TIMEOUT_S, &request->timeout_s) ||
                   request->timeout_s == 0) {
            command_fail(EXIT_USAGE, "--timeout takes whole seconds from 1 to %d, not \"%s\"",
                         MAX_TIMEOUT_S, optarg);
            return false;
        }
    }
    if (optind == argc)
        command_fail(EXIT_USAGE, "no command to run; see `glovebox exec --help`");
    request->argv = (const char *const *)argv + optind;
    return optind < argc;
}

static bool pass_on(void *context, enum vm_stream stream, struct span bytes, struct error *err)
{
    struct exec_request *request = context;
    if (io_write_all(stream == VM_STDOUT ? STDOUT_FILENO : STDERR_FILENO, bytes, DEADLINE_NEVER,
                     err))
        return true;
    request->reader_left = err->kind == ERR_CLOSED;
    return error_wrap(err, "cannot pass the output on");
}

/* Replaces the last step on a terminal. The empty step leaves no trace. */
static void show_step(const char *step)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[K%s\r", step);
}

static bool start_vm(struct sandbox *sandbox, const char *image, int64_t ttl_ms,
                     struct snapshot **template, struct vm **out, struct error *err)
{
    show_step("waiting for room for a VM");
    if (!sandbox_reserve(sandbox, 1, DEADLINE_NEVER, err))
        return false;
    show_step("starting a VM");
    return sandbox_template(sandbox, image, template, err) &&
           vm_start(*template, &(struct vm_options){.ttl_ms = ttl_ms}, out, err);
}

static bool run_in_vm(struct sandbox *sandbox, struct exec_request *request,
                      struct vm_result *result, struct error *err)
{
    const int input = STDIN_FILENO;
    struct vm_command command = {.argv = request->argv,
                                 .input_fd = isatty(input) ? NULL : &input,
                                 .timeout_ms = (int64_t)request->timeout_s * SECOND_MS,
                                 .on_output = pass_on,
                                 .context = request};
    AUTO(snapshot) template = NULL;
    AUTO(vm) vm = NULL;
    bool started =
        start_vm(sandbox, request->image, command.timeout_ms + TTL_MARGIN_MS, &template, &vm, err);
    show_step("");
    return started && vm_run(vm, &command, result, err);
}

static int conclude(const struct exec_request *request, const struct vm_result *result)
{
    if (result->out_of_memory)
        command_fail(0, "the VM ran out of memory (GLOVEBOX_SANDBOX_MEMORY)");
    if (result->out_of_disk)
        command_fail(0, "the VM's disk (GLOVEBOX_SANDBOX_DISK) or the host's is full");
    if (result->timed_out)
        return command_fail(EXIT_TIMED_OUT, "timed out after %ju s", (uintmax_t)request->timeout_s);
    return result->exit_code;
}

static int run_exec(const struct settings *settings, int argc, char **argv)
{
    struct exec_request request = {.image = IMAGE_DEFAULT, .timeout_s = DEFAULT_TIMEOUT_S};
    struct sandbox_options options;
    struct error err = {0};
    if (!parse(argc, argv, &request))
        return EXIT_USAGE;
    if (!image_check_name(request.image, &err) || !sandbox_settings_load(settings, &options, &err))
        return command_fail(EXIT_USAGE, "%s", err.message);
    AUTO(sandbox) sandbox = NULL;
    AUTO_VM_RESULT result = {0};
    if (sandbox_contain(&err) && sandbox_open(&options, &sandbox, &err) &&
        run_in_vm(sandbox, &request, &result, &err))
        return conclude(&request, &result);
    return request.reader_left ? 128 + SIGPIPE : command_fail(EXIT_OWN_FAILURE, "%s", err.message);
}

static const struct command exec_command = {
    .name = "exec",
    .summary = "run a command in a fresh VM",
    .help = "Usage: glovebox exec [--timeout SECONDS] [--image NAME] -- COMMAND [ARGUMENT...]\n\n"
            "Runs the command in a fresh VM with no network, as an unprivileged user, and\n"
            "passes its output through. Standard input goes to it unless that is a terminal.\n\n"
            "  --timeout SECONDS  then kill it and all that it started (default: 600)\n"
            "  --image NAME       the guest image (default: default)\n\n"
            "Exit status: the command's; 124 if it timed out; 125 if glovebox failed;\n"
            "127 if it could not be started.\n",
    .run = run_exec,
};

COMMAND(exec_command);
