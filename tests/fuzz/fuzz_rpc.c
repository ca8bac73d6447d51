/* The requests that a review sends its monitor: the parser, under the rules of the real tables. */
#include <string.h>

#include "app/review/gateway/routes.h"
#include "app/review/monitor/state.h"
#include "llm/relay.h"
#include "tests/fuzz/peer.h"

#define MAX_RULES 32

/* What each real handler relies on. */
static bool check(void *context, const struct rpc_message *request, struct rpc_line *line,
                  struct error *err)
{
    (void)line;
    const struct rpc_table *table = context;
    const struct rpc_rule *rule = &table->rules[request->type];
    for (size_t i = 0; i < rule->texts; i++) {
        if (strlen(request->texts[i]) >= RPC_TEXT_MAX_BYTES)
            abort();
    }
    for (size_t i = 0; i < RPC_NUMBERS; i++) {
        if (request->numbers[i] < 0)
            abort();
    }
    if (request->bytes.len > rule->max_bytes || request->fd_count != rule->fds)
        abort();
    AUTO_STRLIST list = {0};
    rpc_unpack(request->bytes, &list);
    return error_set(err, ERR_REFUSED, "only checked");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct rpc_table *const tables[] = {&monitor_requests, &sandbox_requests,
                                              &routes_requests, &relay_requests};
    if (size == 0)
        return 0;
    const struct rpc_table *real = tables[data[0] % ARRAY_LEN(tables)];
    struct rpc_rule rules[MAX_RULES];
    if (real->count > MAX_RULES)
        abort();
    for (size_t i = 0; i < real->count; i++) {
        rules[i] = real->rules[i];
        rules[i].handle = check;
        rules[i].max_bytes = MIN_OF(rules[i].max_bytes, 64 * KIB);
    }
    struct rpc_table table = {rules, real->count};

    AUTO_FD peer = -1;
    AUTO_FD fd = fuzz_peer(data + 1, size - 1, &peer);
    struct rpc_line line = {.fd = fd};
    rpc_serve_next(&line, &table, &table);
    return 0;
}
