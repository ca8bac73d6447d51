#include "app/worker/runs/runner.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/protocol/channel.h"
#include "app/settings/refresh.h"
#include "app/settings/registries.h"
#include "base/io.h"
#include "base/process.h"
#include "sandbox/sandbox.h"

/* For one whole frame, once it has begun. */
#define FRAME_TIMEOUT_MS MINUTE_MS
#define EXIT_TIMEOUT_MS (10 * SECOND_MS)

/* So that no library's copy of a token outlives its use, glibc overwrites what is freed
 * and unmaps a thread's stack. It would not overwrite what goes to a thread's cache. */
#define WIPE_FREED_MEMORY                                                  \
    "GLIBC_TUNABLES=glibc.malloc.perturb=255:glibc.malloc.tcache_count=0:" \
    "glibc.pthread.stack_cache_size=0"

struct runner {
    struct process *process;
    int channel;
    char *data_dir;
    enum review_phase phase;
    bool may_want_layers;
};

static bool spawn(struct runner *runner, struct error *err)
{
    AUTO_FD theirs = -1;
    if (!io_socketpair(&runner->channel, &theirs, err))
        return false;
    const char *path = getenv("PATH");
    AUTO_FREE char *path_entry = xasprintf("PATH=%s", path == NULL ? "/usr/bin:/bin" : path);
    const int fds[] = {-1, -1, STDERR_FILENO, [CHANNEL_FD] = theirs};
    struct process_spec spec = {
        .argv = (const char *const[]){PROCESS_SELF, CHANNEL_COMMAND, NULL},
        .env = (const char *const[]){path_entry, WIPE_FREED_MEMORY, NULL},
        .fds = fds,
        .fd_count = ARRAY_LEN(fds),
    };
    return process_start(&spec, &runner->process, err);
}

bool runner_start(const struct settings *settings, const struct review_request *request,
                  struct runner **out, struct error *err)
{
    const char *data_dir = NULL;
    if (!settings_data_dir(settings, &data_dir, err))
        return false;
    AUTO(runner) runner = xcalloc(1, sizeof *runner);
    *runner = (struct runner){.channel = -1,
                              .data_dir = xstrdup(data_dir),
                              .may_want_layers = request->may_wait_for_layers};

    AUTO_JSON share = settings_share(settings, FOR_REVIEW);
    registries_withhold(share, settings, request->repository, review_request_is_trusted(request));
    settings_refresh(share);
    AUTO_JSON opening = codec_encode(&opening_shape, &(struct opening){share, *request});
    if (!spawn(runner, err) ||
        !channel_send(runner->channel, opening, deadline_in(FRAME_TIMEOUT_MS), err))
        return error_wrap(err, "starting the review process");
    *out = TAKE(runner);
    return true;
}

void runner_free(struct runner *runner)
{
    if (runner == NULL)
        return;
    /* A review exits when its channel closes; one that does not is killed. */
    fd_close(&runner->channel);
    if (runner->process != NULL) {
        struct error ignored = {0};
        int status = 0;
        bool exited =
            process_wait(runner->process, deadline_in(EXIT_TIMEOUT_MS), &status, &ignored);
        process_free(runner->process);
        if (!exited || runner->phase != PHASE_REPORTED)
            sandbox_sweep(runner->data_dir);
    }
    free(runner->data_dir);
    free(runner);
}

static bool explain_end(struct runner *runner, struct error *err)
{
    int status = 0;
    if (!process_wait(runner->process, deadline_in(EXIT_TIMEOUT_MS), &status, err))
        return error_set(err, ERR_CLOSED, "the review process closed its channel");
    const char *signal = status > 128 ? sigabbrev_np(status - 128) : NULL;
    if (signal != NULL)
        return error_set(err, ERR_CLOSED, "the review process was ended by SIG%s", signal);
    return error_set(err, ERR_CLOSED, "the review process exited with status %d and no report",
                     status);
}

bool runner_next(struct runner *runner, struct deadline by, struct message *message,
                 struct error *err)
{
    if (!io_wait(runner->channel, POLLIN, by, err))
        return false;
    AUTO_JSON value = NULL;
    if (channel_receive(runner->channel, deadline_in(FRAME_TIMEOUT_MS), &value, err) &&
        message_accept(value, &runner->phase, message, err))
        return message->type != MESSAGE_WANTS_LAYERS || runner->may_want_layers ||
               error_set(err, ERR_PROTOCOL, "the review process may not ask for layers");
    if (err->kind == ERR_CLOSED)
        return explain_end(runner, err);
    return error_set(err, ERR_PROTOCOL, "reading from the review process: %s", err->message);
}

bool runner_send_token(struct runner *runner, const char *token, struct error *err)
{
    AUTO_SECRET copy = xstrdup(token);
    AUTO_JSON message = codec_encode(&token_message_shape, &(struct token_message){copy});
    return channel_send(runner->channel, message, deadline_in(FRAME_TIMEOUT_MS), err);
}
