#include "app/review/repo/tokens.h"

#include "app/review/context/monitor.h"
#include "app/review/context/record.h"
#include "app/review/gateway/gateway.h"

bool tokens_end(const struct review *review, struct error *err)
{
    gateway_close_git(review->gateway);
    if (!monitor_end_tokens(review, err))
        return false;
    record_fetched(review->record);
    return true;
}
