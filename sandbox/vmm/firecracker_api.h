/* firecracker_api.h: the two protocols on Firecracker's sockets, and its version.
 * A guest may have taken over its VMM, so every answer is capped and has a deadline. */
#pragma once

#include "base/deadline.h"
#include "base/span.h"

/* Sends one request on the API socket, and succeeds if Firecracker carried it out.
 * `request` is a method and a path, and the rest makes its JSON body. */
MUST_USE PRINTF(5, 6) bool firecracker_call(int fd, struct deadline by, struct error *err,
                                            const char *request, const char *fmt, ...);

/* Asks for the guest's `port` on a new connection to the vsock socket, and reads
 * nothing that the guest sends. ERR_CLOSED means that nobody listens there yet. */
MUST_USE bool firecracker_dial(int fd, unsigned port, struct deadline by, struct error *err);

/* The releases that `make test-kvm` has run on, but for their last number. */
#define FIRECRACKER_TESTED "1.16."

/* Finds the version in the output of --version, and refuses a broken one. */
MUST_USE bool firecracker_check_version(struct span output, struct span *version,
                                        struct error *err);
