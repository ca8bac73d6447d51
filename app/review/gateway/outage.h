/* outage.h: downloads that failed because their upstream did. */
#pragma once

#include "base/deadline.h"

struct outage {
    char cause[300];          /* names the host; empty if there was none */
    struct deadline retry_at; /* as Retry-After asked, or else in the past */
};

static inline bool outage_happened(const struct outage *outage)
{
    return outage->cause[0] != '\0';
}

#define OUTAGES_MAX 64

/* Those that no later request has made good. It starts as {0}, and has no lock. */
struct outages {
    char *urls[OUTAGES_MAX];
    struct outage of_url[OUTAGES_MAX];
    struct outage past_the_limit;
};

void outages_release(struct outages *outages);

/* Records how a request went. One with no outage makes good any for the same URL. */
void outages_note(struct outages *outages, const char *url, const struct outage *outage);

/* The one that asks for the longest wait. */
struct outage outages_worst(const struct outages *outages);
