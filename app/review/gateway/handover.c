#include "app/review/gateway/handover.h"

#include <stdio.h>
#include <stdlib.h>

static char *copy_of(const char *text)
{
    return text == NULL ? NULL : xstrdup(text);
}

bool handover_failed(struct exchange *x, const struct error *why)
{
    snprintf(x->outage.cause, sizeof x->outage.cause, "%.250s", why->message);
    exchange_fail(x, 502, "%s", why->message);
    return true;
}

bool handover(int link, enum routes_request type, struct exchange *x, struct span frame,
              struct error *refusal)
{
    const struct rpc_message request = {
        .type = type, .bytes = frame, .fds = {x->fd}, .fd_count = x->fd >= 0};
    AUTO_RPC outcome = {0};
    if (!rpc_ask(link, &request, &outcome, refusal))
        return handover_failed(x, refusal);

    x->answering = outcome.numbers[SERVED_ANSWERING] != 0;
    x->served = outcome.numbers[SERVED_WHOLE] != 0;
    x->is_fixed = outcome.numbers[SERVED_FIXED] != 0;
    x->digest = (uint64_t)outcome.numbers[SERVED_DIGEST];
    x->outage.retry_at.at_ms = outcome.numbers[SERVED_RETRY];
    snprintf(x->outage.cause, sizeof x->outage.cause, "%s", outcome.texts[SERVED_OUTAGE]);
    free(x->host);
    x->host = copy_of(outcome.texts[SERVED_HOST]);
    x->advice = copy_of(outcome.texts[SERVED_ADVICE]);

    enum error_kind kind = (enum error_kind)outcome.numbers[SERVED_REFUSAL];
    return kind == ERR_NONE || error_set(refusal, kind, "%s", outcome.texts[SERVED_REASON]);
}
