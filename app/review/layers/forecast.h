/* forecast.h: readies the repository's newest base layer, which is most often the one to use,
 * while the review fetches and plans. It is loaded, the registries are asked, and the change is
 * compared with its inputs and packed. A wrong forecast costs only that work.
 * A forecast may be NULL, and then suits nothing. */
#pragma once

#include "app/review/layers/layer.h"

struct forecast;

/* The review needs its template, and the right to use layers. NULL if there is none. */
struct forecast *forecast_start(const struct review *review);

/* Call it once the commits are fetched, and before the two below. */
void forecast_compare(struct forecast *forecast);

/* Any thread may call these two, but none that holds a VM of TIER_TASK. They wait for the work. */

/* True if no other layer need be built for the tip, unless its plan has changed. */
bool forecast_suits_tip(struct forecast *forecast);

/* The layer, borrowed, if it has that stem and serves both sides. */
const struct layer *forecast_layer(struct forecast *forecast, const char *stem);

/* Once that has given one: what transfer_send_change() gave, borrowed. */
int forecast_change(const struct forecast *forecast);

/* Before the review's snapshots are freed. */
void forecast_free(struct forecast *forecast);
