/* jail.h: a confined VMM. It has its own user, mount, PID, network, IPC, UTS and
 * cgroup namespaces, an empty environment and a seccomp filter. It sees the
 * system's libraries, and no file of ours by name: those come as descriptors.
 * docs/developers/confinement.md has the details. One thread at a time may use a jail,
 * except for jail_kill(). */
#pragma once

#include "base/buf.h"
#include "base/deadline.h"

#define JAIL_FIRST_FD 3
#define JAIL_MAX_FDS 9

/* How a confined program names its descriptor `number`, a decimal literal. */
#define JAIL_PATH(number) "/proc/self/fd/" JAIL_QUOTE(number)
#define JAIL_QUOTE(text) #text

struct jail_limits {
    unsigned cpus;
    uint64_t memory_bytes; /* the guest's; the jail adds room for the VMM */
    uint64_t file_bytes;   /* the largest file that it may write */
    const char *cgroup;    /* from cgroup_find(); without it only file_bytes holds */
};

struct jail_spec {
    const char *const *argv;    /* argv[0] is an absolute path on the host */
    const char *const *visible; /* more host paths, shown read-only if they exist; may be NULL */
    bool kvm;                   /* show /dev/kvm */
    struct jail_limits limits;

    /* fds[i] becomes descriptor JAIL_FIRST_FD + i, and -1 gives /dev/null. A
     * file that is opened again through JAIL_PATH() is checked against its mode,
     * so take these from scratch.h, which sets it. */
    const int *fds;
    size_t fd_count;
};

struct jail;

/* The working folder is small, private and the only one that it can write to. */
MUST_USE bool jail_start(const struct jail_spec *spec, struct jail **out, struct error *err);

/* Both return once the program has gone. */
void jail_stop(struct jail *jail);
void jail_free(struct jail *jail);
DEFINE_CLEANUP(jail)

/* Ends the program without waiting. */
void jail_kill(struct jail *jail);

/* Connects to the Unix socket `name` in the working folder, once it is there. */
MUST_USE bool jail_connect(struct jail *jail, const char *name, struct deadline by, int *out,
                           struct error *err);

/* Readable when the program has written to standard output or error, or has
 * ended. jail_read_output() then keeps the last of it; false means the end. */
int jail_output_fd(const struct jail *jail);
bool jail_read_output(struct jail *jail);

/* Readable when the program has ended, or when someone has killed bubblewrap,
 * which leaves the program running. */
int jail_exit_fd(const struct jail *jail);

/* If the program has ended or is about to, replaces `err` with the cause: a
 * panic on the guest's console, or its status and last words. The kind is
 * ERR_CLOSED if the guest brought it about, else ERR_UNAVAILABLE. Returns false. */
bool jail_explain(struct jail *jail, struct error *err);

/* True if programs run under user ids of their own on the host, which takes root. */
bool jail_has_own_user(bool kvm);
