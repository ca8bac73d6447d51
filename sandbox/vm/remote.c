#include "sandbox/vm/remote.h"

#include <stdio.h>

#include "base/log.h"
#include "sandbox/service.h"

struct sandbox *sandbox_connect(int link)
{
    struct sandbox *sandbox = xcalloc(1, sizeof *sandbox);
    *sandbox = (struct sandbox){.is_remote = true, .link = link};
    return sandbox;
}

int64_t snapshot_handle(const struct snapshot *snapshot)
{
    return snapshot->handle;
}

static struct snapshot *snapshot_of(struct sandbox *sandbox, const struct rpc_message *answer)
{
    struct snapshot *snapshot = snapshot_new(sandbox, answer->texts[0]);
    snapshot->handle = answer->numbers[0];
    return snapshot;
}

static void tell(const struct sandbox *sandbox, const struct rpc_message *request)
{
    struct error err = {0};
    if (!rpc_ask(sandbox->link, request, NULL, &err))
        log_warn("%s", err.message);
}

bool remote_reserve(const struct sandbox *sandbox, unsigned tiers, struct deadline by,
                    struct error *err)
{
    const struct rpc_message request = {.type = SANDBOX_RESERVE, .numbers = {tiers, by.at_ms}};
    return rpc_ask(sandbox->link, &request, NULL, err);
}

bool remote_key(const struct sandbox *sandbox, const char *image, char key[static SHA256_HEX_SIZE],
                struct error *err)
{
    const struct rpc_message request = {.type = SANDBOX_KEY, .texts = {image}};
    AUTO_RPC answer = {0};
    if (!rpc_ask(sandbox->link, &request, &answer, err))
        return false;
    snprintf(key, SHA256_HEX_SIZE, "%s", answer.texts[0]);
    return true;
}

bool remote_template(struct sandbox *sandbox, const char *image, struct snapshot **out,
                     struct error *err)
{
    const struct rpc_message request = {.type = SANDBOX_TEMPLATE, .texts = {image}};
    AUTO_RPC answer = {0};
    if (!rpc_ask(sandbox->link, &request, &answer, err))
        return false;
    *out = snapshot_of(sandbox, &answer);
    return true;
}

bool remote_load(struct sandbox *sandbox, const char *image, const char *path, struct buf *note,
                 struct snapshot **out, struct error *err)
{
    size_t room = note == NULL ? 0 : MIN_OF(note->limit - note->len, REMOTE_NOTE_MAX_BYTES);
    const struct rpc_message request = {
        .type = SANDBOX_LOAD, .numbers = {note != NULL, (int64_t)room}, .texts = {image, path}};
    AUTO_RPC answer = {0};
    if (!rpc_ask(sandbox->link, &request, &answer, err))
        return false;
    if (note != NULL)
        buf_add(note, answer.bytes);
    *out = snapshot_of(sandbox, &answer);
    return true;
}

bool remote_keep(const struct snapshot *snapshot, const char *path, struct span note,
                 struct error *err)
{
    const struct rpc_message request = {
        .type = SANDBOX_KEEP, .numbers = {snapshot->handle}, .texts = {path}, .bytes = note};
    return rpc_ask(snapshot->sandbox->link, &request, NULL, err);
}

void remote_forget(const struct snapshot *snapshot)
{
    tell(snapshot->sandbox,
         &(struct rpc_message){.type = SANDBOX_FORGET, .numbers = {snapshot->handle}});
}

void remote_close(const struct sandbox *sandbox)
{
    tell(sandbox, &(struct rpc_message){.type = SANDBOX_CLOSE});
}

bool remote_start(const struct snapshot *parent, const struct vm_options *options, int *line,
                  int *calls, int *streams, struct error *err)
{
    const struct rpc_message request = {.type = SANDBOX_START,
                                        .numbers = {parent->handle, options->tier,
                                                    options->start_by.at_ms, options->ttl_ms,
                                                    options->to_be_saved}};
    AUTO_RPC answer = {0};
    if (!rpc_dial(parent->sandbox->link, line, err) || !rpc_ask_on(*line, &request, &answer, err))
        return false;
    *calls = TAKE_FD(answer.fds[0]);
    *streams = TAKE_FD(answer.fds[1]);
    return true;
}

bool remote_check(int line, struct error *err)
{
    return rpc_ask_on(line, &(struct rpc_message){.type = INSTANCE_CHECK}, NULL, err);
}

bool remote_end(int line, bool was_waking, struct error *err)
{
    const struct error symptom = *err;
    const struct rpc_message request = {
        .type = INSTANCE_END, .numbers = {symptom.kind, was_waking}, .texts = {symptom.message}};
    if (rpc_ask_on(line, &request, NULL, err))
        *err = symptom;
    return false;
}

bool remote_save(struct sandbox *sandbox, int line, struct snapshot **out, struct error *err)
{
    AUTO_RPC answer = {0};
    if (!rpc_ask_on(line, &(struct rpc_message){.type = INSTANCE_SAVE}, &answer, err))
        return false;
    *out = snapshot_of(sandbox, &answer);
    return true;
}
