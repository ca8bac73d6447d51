/* link.h: requests to another process of the service, over a socket, and its answers.
 * An answer is a frame whose type is ERR_NONE, or else an error's kind with its message.
 *
 * Nothing here has a deadline. Whoever answers sets its own, and its end closes the socket. */
#pragma once

#include "base/frame.h"

/* Replaces the contents of `answer`, which may be NULL. The other process's error becomes
 * ours, and a lost link is ERR_UNAVAILABLE. */
MUST_USE bool link_ask(int fd, uint32_t type, struct span body, struct buf *answer,
                       struct error *err);

/* The two halves of that. */
MUST_USE bool link_send(int fd, uint32_t type, struct span body, struct error *err);
MUST_USE bool link_await(int fd, struct buf *answer, struct error *err);

/* Sends `failure`, or `answer` if that is NULL. */
MUST_USE bool link_answer(int fd, struct span answer, const struct error *failure,
                          struct error *err);
