/* local_review.h: a review's process, started from the command line. */
#pragma once

#include "app/protocol/report.h"
#include "app/protocol/request.h"
#include "app/settings/settings.h"

/* Fills in the request from --repo and --config, which may be NULL. */
MUST_USE bool local_review_describe(const struct settings *settings, const char *repo,
                                    const char *config, struct review_request *request,
                                    struct error *err);

/* Waits for the report. `progress` goes to standard error. */
MUST_USE bool local_review_run(const struct settings *settings,
                               const struct review_request *request, bool progress,
                               struct report **report, struct error *err);
