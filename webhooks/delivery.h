/* delivery.h: from a request to a delivery that GitHub signed. */
#pragma once

#include "webhooks/receiver.h"

#define DELIVERY_NAME_SIZE 129

struct delivery {
    char id[DELIVERY_NAME_SIZE];
    char event[DELIVERY_NAME_SIZE];
    bool is_form;
    struct span body; /* the request's */
};

/* `secrets` ends with NULL. Fails with ERR_REFUSED unless one of them signed the
 * body, and only then with ERR_INVALID for a missing or unusable header. Messages
 * quote nothing of the request. */
MUST_USE bool delivery_verify(const struct request *request, const char *const *secrets,
                              struct delivery *out, struct error *err);
