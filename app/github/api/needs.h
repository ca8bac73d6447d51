/* needs.h: what the App must be granted. docs/operators/github-app.md says why. */
#pragma once

#include "base/json.h"

/* A new object of permission to "read" or "write", as GitHub names them. */
NONNULL_RESULT json_t *github_needed_permissions(void);

/* glovebox never uses it, but an organization's ruleset can name only an App that may write it. */
#define GITHUB_RULESET_PERMISSION "statuses"

/* A new array of the events to subscribe to. */
NONNULL_RESULT json_t *github_needed_events(void);
