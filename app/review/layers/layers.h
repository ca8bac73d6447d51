/* layers.h: finds the kept layer that both sides of a review can start from. It only reads them.
 *
 * A base layer of one commit serves both sides if the commit is in the tip's history, neither
 * side differs from it in anything that its `setup` used, and the registries still answer as they
 * did. In any doubt there is no layer, and they start cold. Any thread may call, but none
 * that holds a VM of TIER_TASK. */
#pragma once

#include "app/review/context/guest.h"
#include "app/review/layers/layer.h"

struct layers;

/* False if the settings or the request rule them out. */
bool layers_are_allowed(const struct review *review);

/* Borrows all three. It looks for nothing until it is asked. */
NONNULL_RESULT struct layers *layers_new(const struct review *review, const struct plan *head,
                                         const struct plan *base);
void layers_free(struct layers *layers);
DEFINE_CLEANUP(layers)

/* The furthest one, loaded, that holds only steps before `step`. Borrowed; may be NULL. */
const struct layer *layers_find(struct layers *layers, enum step step);

/* True if one is missing that could be built, and that this change could then use. */
bool layers_are_wanted(struct layers *layers);

/* Gives a child of the layer that side's checkout. The caller may hold that VM. */
MUST_USE bool layers_check_out(const struct layers *layers, const struct layer *layer,
                               struct guest *guest, enum side side, struct error *err);

/* No layer is found from now on. The caller may hold a VM. */
void layers_give_up(struct layers *layers, const struct error *why);
