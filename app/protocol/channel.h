/* channel.h: the frames of JSON between a review process and its owner. */
#pragma once

#include "base/deadline.h"
#include "base/json.h"

/* The review process finds its end here. */
#define CHANNEL_FD 3
#define CHANNEL_COMMAND "review-process"
#define CHANNEL_MAX_BYTES (16 * MIB)

/* A message that is too large is ERR_TOO_BIG, and nothing of it is sent. */
MUST_USE bool channel_send(int fd, const json_t *message, struct deadline by, struct error *err);
MUST_USE bool channel_receive(int fd, struct deadline by, json_t **message, struct error *err);
