#include "app/protocol/message.h"

#include <stdlib.h>

/* More than any one reply holds, and too little to overflow a sum. */

/* For the keys around a report. */
#define WRAPPER_BYTES KIB

static const char *const type_names[] = {"started", "progress",     "spend",   "report",
                                         "broken",  "wants_layers", "fetched", NULL};

static const struct field opening_fields[] = {
    {FIELD(opening, settings, JSON, REQUIRED)},
    {FIELD(opening, request, STRUCT, REQUIRED), .shape = &review_request_shape},
    {0},
};
const struct shape opening_shape = {sizeof(struct opening), opening_fields, NULL};

static const struct field token_message_fields[] = {
    {FIELD(token_message, token, TEXT, REQUIRED)},
    {0},
};
const struct shape token_message_shape = {sizeof(struct token_message), token_message_fields, NULL};

static const struct field bare_fields[] = {
    {FIELD(message, type, ENUM, REQUIRED), .names = type_names},
    {0},
};
static const struct shape bare_shape = {sizeof(struct message), bare_fields, NULL};

static const struct field progress_fields[] = {
    {FIELD(message, text, TEXT, REQUIRED)},
    {0},
};
static const struct shape progress_shape = {sizeof(struct message), progress_fields, &bare_shape};

static const struct field spend_fields[] = {
    {FIELD(message, input_tokens, INT, REQUIRED)},
    {FIELD(message, output_tokens, INT, REQUIRED)},
    {0},
};
static const struct shape spend_shape = {sizeof(struct message), spend_fields, &bare_shape};

static const struct field with_report_fields[] = {
    {FIELD(message, report, POINTER, REQUIRED), .shape = &report_shape},
    {0},
};
static const struct shape with_report_shape = {sizeof(struct message), with_report_fields,
                                               &bare_shape};

static const struct shape *const shapes[] = {
    [MESSAGE_STARTED] = &bare_shape,    [MESSAGE_PROGRESS] = &progress_shape,
    [MESSAGE_SPEND] = &spend_shape,     [MESSAGE_REPORT] = &with_report_shape,
    [MESSAGE_BROKEN] = &progress_shape, [MESSAGE_WANTS_LAYERS] = &bare_shape,
    [MESSAGE_FETCHED] = &bare_shape,
};

static bool has_no_result(const struct message *message)
{
    return !report_has_result(message->report);
}

static bool is_not_skipped(const struct message *message)
{
    return message->report->status != REPORT_SKIPPED;
}

static bool is_plausible_spend(const struct message *message)
{
    return message->input_tokens >= 0 && message->input_tokens <= MESSAGE_MAX_SPEND &&
           message->output_tokens >= 0 && message->output_tokens <= MESSAGE_MAX_SPEND;
}

/* All that a review may send. */
static const struct {
    enum review_phase phase;
    enum message_type type;
    bool (*only_if)(const struct message *message); /* may be NULL */
    enum review_phase next;
} allowed[] = {
    {PHASE_READING_POLICY, MESSAGE_STARTED, NULL, PHASE_RUNNING},
    {PHASE_READING_POLICY, MESSAGE_REPORT, has_no_result, PHASE_REPORTED},
    {PHASE_RUNNING, MESSAGE_FETCHED, NULL, PHASE_RUNNING},
    {PHASE_RUNNING, MESSAGE_PROGRESS, NULL, PHASE_RUNNING},
    {PHASE_RUNNING, MESSAGE_SPEND, is_plausible_spend, PHASE_RUNNING},
    {PHASE_RUNNING, MESSAGE_BROKEN, NULL, PHASE_RUNNING},
    {PHASE_RUNNING, MESSAGE_WANTS_LAYERS, NULL, PHASE_REPORTED},
    {PHASE_RUNNING, MESSAGE_REPORT, is_not_skipped, PHASE_REPORTED},
};

void message_release(struct message *message)
{
    free(message->text);
    report_free(message->report);
    *message = (struct message){0};
}

json_t *message_encode(const struct message *message, size_t limit)
{
    if (message->type != MESSAGE_REPORT)
        return codec_encode(shapes[message->type], message);
    json_t *encoded = codec_encode(&bare_shape, message);
    json_put(encoded, "report", report_encode_within(message->report, limit - WRAPPER_BYTES));
    return encoded;
}

bool message_accept(const json_t *value, enum review_phase *phase, struct message *out,
                    struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(allowed); i++) {
        const char *name = type_names[allowed[i].type];
        if (allowed[i].phase != *phase || !json_is_at(value, "type", name))
            continue;
        if (!codec_decode(shapes[allowed[i].type], value, out, err))
            return error_wrap(err, "a `%s` message", name);
        if (allowed[i].only_if != NULL && !allowed[i].only_if(out))
            break;
        *phase = allowed[i].next;
        return true;
    }
    return error_set(err, ERR_PROTOCOL, "a message that is not allowed at this point");
}
