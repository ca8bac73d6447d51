/* reply.h: what came of one request, in terms that all providers share. */
#pragma once

#include "llm/llm.h"

/* The most of a server's own words that an error quotes. */
#define REPLY_QUOTE_MAX_BYTES 400

enum reply_outcome {
    OUTCOME_COMPLETE,  /* a clean end of turn */
    OUTCOME_PAUSED,    /* keep it, and ask again */
    OUTCOME_CUT_OFF,   /* ask again with a higher cap */
    OUTCOME_GARBLED,   /* discard it, and ask again */
    OUTCOME_OVERFLOW,  /* the conversation must shrink */
    OUTCOME_TRANSIENT, /* may work after a wait */
    OUTCOME_LIMITED,   /* will work after a wait, which can be long */
    OUTCOME_DECLINED,  /* the model will not do it; another may */
    OUTCOME_BAD_MARK,  /* ask again without cache marks */
    OUTCOME_FAILED,    /* this conversation is over */
    OUTCOME_BARRED,    /* so is every other one */
};

struct reply {
    enum reply_outcome outcome;
    struct error why; /* unless complete or paused */
    json_t *items;    /* what to append to the history */
    json_t *calls;    /* each has `id`, `name`, and `arguments` as text */
    struct buf text;
    struct llm_usage usage;
    bool usage_is_guess;
    int64_t wait_ms; /* what the server asks for before another attempt, or -1 */
};

#define AUTO_REPLY __attribute__((cleanup(reply_release))) struct reply

struct reply reply_init(void);
void reply_release(struct reply *reply);

/* Sets the outcome, and why. */
PRINTF(3, 4) void reply_fail(struct reply *reply, enum reply_outcome outcome, const char *fmt, ...);
void reply_cut_off(struct reply *reply);
void reply_refused(struct reply *reply, struct span category);
void reply_unknown_stop(struct reply *reply, struct span reason);

/* True if the same request may work later. */
bool reply_may_pass(const struct reply *reply);

/* Classifies an error object of any provider, which may be NULL or a bare
 * string. `status` is 0 for one that came inside a successful response. */
void reply_read_error(struct reply *reply, int status, const json_t *error);

/* `arguments` may be JSON or its text. */
void reply_add_call(struct reply *reply, struct span id, struct span name, const json_t *arguments);

/* A token count, clamped so that no sum of them can overflow or shrink. */
int64_t reply_tokens_at(const json_t *response, const char *path);
