#include "app/review/layers/forecast.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/config/config.h"
#include "app/review/layers/transfer.h"
#include "app/review/plan/planner.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/thread.h"

/* What must be so for the layer to be used. Each is found out on a thread of its own. */
enum condition { IS_WHOLE, IS_CURRENT, FITS, CONDITION_COUNT };

struct inquiry {
    struct forecast *forecast;
    bool (*ask)(struct forecast *forecast);
    pthread_mutex_t lock; /* held while waiting for the thread */
    pthread_t thread;
    bool is_running;
    bool answer;
};

struct forecast {
    const struct review *review;
    char *image; /* the config's may change meanwhile */
    char *path;
    struct layer *layer;
    enum layer_fit fit;
    int change;
    struct inquiry inquiries[CONDITION_COUNT];
};

static bool is_whole(struct forecast *f)
{
    return layer_load(f->review, f->image, f->path, f->layer);
}

static bool is_current(struct forecast *f)
{
    struct error ignored = {0};
    return planner_find_registries(f->review, &ignored) && layer_is_current(f->review, f->layer);
}

static bool fits(struct forecast *f)
{
    const struct layer *layer = f->layer;
    AUTO(guest) source = NULL;
    AUTO_BUF touched = BUF_INIT(KIB);
    struct error ignored = {0};
    if (!guest_start(f->review, f->review->fetched, TIER_TASK, "pack", &source, &ignored) ||
        !transfer_compare(source, layer->commit, buf_span(&layer->inputs), &f->fit, &touched,
                          &ignored))
        return false;
    return f->fit == LAYER_FITS &&
           transfer_send_change(source, layer->commit, &f->change, &ignored);
}

static void *run_inquiry(void *context)
{
    struct inquiry *inquiry = context;
    inquiry->answer = inquiry->ask(inquiry->forecast);
    return NULL;
}

static void inquire(struct forecast *f, enum condition condition, bool (*ask)(struct forecast *))
{
    struct inquiry *inquiry = &f->inquiries[condition];
    struct error ignored = {0};
    inquiry->ask = ask;
    inquiry->is_running = thread_start(run_inquiry, inquiry, &inquiry->thread, &ignored);
}

static bool await_answer(struct inquiry *inquiry)
{
    LOCKED(&inquiry->lock);
    if (inquiry->is_running)
        pthread_join(inquiry->thread, NULL);
    inquiry->is_running = false;
    return inquiry->answer;
}

struct forecast *forecast_start(const struct review *review)
{
    AUTO_FREE char *prefix = layer_prefix(review, STEP_SETUP);
    AUTO_STRLIST paths = {0};
    layer_list_bases(review, prefix, &paths);
    AUTO(layer) layer = paths.len > 0 ? layer_read(review, paths.items[0]) : NULL;
    if (layer == NULL || !text_is_git_id(span_of(layer->commit)))
        return NULL;
    struct forecast *f = xcalloc(1, sizeof *f);
    *f = (struct forecast){
        .review = review,
        .image = xstrdup(review->config->image),
        .path = xstrdup(paths.items[0]),
        .layer = TAKE(layer),
        .change = -1,
    };
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        f->inquiries[i] = (struct inquiry){.forecast = f, .lock = PTHREAD_MUTEX_INITIALIZER};
    inquire(f, IS_WHOLE, is_whole);
    inquire(f, IS_CURRENT, is_current);
    return f;
}

void forecast_compare(struct forecast *f)
{
    if (f != NULL && f->review->merged)
        inquire(f, FITS, fits);
}

static bool is_usable(struct forecast *f)
{
    return await_answer(&f->inquiries[IS_WHOLE]) && await_answer(&f->inquiries[IS_CURRENT]);
}

bool forecast_suits_tip(struct forecast *f)
{
    if (f == NULL)
        return false;
    bool fits_tip = strcmp(f->layer->commit, f->review->base_tip) == 0 ||
                    await_answer(&f->inquiries[FITS]) || f->fit == LAYER_TOUCHED;
    return fits_tip && is_usable(f);
}

const struct layer *forecast_layer(struct forecast *f, const char *stem)
{
    if (f == NULL || !span_starts(span_of(f->path), stem))
        return NULL;
    return await_answer(&f->inquiries[FITS]) && is_usable(f) ? f->layer : NULL;
}

int forecast_change(const struct forecast *f)
{
    return f->change;
}

void forecast_free(struct forecast *f)
{
    if (f == NULL)
        return;
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        await_answer(&f->inquiries[i]);
    fd_close(&f->change);
    layer_free(f->layer);
    free(f->path);
    free(f->image);
    free(f);
}
