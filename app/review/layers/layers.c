#include "app/review/layers/layers.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "app/review/layers/forecast.h"
#include "app/review/layers/transfer.h"
#include "app/review/plan/planner.h"
#include "app/review/repo/parts.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"

#define MAX_CANDIDATES 4

struct layers {
    const struct review *review;
    const struct plan *plans[2];
    atomic_bool given_up;

    pthread_mutex_t lock; /* held while looking */
    bool sought_base, sought_tools;
    bool wants_base, wants_tools;
    bool can_have_base; /* so whoever builds the tools would go on to build that */
    struct layer *base, *tools;
    const struct layer *foreseen; /* in place of `base` */
    int change, everything;       /* what transfer.h sends to a child of each */
};

bool layers_are_allowed(const struct review *review)
{
    const struct review_request *request = review->request;
    struct span repository = span_of(request->cache_key);
    if (request->cold || request->kind == REQUEST_PLAN || review_request_is_trial(request))
        return false;
    return layer_max_age_ms(review) > 0 && settings_get(review->settings, "DATA_DIR") != NULL &&
           text_is_name(repository, "-_") && !span_is(repository, "tools");
}

struct layers *layers_new(const struct review *review, const struct plan *head,
                          const struct plan *base)
{
    struct layers *layers = xcalloc(1, sizeof *layers);
    *layers = (struct layers){
        .review = review,
        .plans = {[SIDE_HEAD] = head, [SIDE_BASE] = base},
        /* After a conflict, base is an old commit of the author's choice. */
        .given_up = !layers_are_allowed(review) || !review->merged || review->hides_change,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .change = -1,
        .everything = -1,
    };
    return layers;
}

void layers_free(struct layers *layers)
{
    if (layers == NULL)
        return;
    layer_free(layers->base);
    layer_free(layers->tools);
    fd_close(&layers->change);
    fd_close(&layers->everything);
    free(layers);
}

void layers_give_up(struct layers *layers, const struct error *why)
{
    if (!atomic_exchange(&layers->given_up, true))
        log_warn("starting cold, since a kept layer could not be used: %s", why->message);
}

static bool sides_agree(const struct layers *layers, enum step last)
{
    AUTO_FREE char *head = layer_stem(layers->review, layers->plans[SIDE_HEAD], last);
    AUTO_FREE char *base = layer_stem(layers->review, layers->plans[SIDE_BASE], last);
    return head != NULL && base != NULL && strcmp(head, base) == 0;
}

static bool has_failed_lately(const struct review *review, const char *stem)
{
    AUTO_BUF commit = BUF_INIT(KIB);
    return layer_had_outage(stem) ||
           layer_read_mark(stem, LAYER_FAILED_MARK, layer_max_age_ms(review), &commit);
}

static bool need_source(const struct review *review, struct guest **source, struct error *err)
{
    return *source != NULL ||
           guest_start(review, parts_snapshot(review), TIER_TASK, "pack", source, err);
}

static bool compare(const struct review *review, struct guest **source, const char *commit,
                    struct span inputs, enum layer_fit *fit, struct error *err)
{
    AUTO_BUF touched = BUF_INIT(KIB);
    if (!need_source(review, source, err) ||
        !transfer_compare(*source, commit, inputs, fit, &touched, err))
        return false;
    if (*fit == LAYER_TOUCHED)
        record_progress(review->record, "The change touches %s, which setup uses",
                        buf_str(&touched));
    return true;
}

static bool is_current(const struct review *review, const struct layer *layer)
{
    if (layer_is_current(review, layer))
        return true;
    record_progress(review->record, "A registry has changed since the kept setup");
    return false;
}

/* *fit is LAYER_FITS only if the layer has been taken. */
static bool try_base(struct layers *layers, const char *path, struct guest **source,
                     enum layer_fit *fit, struct error *err)
{
    const struct review *review = layers->review;
    AUTO(layer) layer = layer_read(review, path);
    if (layer == NULL || !text_is_git_id(span_of(layer->commit)))
        return true;
    if (!compare(review, source, layer->commit, buf_span(&layer->inputs), fit, err))
        return false;
    if (*fit != LAYER_FITS)
        return true;
    if (!is_current(review, layer) || !layer_load(review, review->config->image, path, layer)) {
        *fit = LAYER_UNFIT;
        return true;
    }
    if (!transfer_send_change(*source, layer->commit, &layers->change, err))
        return false;
    layers->base = TAKE(layer);
    return true;
}

