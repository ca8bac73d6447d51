/* Finds out what `setup` uses of a checkout, so that it runs again only for a change to that.
 *
 * inputs record FILE COMMAND...   runs the command in the checkout, and writes what it used
 * inputs touched FILE <DIFF       prints the first path that touches it, or nothing
 * inputs redate COMMAND... <DIFF  runs a checkout, and gives the files back their times */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/io.h"
#include "guest/inputs/trace.h"

#define MAX_LIST_BYTES (32 * MIB)
#define MAX_DIFF_BYTES (128 * MIB)
#define MAX_SHOWN_BYTES 200
#define EXIT_OWN_FAULT 125

static struct inputs inputs;

static bool record(const char *file, char **command, int *status, struct error *err)
{
    char root[PATH_MAX];
    if (getcwd(root, sizeof root) == NULL)
        return error_errno(err, "cannot name the checkout");
    if (!inputs_survey(&inputs, root, err))
        return false;
    inputs_note(&inputs, "", USE_LOOKED);
    if (!trace_command(&(struct checkout_watch){root, &inputs}, command, status, err))
        return false;
    AUTO_BUF list = BUF_INIT(MAX_LIST_BYTES);
    inputs_encode(&inputs, &list);
    return fs_write(file, buf_span(&list), 0644, err);
}

/* The changes point into `diff`. */
static bool read_changes(struct buf *diff, struct tree_change **changes, size_t *count,
                         struct error *err)
{
    if (!io_read_all(STDIN_FILENO, DEADLINE_NEVER, diff, err))
        return false;
    for (struct span rest = buf_span(diff); rest.len > 0;) {
        if (!tree_change_take(&rest, ARRAY_PUSH(*changes, *count)))
            return error_set(err, ERR_INVALID, "the diff is malformed");
    }
    return true;
}

static bool print_touched(const char *file, struct error *err)
{
    AUTO_BUF list = BUF_INIT(MAX_LIST_BYTES);
    AUTO_BUF diff = BUF_INIT(MAX_DIFF_BYTES);
    AUTO_FREE struct tree_change *changes = NULL;
    size_t count = 0;
    if (!fs_read(file, &list, err) || !read_changes(&diff, &changes, &count, err))
        return false;
    inputs_decode(&inputs, buf_span(&list));
    for (size_t i = 0; i < count; i++) {
        if (inputs_are_touched(&inputs, &changes[i])) {
            printf("%.*s\n", MAX_SHOWN_BYTES, changes[i].path);
            break;
        }
    }
    return true;
}

static bool run(char **command, struct error *err)
{
    pid_t child = 0;
    int status = 0;
    bool passed = posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0 &&
                  waitpid(child, &status, 0) == child && status == 0;
    return passed || error_set(err, ERR_INVALID, "%s failed", command[0]);
}

/* In a fresh checkout every source is older than what `setup` makes, and make can tell. A new
 * file gets the time of HEAD, which the first checkout wrote last. */
static bool redate(char **command, struct error *err)
{
    AUTO_BUF diff = BUF_INIT(MAX_DIFF_BYTES);
    AUTO_FREE struct tree_change *changes = NULL;
    size_t count = 0;
    struct stat head, old;
    if (!read_changes(&diff, &changes, &count, err))
        return false;
    if (stat(".git/HEAD", &head) < 0)
        return error_errno(err, ".git/HEAD");
    AUTO_FREE struct timespec *times = xcalloc(count + 1, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = lstat(changes[i].path, &old) == 0 ? old.st_mtim : head.st_mtim;
    if (!run(command, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct timespec both[] = {times[i], times[i]};
        bool is_file = changes[i].modes[1] != 0 && !S_ISDIR(changes[i].modes[1]);
        if (is_file && utimensat(AT_FDCWD, changes[i].path, both, AT_SYMLINK_NOFOLLOW) < 0)
            return error_errno(err, "%s", changes[i].path);
    }
    return true;
}

static bool dispatch(int argc, char **argv, int *status, struct error *err)
{
    if (argc > 3 && strcmp(argv[1], "record") == 0)
        return record(argv[2], argv + 3, status, err);
    if (argc == 3 && strcmp(argv[1], "touched") == 0)
        return print_touched(argv[2], err);
    if (argc > 2 && strcmp(argv[1], "redate") == 0)
        return redate(argv + 2, err);
    return error_set(err, ERR_INVALID, "usage: inputs record|touched|redate ...");
}

int main(int argc, char **argv)
{
    struct error err = {0};
    int status = 0;
    if (dispatch(argc, argv, &status, &err))
        return status;
    fprintf(stderr, "glovebox: %s\n", err.message);
    return EXIT_OWN_FAULT;
}
