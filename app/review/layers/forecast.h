/* forecast.h: readies the repository's newest base layer, which is most often the one to use,
 * while the review fetches and plans. It is loaded, the registries are asked, and the change is
 * compared with its inputs and packed. A wrong forecast costs only that work.
 * Each function takes NULL, which is a forecast that does not hold. */
#pragma once

#include "app/review/layers/layer.h"

struct forecast;

/* The review needs its template, and the right to use layers. NULL if there is none. */
struct forecast *forecast_start(const struct review *review);

/* Call it once the commits are fetched, and before the two below. */
void forecast_compare(struct forecast *forecast);

/* Any thread may call these two, but none that holds a VM of TIER_TASK. They wait for the work. */

/* True if the layer serves both sides, as long as their plans are the one that it was built by. */
bool forecast_holds(struct forecast *forecast);

/* The layer, borrowed, if it holds and has that stem. */
const struct layer *forecast_layer(struct forecast *forecast, const char *stem);

/* Once it holds: what transfer_send_change() gave, borrowed. */
int forecast_change(const struct forecast *forecast);

/* Before the review's snapshots are freed. */
void forecast_free(struct forecast *forecast);
