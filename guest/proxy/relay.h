/* relay.h: puts one request to the host, and gives its answer to the client. */
#pragma once

#include "guest/proxy/request.h"

/* True if the client's connection can carry another request. */
MUST_USE bool relay_request(struct proxy_stream *client, const struct proxy_request *r);
