#include "app/review/agents/model/budget.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/thread.h"

/* One turn to report, one to try a reproducer again, and one to finish. */
#define TURNS_TO_FINISH 3

struct budget {
    const struct model_options *options;
    int64_t tokens;
    bool tokens_are_the_days;
    int64_t opened_ms;
    struct deadline review_by;
    struct evidence *evidence; /* may be NULL */

    pthread_mutex_t lock;
    struct llm_usage usage;
    int64_t set_aside; /* for turns in flight */
    int64_t turns;
};

struct budget *budget_new(const struct model_options *options, int64_t daily_tokens,
                          struct deadline review_by)
{
    struct budget *budget = xcalloc(1, sizeof *budget);
    budget->options = options;
    budget->tokens = MIN_OF(options->review.tokens, daily_tokens);
    budget->tokens_are_the_days = daily_tokens < options->review.tokens;
    budget->opened_ms = clock_monotonic_ms();
    budget->review_by = review_by;
    pthread_mutex_init(&budget->lock, NULL);
    return budget;
}

void budget_free(struct budget *budget)
{
    if (budget == NULL)
        return;
    pthread_mutex_destroy(&budget->lock);
    free(budget);
}

void budget_await(struct budget *budget, struct evidence *evidence)
{
    budget->evidence = evidence;
}

struct time_window {
    int64_t start_ms, duration_ms;
};

static struct time_window window_of(const struct budget *budget)
{
    int64_t start_ms = budget->opened_ms;
    if (budget->evidence != NULL) {
        int64_t settled_ms = evidence_settled_ms(budget->evidence);
        start_ms =
            settled_ms == EVIDENCE_PENDING ? clock_monotonic_ms() : MAX_OF(settled_ms, start_ms);
    }
    /* The review needs some of its time to report what it has. */
    int64_t spare_ms = MAX_OF(budget->review_by.at_ms - start_ms, 0) / 10 * 9;
    return (struct time_window){start_ms,
                                MIN_OF(budget->options->review.seconds * SECOND_MS, spare_ms)};
}

struct deadline budget_deadline(const struct budget *budget)
{
    struct time_window window = window_of(budget);
    return (struct deadline){window.start_ms + window.duration_ms};
}

bool budget_has_half_its_time(const struct budget *budget)
{
    struct time_window window = window_of(budget);
    return clock_monotonic_ms() - window.start_ms < window.duration_ms / 2;
}

static double cost_usd(const struct prices *prices, const struct llm_usage *usage)
{
    int64_t fresh = usage->input_tokens - usage->cached_tokens - usage->cache_write_tokens;
    double millionths = (double)MAX_OF(fresh, 0) * prices->input +
                        (double)usage->cached_tokens * prices->cached +
                        (double)usage->cache_write_tokens * prices->cache_write +
                        (double)usage->output_tokens * prices->output;
    return round(millionths) / 1e6;
}

struct token_usage budget_usage(struct budget *budget)
{
    LOCKED(&budget->lock);
    return (struct token_usage){
        .input_tokens = budget->usage.input_tokens,
        .output_tokens = budget->usage.output_tokens,
        .has_cached_tokens = true,
        .cached_tokens = budget->usage.cached_tokens,
        /* The prices are not the fallback model's. */
        .has_cost = budget->options->prices.known && !budget->usage.used_fallback,
        .cost_usd = cost_usd(&budget->options->prices, &budget->usage),
    };
}

bool budget_used_fallback(struct budget *budget)
{
    LOCKED(&budget->lock);
    return budget->usage.used_fallback;
}

struct meter meter_start(struct budget *budget, bool may_use_reserve)
{
    return (struct meter){
        .budget = budget,
        .may_use_reserve = may_use_reserve,
        .by = deadline_in(budget->options->agent.seconds * SECOND_MS),
    };
}

static int64_t share_of(const struct meter *meter, int64_t limit)
{
    return meter->may_use_reserve ? limit : limit - limit / 5;
}

static struct deadline review_deadline(const struct meter *meter)
{
    struct time_window window = window_of(meter->budget);
    return (struct deadline){window.start_ms + share_of(meter, window.duration_ms)};
}

struct deadline meter_deadline(const struct meter *meter)
{
    return deadline_earlier(meter->by, review_deadline(meter));
}

static int64_t tokens_of(const struct llm_usage *usage)
{
    return usage->input_tokens + usage->output_tokens;
}

static bool spent(struct error *err, const char *whose, int64_t limit, const char *unit)
{
    return error_set(err, ERR_REFUSED, "%s budget of %" PRId64 " %s is spent", whose, limit, unit);
}

/* Call with the lock held. */
static bool has_room(const struct meter *meter, int64_t turns, int64_t tokens, struct error *err)
{
    const struct budget *budget = meter->budget;
    const struct model_limits *own = &budget->options->agent;
    const struct model_limits *all = &budget->options->review;
    if (budget->evidence != NULL && evidence_settled_ms(budget->evidence) == EVIDENCE_ABANDONED)
        return error_set(err, ERR_REFUSED, "the checks could not be run");
    if (tokens_of(&budget->usage) + budget->set_aside + tokens > share_of(meter, budget->tokens))
        return budget->tokens_are_the_days
                   ? error_set(err, ERR_REFUSED, "the repository's token budget for today is spent")
                   : spent(err, "the review's", budget->tokens, "tokens");
    if (budget->turns + turns > share_of(meter, all->turns))
        return spent(err, "the review's", all->turns, "turns");
    if (deadline_passed(review_deadline(meter)))
        return spent(err, "the review's", window_of(budget).duration_ms / SECOND_MS, "seconds");
    if (tokens_of(&meter->usage) + tokens > own->tokens)
        return spent(err, "its", own->tokens, "tokens");
    if (meter->turns + turns > own->turns)
        return spent(err, "its", own->turns, "turns");
    return !deadline_passed(meter->by) || spent(err, "its", own->seconds, "seconds");
}

bool meter_check(const struct meter *meter, struct error *err)
{
    LOCKED(&meter->budget->lock);
    return has_room(meter, 1, 1, err);
}

bool meter_admit(struct meter *meter, int64_t expected_tokens, struct error *err)
{
    struct budget *budget = meter->budget;
    LOCKED(&budget->lock);
    if (!has_room(meter, 1, expected_tokens, err))
        return false;
    meter->expected_tokens = expected_tokens;
    meter->turns++;
    budget->set_aside += expected_tokens;
    budget->turns++;
    return true;
}

void meter_account(struct meter *meter, const struct llm_usage *usage)
{
    LOCKED(&meter->budget->lock);
    meter->budget->set_aside -= meter->expected_tokens;
    llm_usage_add(&meter->budget->usage, usage);
    llm_usage_add(&meter->usage, usage);
}

void meter_add_time(struct meter *meter, int64_t ms)
{
    meter->by.at_ms += ms;
}

bool meter_is_low(const struct meter *meter)
{
    int64_t allowed_ms = meter->budget->options->agent.seconds * SECOND_MS;
    int64_t turns = TURNS_TO_FINISH + 1;
    struct error ignored = {0};
    LOCKED(&meter->budget->lock);
    return deadline_left_ms(meter_deadline(meter)) <
               MIN_OF(allowed_ms, window_of(meter->budget).duration_ms) / 5 ||
           !has_room(meter, turns, turns * meter->expected_tokens, &ignored);
}
