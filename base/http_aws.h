/* http_aws.h: the part of http.c that signs requests for Amazon's services. */
#pragma once

#include "base/http.h"

struct http_aws {
    const char *region;
    const char *service;
    const char *key_id;
    const char *secret;
};

/* Has each later request signed with Signature Version 4. `aws` must outlive the client.
 * A session's token is the caller's to send, as x-amz-security-token. */
void http_sign_for_aws(struct http_client *client, const struct http_aws *aws);
