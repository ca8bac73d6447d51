#include "app/review/context/monitor.h"

#include "base/log.h"
#include "sandbox/service.h"

const char *const monitor_config_paths[] = {".github/glovebox.yml", ".github/glovebox.yaml", NULL};

static bool tell(const struct review *review, struct rpc_message request, struct error *err)
{
    return rpc_ask(review->links[LINK_MONITOR], &request, NULL, err);
}

static bool ask_for_text(const struct review *review, struct rpc_message request, struct buf *out,
                         struct error *err)
{
    AUTO_RPC answer = {0};
    if (!rpc_ask(review->links[LINK_MONITOR], &request, &answer, err))
        return false;
    buf_add(out, answer.bytes);
    return buf_check(out, "the text", err);
}

bool monitor_begin(const struct review *review, struct error *err)
{
    return tell(review, (struct rpc_message){.type = MONITOR_BEGIN}, err);
}

bool monitor_read_defaults(const struct review *review, struct buf *out, struct error *err)
{
    return ask_for_text(review, (struct rpc_message){.type = MONITOR_READ_DEFAULTS}, out, err);
}

bool monitor_read_config(const struct review *review, bool of_default_branch, const char *path,
                         struct buf *out, struct error *err)
{
    const struct rpc_message request = {
        .type = MONITOR_READ_CONFIG, .numbers = {of_default_branch}, .texts = {path}};
    return ask_for_text(review, request, out, err);
}

static int64_t as_number(uint64_t size)
{
    return (int64_t)MIN_OF(size, INT64_MAX);
}

bool monitor_open_sandbox(const struct review *review, struct vm_size wanted,
                          struct strlist *advice, struct sandbox **out, struct error *err)
{
    const struct rpc_message request = {.type = MONITOR_OPEN_SANDBOX,
                                        .numbers = {as_number(wanted.cpus),
                                                    as_number(wanted.memory_bytes),
                                                    as_number(wanted.disk_bytes)}};
    AUTO_RPC answer = {0};
    if (!rpc_ask(review->links[LINK_MONITOR], &request, &answer, err))
        return false;
    rpc_unpack(answer.bytes, advice);
    *out = sandbox_connect(review->links[LINK_SANDBOX]);
    return true;
}

static bool find(const struct review *review, enum monitor_request type,
                 const struct vm_options *options, struct error *err)
{
    const struct rpc_message request = {.type = type,
                                        .numbers = {snapshot_handle(review->template),
                                                    options->tier, options->start_by.at_ms,
                                                    options->ttl_ms}};
    return tell(review, request, err);
}

bool monitor_find_registries(const struct review *review, const struct vm_options *options,
                             struct error *err)
{
    return find(review, MONITOR_FIND_REGISTRIES, options, err);
}

bool monitor_find_conda(const struct review *review, const struct vm_options *options,
                        struct error *err)
{
    return find(review, MONITOR_FIND_CONDA, options, err);
}

bool monitor_end_tokens(const struct review *review, struct error *err)
{
    return tell(review, (struct rpc_message){.type = MONITOR_END_TOKENS}, err);
}

bool monitor_check_model(const struct review *review, struct error *err)
{
    return tell(review, (struct rpc_message){.type = MONITOR_CHECK_MODEL}, err);
}

bool monitor_new_file(const struct review *review, int *out, struct error *err)
{
    const struct rpc_message request = {.type = MONITOR_NEW_FILE};
    AUTO_RPC answer = {0};
    if (!rpc_ask(review->links[LINK_MONITOR], &request, &answer, err))
        return false;
    *out = TAKE_FD(answer.fds[0]);
    return true;
}

bool monitor_keep_result(const struct review *review, const char *name, struct span text,
                         struct error *err)
{
    const struct rpc_message request = {
        .type = MONITOR_KEEP_RESULT, .texts = {name}, .bytes = text};
    return tell(review, request, err);
}

bool monitor_prune_layers(const struct review *review, const char *newest, struct error *err)
{
    return tell(review, (struct rpc_message){.type = MONITOR_PRUNE_LAYERS, .texts = {newest}}, err);
}

void monitor_finish(const struct review *review)
{
    struct error err = {0};
    if (!tell(review, (struct rpc_message){.type = MONITOR_FINISH}, &err))
        log_debug("%s", err.message);
}
