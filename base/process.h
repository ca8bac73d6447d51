/* process.h: child processes, with no shell and nothing inherited by accident.
 * Safe in a threaded program. One thread at a time may use a process, except
 * for process_signal(). */
#pragma once

#include "base/buf.h"
#include "base/deadline.h"

#define PROCESS_MAX_FDS 16

/* The absolute path by which this program can execute itself. */
#define PROCESS_SELF "/proc/self/exe"

struct process_spec {
    const char *const *argv; /* argv[0] is an absolute path */
    const char *const *env;  /* NULL for an empty environment */
    const char *directory;   /* NULL to stay in ours */

    /* fds[i] becomes the child's descriptor i, and -1 gives it /dev/null, as do
     * any of 0, 1 and 2 that are not listed. Every other one is closed. */
    const int *fds;
    size_t fd_count;

    /* If not NULL, the child calls it just before the program. It may make only system calls.
     * Returns NULL, or with errno set a literal that names what failed. */
    const char *(*prepare)(const void *context);
    const void *context;
};

struct process;

MUST_USE bool process_start(const struct process_spec *spec, struct process **out,
                            struct error *err);

/* Kills the process if it still runs, and reaps it. */
void process_free(struct process *p);
DEFINE_CLEANUP(process)

/* Becomes readable when the process has ended. */
int process_fd(const struct process *p);

void process_signal(struct process *p, int signal);

/* *status is the exit status, or 128 plus the signal, as in a shell. */
MUST_USE bool process_wait(struct process *p, struct deadline by, int *status, struct error *err);

/* Runs a program to its end and appends its standard output to `output`, which
 * may be NULL. A status other than 0 is an error that quotes the end of its
 * standard error. `fds` is not used. */
MUST_USE bool process_run(const struct process_spec *spec, struct deadline by, struct buf *output,
                          struct error *err);
