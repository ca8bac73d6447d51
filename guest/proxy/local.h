/* local.h: the guest's own servers. An upstream may be on the host's loopback,
 * so a client may send the proxy its requests for any loopback address. Those
 * that a server in the guest is listening for belong to that server. */
#pragma once

#include "guest/proxy/request.h"

/* A connection to the guest's own server for this request, or -1. */
int local_connect(const struct proxy_request *r);

/* Hands the request and the rest of the connection to that server. */
void local_relay(struct proxy_stream *client, const struct proxy_request *r, int server);
