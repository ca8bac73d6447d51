/* budget.h: what a review, and each of its conversations, may spend. */
#pragma once

#include "app/protocol/activity.h"
#include "app/review/agents/model/options.h"
#include "app/review/checks/evidence.h"

/* Any thread may use it. */
struct budget;

/* The least of the options, what is left of the day's tokens, and the time up
 * to `review_by`. The options must outlive it. */
NONNULL_RESULT struct budget *budget_new(const struct model_options *options, int64_t daily_tokens,
                                         struct deadline review_by);
void budget_free(struct budget *budget);
DEFINE_CLEANUP(budget)

/* Its time then runs only from when the evidence is settled, and it is spent if that is
 * abandoned. Call it before any conversation starts. */
void budget_await(struct budget *budget, struct evidence *evidence);

struct deadline budget_deadline(const struct budget *budget);

bool budget_has_half_its_time(const struct budget *budget);

/* The report's `usage`. */
struct token_usage budget_usage(struct budget *budget);
bool budget_used_fallback(struct budget *budget);

/* One conversation's draw on the budget. One thread at a time. */
struct meter {
    struct budget *budget;
    bool may_use_reserve;
    struct deadline by;
    struct llm_usage usage;
    int64_t turns;
    int64_t expected_tokens; /* of the latest turn */
};

/* A fifth of the review's budget is a reserve, for the sceptic and for answers:
 * findings that no sceptic could judge would be paid for and never shown. */
struct meter meter_start(struct budget *budget, bool may_use_reserve);

/* Fails, naming the limit, if one more turn does not fit. */
MUST_USE bool meter_check(const struct meter *meter, struct error *err);

/* The same, and sets the tokens aside until meter_account(). */
MUST_USE bool meter_admit(struct meter *meter, int64_t expected_tokens, struct error *err);
void meter_account(struct meter *meter, const struct llm_usage *usage);

/* Gives back time that the conversation spent waiting for the host. */
void meter_add_time(struct meter *meter, int64_t ms);

struct deadline meter_deadline(const struct meter *meter);

/* True when it is time to report and finish. */
bool meter_is_low(const struct meter *meter);
