/* transfer.h: carries a review's commits into a child of a layer. They pass through a file on
 * the host, which has no name and is never parsed there. */
#pragma once

#include "app/review/context/guest.h"

/* Changes whenever the guest's part of this does. */
NONNULL_RESULT const char *transfer_version(void);

/* Gives what a tool prints as such a file, which the caller closes. */
MUST_USE bool transfer_send(struct guest *source, struct span script, const char *const *arguments,
                            int *out, struct error *err);

/* The next three take a child of parts_snapshot(). The caller closes *file. */

enum layer_fit {
    LAYER_UNFIT,   /* its commit is not behind the tip, or the tip touches its inputs */
    LAYER_TOUCHED, /* by the change */
    LAYER_FITS,
};

/* Whether a `setup` of `commit` that used `inputs` holds for both sides. Appends the path that
 * the change touches, if any, to `touched`. */
MUST_USE bool transfer_compare(struct guest *source, const char *commit, struct span inputs,
                               enum layer_fit *fit, struct buf *touched, struct error *err);

/* All that was fetched; and only what a checkout of `commit` lacks. */
MUST_USE bool transfer_send_all(struct guest *source, int *file, struct error *err);
MUST_USE bool transfer_send_change(struct guest *source, const char *commit, int *file,
                                   struct error *err);

/* Any number of threads may receive from one file. The first leaves the guest as ready for
 * parts_check_out() as the source was. The second moves a base's checkout to the side's commit. */
MUST_USE bool transfer_receive_all(struct guest *guest, int file, struct error *err);
MUST_USE bool transfer_receive_change(struct guest *guest, int file, enum side side,
                                      struct error *err);

/* Gives a command, for the caller to free, that runs a step and records what it uses. */
MUST_USE bool transfer_start_recording(struct guest *guest, const char *step, char **command,
                                       struct error *err);
MUST_USE bool transfer_take_recording(struct guest *guest, struct buf *inputs, struct error *err);
