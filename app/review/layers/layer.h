/* layer.h: a snapshot that is kept between reviews, with what its steps gave.
 *
 *   layers/tools/KEY                 after `tools`; shared, since no repository was in it
 *   layers/REPOSITORY/KEY-COMMIT     after `setup` of that commit
 *   layers/REPOSITORY/KEY.inputs     what the latest such `setup` used
 *   layers/FOLDER/KEY.failed         the last try gave no layer
 *   layers/FOLDER/KEY.outage         the same, through a fault that may pass
 *
 * Those that were made with private registries, tools too, lie in layers/REPOSITORY-private.
 * A KEY stands for all else that went into it. Only a request of the kind `warm` writes there. */
#pragma once

#include "app/protocol/plan.h"
#include "app/review/context/review.h"
#include "base/crypto.h"
#include "sandbox/sandbox.h"

#define LAYER_MAX_INPUTS_BYTES (32 * MIB)
#define LAYER_INPUTS_MARK ".inputs"
#define LAYER_FAILED_MARK ".failed"
#define LAYER_OUTAGE_MARK ".outage"

/* How long the inputs of a `setup` are taken as a guide to those of the next. */
#define LAYER_GUIDE_MS (7 * 24 * HOUR_MS)

/* A step that passed, or that the plan lacks. */
struct layer_step {
    int64_t duration_ms;
    char *output;
    struct strlist refused;
};

struct layer {
    int64_t made_ms;          /* Unix time, of its oldest part */
    struct layer_step *steps; /* by enum step, from the first */
    size_t step_count;
    char *advice; /* as from gateway_session_advice(); may be NULL */

    /* Of a base only. */
    char *commit;
    struct strlist repositories; /* as from gateway_session_repositories() */
    struct strlist answers;      /* as from gateway_session_answers() */
    struct buf inputs;           /* as guest/inputs wrote them */

    struct snapshot *snapshot; /* NULL until it is loaded */
};

NONNULL_RESULT struct layer *layer_new(void);
void layer_free(struct layer *layer);
DEFINE_CLEANUP(layer)

int64_t layer_max_age_ms(const struct review *review);

/* The folder of all layers, of those of tools, or of the repository's. The caller frees it. */
NONNULL_RESULT char *layer_root(const struct review *review);
NONNULL_RESULT char *layer_folder(const struct review *review, enum step last);

/* FOLDER/KEY for the plan's steps up to `last`, for the caller to free. NULL if they are not
 * worth keeping. */
char *layer_stem(const struct review *review, const struct plan *plan, enum step last);

/* How each stem of this review starts, whatever its plan and its config. The caller frees it. */
NONNULL_RESULT char *layer_prefix(const struct review *review, enum step last);

/* The repository's bases whose paths start so, newest first. */
void layer_list_bases(const struct review *review, const char *start, struct strlist *paths);

/* All but its snapshot. NULL if it is missing, damaged or too old. */
struct layer *layer_read(const struct review *review, const char *path);

/* Adds the snapshot. False if that is damaged, or the layer has been replaced meanwhile. */
MUST_USE bool layer_load(const struct review *review, const char *image, const char *path,
                         struct layer *layer);

/* True if the registries, which must have been found, still answer as they did for it. */
bool layer_is_current(const struct review *review, const struct layer *layer);

MUST_USE bool layer_keep(const struct layer *layer, const char *path, struct error *err);

/* Appends the file `stem` + `suffix`. False if there is none that is young enough. */
MUST_USE bool layer_read_mark(const char *stem, const char *suffix, int64_t max_age_ms,
                              struct buf *out);

bool layer_had_outage(const char *stem);

/* True if the last `setup` could not be followed, and it is too soon to try again. */
bool layer_is_in_vain(const struct review *review, const char *stem);

/* False if saving one would be likely to fill the disk under the reviews that run. */
bool layer_has_room(const struct review *review);

/* True if any change touches them. The rest then says why, as in "leaves a process running". */
bool layer_inputs_are_unknown(struct span inputs);
