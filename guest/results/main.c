/* main.c: runs a check in the guest, and writes down how its tests went.
 *
 * While the check runs, its output and each JUnit report that it writes are only
 * copied. They are parsed once it has exited, in a child process, so that no fault in
 * a parser can change the exit status. sandbox/wire/results.h describes the result. */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "guest/results/command.h"
#include "guest/results/formats/parse.h"
#include "guest/results/list/encode.h"

#define USAGE_ERROR 2

static bool write_results(const char *path, const struct spool *output, struct folder_watch *watch,
                          struct error *err)
{
    watch_finish(watch);
    struct reports *reports = watch->reports;
    AUTO_FREE struct span *documents = reports_list(reports);
    AUTO_TEST_LIST list = {0};
    parse_results(spool_span(output), documents, reports->count, &list);
    if (output->has_lost || reports->spool.has_lost)
        test_list_raise(&list, RESULTS_DAMAGED);

    AUTO_BUF text = BUF_INIT(RESULTS_MAX_BYTES);
    encode_results(&list, &text);
    return fs_write(path, buf_span(&text), 0644, err);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("Usage: results OUT_FILE FOLDER COMMAND [ARG...]\n", stderr);
        return USAGE_ERROR;
    }
    const char *path = argv[1];
    const char *folder = argv[2];

    /* With the folder there and watched, not even its first report can be missed. */
    AUTO_FREE char *for_reports =
        xasprintf("%s%s", folder, &RESULTS_REPORTS[sizeof GUEST_WORK - 1]);
    mkdir(for_reports, 0777);

    struct spool output;
    struct reports reports;
    struct folder_watch watch;
    spool_open(&output);
    reports_init(&reports);
    watch_start(&watch, folder, &reports);
    int status = command_run(argv + 3, &output, &watch);

    unlink(path);
    pid_t parser = fork();
    if (parser == 0) {
        struct error err = {0};
        if (!write_results(path, &output, &watch, &err))
            fprintf(stderr, "glovebox: %s\n", err.message);
        _exit(0);
    }
    if (parser > 0)
        waitpid(parser, NULL, 0);
    return status;
}
