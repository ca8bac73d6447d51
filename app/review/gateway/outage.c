#include "app/review/gateway/outage.h"

#include <stdlib.h>
#include <string.h>

void outages_release(struct outages *outages)
{
    for (size_t i = 0; i < OUTAGES_MAX; i++)
        free(TAKE(outages->urls[i]));
}

void outages_note(struct outages *outages, const char *url, const struct outage *outage)
{
    for (size_t i = 0; i < OUTAGES_MAX; i++) {
        if (outages->urls[i] != NULL && strcmp(outages->urls[i], url) == 0)
            free(TAKE(outages->urls[i]));
    }
    if (!outage_happened(outage))
        return;

    for (size_t i = 0; i < OUTAGES_MAX; i++) {
        if (outages->urls[i] == NULL) {
            outages->urls[i] = xstrdup(url);
            outages->of_url[i] = *outage;
            return;
        }
    }
    outages->past_the_limit = *outage;
}

struct outage outages_worst(const struct outages *outages)
{
    struct outage worst = outages->past_the_limit;
    for (size_t i = 0; i < OUTAGES_MAX; i++) {
        if (outages->urls[i] != NULL && outages->of_url[i].retry_at.at_ms >= worst.retry_at.at_ms)
            worst = outages->of_url[i];
    }
    return worst;
}
