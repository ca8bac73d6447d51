/* The guest proxy's two parsers. */
#include "guest/proxy/dns.h"
#include "guest/proxy/request.h"
#include "tests/fuzz/fuzz.h"

static bool resolves(struct span name)
{
    return name.len % 2 == 0;
}

static bool read_request(struct proxy_stream *client)
{
    AUTO_REQUEST request = {0};
    AUTO_BUF body = BUF_INIT(KIB);
    if (!request_read_head(client, &request))
        return false;
    uint16_t port = 0;
    AUTO_FREE char *host = request_host(&request, &port);
    return request_read_body(client, &request, &body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF reply = BUF_INIT(DNS_MESSAGE_MAX);
    if (dns_reply(span_bytes(data, size), resolves, &reply) && (uint8_t)reply.data[0] != data[0])
        __builtin_trap();

    struct proxy_stream client = STREAM_INIT(-1);
    buf_add(&client.pending, span_bytes(data, size));
    while (read_request(&client))
        continue;
    stream_close(&client);
    return 0;
}
