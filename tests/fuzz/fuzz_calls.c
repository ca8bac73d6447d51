/* The input is what a guest sends in answer to each of the host's calls. */
#include "sandbox/vm/calls.h"
#include "tests/fuzz/peer.h"

#define LIMIT 150

static bool take_little(void *context, enum vm_stream stream, struct span bytes, struct error *err)
{
    (void)context;
    (void)stream;
    return bytes.len < 8 || error_set(err, ERR_TOO_BIG, "enough");
}

static void call(struct channel *channel, int which)
{
    struct error err = {0};
    AUTO_VM_RESULT result = {0};
    AUTO_BUF file = BUF_INIT(LIMIT);
    struct vm_command command = {.argv = (const char *[]){"true", NULL},
                                 .input = span_of("input"),
                                 .output_limit = LIMIT,
                                 .on_output = which == 0 ? take_little : NULL};
    bool ok = which <= 1   ? calls_run(channel, &command, &result, &err)
              : which == 2 ? calls_read(channel, "a", &file, &err)
                           : calls_write(channel, "a", span_of("bytes"), &err);
    if (ok ? channel->broken : err.kind == ERR_NONE)
        abort();
    if (result.output.len > LIMIT || result.exit_code < 0 || result.exit_code > 255)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int which = 0; which < 4; which++) {
        AUTO_FD peer = -1;
        AUTO_FD fd = fuzz_peer(data, size, &peer);
        call(&(struct channel){.fd = fd, .patience_ms = 20}, which);
    }
    return 0;
}
