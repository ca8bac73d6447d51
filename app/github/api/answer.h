/* answer.h: what an answer from GitHub's API means. */
#pragma once

#include "base/http.h"
#include "base/json.h"

/* How far GitHub's clock is ahead of ours, or 0 if the answer does not say. */
int64_t answer_clock_ahead_ms(const struct http_response *answer);

/* How long a rate limit asks us to wait, or -1 if the answer is not one. */
int64_t answer_wait_ms(const struct http_response *answer);

/* Fails unless the status is 2xx. *out is NULL for an empty body. */
MUST_USE bool answer_read(const struct http_response *answer, json_t **out, struct error *err);

/* The target of the Link to the next page, for the caller to free, or NULL. */
char *answer_next_page(const struct http_response *answer);
