/* remote.h: the requests of service.h, and the side that makes them. Each function is the one of
 * sandbox.h or instance.h whose name ends as its own does. */
#pragma once

#include "sandbox/vm/internal.h"

/* A snapshot is answered with its handle and its key. */
enum sandbox_request {
    SANDBOX_RESERVE,  /* tiers, deadline */
    SANDBOX_KEY,      /* image -> key */
    SANDBOX_TEMPLATE, /* image -> snapshot */
    SANDBOX_LOAD,     /* image, path; whether to read the note, its limit -> snapshot, note */
    SANDBOX_KEEP,     /* handle, path, note */
    SANDBOX_FORGET,   /* handle */

    /* handle, tier, deadline, time to live, whether to be saved -> the two sockets. The VM lasts
     * as long as the line, which takes the requests below. */
    SANDBOX_START,
    SANDBOX_CLOSE,
};

enum instance_request {
    INSTANCE_CHECK,
    INSTANCE_END,  /* an error's kind, whether it was waking; the error's message */
    INSTANCE_SAVE, /* -> snapshot */
};

#define REMOTE_NOTE_MAX_BYTES (128 * MIB)

MUST_USE bool remote_reserve(const struct sandbox *sandbox, unsigned tiers, struct deadline by,
                             struct error *err);
MUST_USE bool remote_key(const struct sandbox *sandbox, const char *image,
                         char key[static SHA256_HEX_SIZE], struct error *err);
MUST_USE bool remote_template(struct sandbox *sandbox, const char *image, struct snapshot **out,
                              struct error *err);
MUST_USE bool remote_load(struct sandbox *sandbox, const char *image, const char *path,
                          struct buf *note, struct snapshot **out, struct error *err);
MUST_USE bool remote_keep(const struct snapshot *snapshot, const char *path, struct span note,
                          struct error *err);
void remote_forget(const struct snapshot *snapshot);
void remote_close(const struct sandbox *sandbox);

/* The caller closes the three sockets, whatever the result. */
MUST_USE bool remote_start(const struct snapshot *parent, const struct vm_options *options,
                           int *line, int *calls, int *streams, struct error *err);
MUST_USE bool remote_check(int line, struct error *err);
bool remote_end(int line, bool was_waking, struct error *err);
MUST_USE bool remote_save(struct sandbox *sandbox, int line, struct snapshot **out,
                          struct error *err);