/* Nobody should wait for a layer that will be of no use, and the last `setup` is a fair guide. */
static bool would_serve(const struct review *review, const char *stem, struct guest **source,
                        bool *out, struct error *err)
{
    AUTO_BUF inputs = BUF_INIT(LAYER_MAX_INPUTS_BYTES);
    enum layer_fit fit = LAYER_FITS;
    if (!review->request->may_wait_for_layers || has_failed_lately(review, stem))
        return true;
    bool has_guide = layer_read_mark(stem, LAYER_INPUTS_MARK, LAYER_GUIDE_MS, &inputs) &&
                     !layer_inputs_are_unknown(buf_span(&inputs));
    if (has_guide &&
        !compare(review, source, review->tested[SIDE_BASE], buf_span(&inputs), &fit, err))
        return false;
    *out = fit == LAYER_FITS;
    return true;
}

static bool seek_base(struct layers *layers, struct error *err)
{
    const struct review *review = layers->review;
    AUTO_FREE char *stem = layer_stem(review, layers->plans[SIDE_BASE], STEP_SETUP);
    /* Who may read a submodule, and which LFS files arrive, differs from review to review. */
    if (stem == NULL || review->parts->has_submodules || review->parts->has_lfs)
        return true;
    layers->can_have_base = !layer_is_in_vain(review, stem);
    if (!sides_agree(layers, STEP_SETUP))
        return true;
    layers->foreseen = forecast_layer(review->forecast, stem);
    if (layers->foreseen != NULL)
        return true;
    AUTO_STRLIST paths = {0};
    layer_list_bases(review, stem, &paths);
    if (paths.len > 0 && !planner_find_registries(review, err))
        return false;

    AUTO(guest) source = NULL;
    enum layer_fit fit = LAYER_UNFIT;
    for (size_t i = 0; i < MIN_OF(paths.len, MAX_CANDIDATES) && fit == LAYER_UNFIT; i++) {
        if (!try_base(layers, paths.items[i], &source, &fit, err))
            return false;
    }
    if (fit != LAYER_UNFIT || !layers->can_have_base)
        return true;
    return would_serve(review, stem, &source, &layers->wants_base, err);
}

static bool seek_tools(struct layers *layers, struct error *err)
{
    const struct review *review = layers->review;
    /* If only base had the kept ones, a newer release of a tool could be blamed on the change. */
    if (!sides_agree(layers, STEP_TOOLS))
        return true;
    AUTO_FREE char *stem = layer_stem(review, layers->plans[SIDE_BASE], STEP_TOOLS);
    AUTO(layer) layer = layer_read(review, stem);
    if (layer == NULL || layer->commit != NULL ||
        !layer_load(review, review->config->image, stem, layer)) {
        layers->wants_tools = !has_failed_lately(review, stem);
        return true;
    }
    AUTO(guest) source = NULL;
    if (!need_source(review, &source, err) || !transfer_send_all(source, &layers->everything, err))
        return false;
    layers->tools = TAKE(layer);
    return true;
}

static void seek_once(struct layers *layers, bool *done,
                      bool (*seek)(struct layers *layers, struct error *err))
{
    struct error err = {0};
    if (!*done && !layers->given_up && !seek(layers, &err))
        layers_give_up(layers, &err);
    *done = true;
}

const struct layer *layers_find(struct layers *layers, enum step step)
{
    LOCKED(&layers->lock);
    const struct layer *found = NULL;
    if (step > STEP_SETUP) {
        seek_once(layers, &layers->sought_base, seek_base);
        found = layers->foreseen != NULL ? layers->foreseen : layers->base;
    }
    if (found == NULL && step > STEP_TOOLS) {
        seek_once(layers, &layers->sought_tools, seek_tools);
        found = layers->tools;
    }
    return layers->given_up ? NULL : found;
}

bool layers_are_wanted(struct layers *layers)
{
    layers_find(layers, STEP_COUNT);
    LOCKED(&layers->lock);
    bool wanted = layers->can_have_base ? layers->wants_base : layers->wants_tools;
    return wanted && !layers->given_up && layer_has_room(layers->review);
}

bool layers_check_out(const struct layers *layers, const struct layer *layer, struct guest *guest,
                      enum side side, struct error *err)
{
    if (layer == layers->foreseen)
        return transfer_receive_change(guest, forecast_change(layers->review->forecast), side, err);
    if (layer->commit != NULL)
        return transfer_receive_change(guest, layers->change, side, err);
    return transfer_receive_all(guest, layers->everything, err) &&
           parts_check_out(guest, side, err);
}
