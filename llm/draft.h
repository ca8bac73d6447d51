/* draft.h: a streamed response, being put together into the form that it would
 * have had without streaming. */
#pragma once

#include "base/json.h"

/* The most blocks, items or calls in one response. */
#define DRAFT_MAX_PARTS 256

struct draft {
    json_t *response;
    bool ended;      /* the final event has come */
    bool has_output; /* the model has begun to think or write, which is billed */
    struct draft_string *strings;
    size_t string_count;
};

struct draft draft_init(void);
void draft_release(struct draft *draft);

/* Appends to the string under `key` in some object of the response. It shows
 * there after draft_settle(): a JSON string cannot grow without being copied. */
MUST_USE bool draft_append(struct draft *draft, json_t *object, const char *key, struct span piece,
                           struct error *err);
void draft_settle(struct draft *draft);

/* Appends `part`, which must be an object, to the array under `key`. */
MUST_USE bool draft_push(json_t *object, const char *key, json_t *part, struct error *err);
