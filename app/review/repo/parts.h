/* parts.h: the parts of a checkout that are not in the repository's own objects: submodules
 * and Git LFS files. They are fetched while the git route is open, before any code runs. */
#pragma once

#include "app/review/context/guest.h"

/* Lists pass through it. They hold the change's text, so no snapshot may keep it. */
#define PARTS_SCRATCH "/tmp/parts"

struct parts {
    struct snapshot *snapshot; /* `fetched` with them added; NULL if none was called for */
    bool has_submodules, has_lfs;

    struct strlist gaps;       /* a sentence for each that is missing on either side */
    struct strlist missing[2]; /* submodules by side, as phrases: "the submodule `lib` at 1f3c" */
    bool base_lacks_lfs, head_lacks_new_lfs;
    struct strlist new_sources; /* the URLs of submodules that head has and base has not */
    struct outage outage;       /* if one is missing because its server failed */
};

/* A part that cannot be had is a gap. Only a failure of the sandbox is an error. */
MUST_USE bool parts_fetch(const struct review *review, struct parts **out, struct error *err);
void parts_free(struct parts *parts);
DEFINE_CLEANUP(parts)

/* The snapshot that a side is prepared from. */
NONNULL_RESULT struct snapshot *parts_snapshot(const struct review *review);

/* Makes the checkout of one side in a child of that snapshot. It is an ordinary git work tree,
 * in which the other commits of the review can be named too. */
MUST_USE bool parts_check_out(struct guest *guest, enum side side, struct error *err);

/* Takes the change's commits out of base's checkout. */
MUST_USE bool parts_forget_change(struct guest *guest, struct error *err);

/* A submodule's commit that head lacks and base does not ask for, borrowed; or NULL. */
const char *parts_submodule_missing_anew(const struct parts *parts);

/* The same for any part. */
const char *parts_missing_anew(const struct parts *parts);
