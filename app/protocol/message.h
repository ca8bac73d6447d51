/* message.h: what a review's process and its owner say to each other.
 *
 * The owner is the worker, or `glovebox review`. It sends the opening, and later
 * perhaps a fresh token. A review has read what strangers wrote, so its owner takes
 * from it only the messages that a table allows in the present phase. */
#pragma once

#include "app/protocol/request.h"

/* The most tokens of either kind that one message may count. */
#define MESSAGE_MAX_SPEND INT64_C(100000000)

struct opening {
    json_t *settings; /* a review's share of them */
    struct review_request request;
};
extern const struct shape opening_shape;

/* Takes the place of the request's source.token. */
struct token_message {
    char *token;
};
extern const struct shape token_message_shape;

enum message_type {
    MESSAGE_STARTED,  /* the config's policy lets the review go ahead */
    MESSAGE_PROGRESS, /* `text` is one line */
    MESSAGE_SPEND,    /* tokens since the last such message */
    MESSAGE_REPORT,
    MESSAGE_BROKEN,       /* `text` names a check that the change breaks, ahead of the report */
    MESSAGE_WANTS_LAYERS, /* in place of a report: build them, and start the review again */
    MESSAGE_FETCHED,      /* it has no more use for its tokens */
};

struct message {
    enum message_type type;
    char *text;
    int64_t input_tokens, output_tokens;
    struct report *report;
};

/* AUTO_MESSAGE message = {0}; */
#define AUTO_MESSAGE __attribute__((cleanup(message_release))) struct message
void message_release(struct message *message);

/* A report is cut to fit `limit` bytes. */
NONNULL_RESULT json_t *message_encode(const struct message *message, size_t limit);

enum review_phase { PHASE_READING_POLICY, PHASE_RUNNING, PHASE_REPORTED };

/* Decodes a review's message, and moves *phase on. One that is malformed or out of
 * turn is ERR_PROTOCOL. Release *out whatever the result. */
MUST_USE bool message_accept(const json_t *value, enum review_phase *phase, struct message *out,
                             struct error *err);
