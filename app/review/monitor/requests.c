/* requests.c: each comes from a review that may have been taken over. It names what it wants by a
 * number or a plain name, and the monitor's own request and settings decide the rest. */
#include <fcntl.h>
#include <string.h>

#include "app/github/api/contents.h"
#include "app/review/context/caches.h"
#include "app/review/context/monitor.h"
#include "app/review/context/sandbox_settings.h"
#include "app/review/monitor/state.h"
#include "app/review/warm/prune.h"
#include "base/thread.h"

/* More than an HTTPS request takes. */
#define STACK_BYTES (256 * KIB)

/* Of all the results that one review keeps. Even an empty one takes a block. */
#define MAX_KEPT_BYTES GIB
#define BLOCK_BYTES (4 * KIB)

__attribute__((noinline)) void monitor_wipe_stack(void)
{
    char below[STACK_BYTES];
    explicit_bzero(below, sizeof below);
}

static bool is_ready(const struct monitor *monitor, struct error *err)
{
    *err = monitor->failure;
    return err->kind == ERR_NONE;
}

static bool begin(void *context, const struct rpc_message *request, struct rpc_line *line,
                  struct error *err)
{
    (void)request, (void)line;
    return is_ready(context, err);
}

static bool read_defaults(void *context, const struct rpc_message *request, struct rpc_line *line,
                          struct error *err)
{
    (void)request;
    const struct monitor *monitor = context;
    AUTO_BUF text = BUF_INIT(CONFIG_MAX_BYTES);
    return config_read_defaults(monitor->review.settings, &text, err) &&
           rpc_answer(line, &(struct rpc_message){.bytes = buf_span(&text)}, err);
}

static bool is_config_path(const char *path)
{
    const char *const *each = monitor_config_paths;
    while (*each != NULL && strcmp(*each, path) != 0)
        each++;
    return *each != NULL;
}

static bool read_config(void *context, const struct rpc_message *request, struct rpc_line *line,
                        struct error *err)
{
    struct monitor *monitor = context;
    const struct review_request *own = monitor->review.request;
    const char *commit = request->numbers[0] != 0 ? own->default_tip : own->base_tip;
    const char *path = request->texts[0];
    if (own->source.api_url == NULL || commit == NULL || !is_config_path(path))
        return error_set(err, ERR_REFUSED, "only the config can be read from GitHub");

    LOCKED(&monitor->token_lock);
    struct http_options http = settings_http(monitor->review.settings);
    AUTO_BUF text = BUF_INIT(CONFIG_MAX_BYTES);
    return github_read_file(&http, own->source.api_url, own->source.token, commit, path, &text,
                            err) &&
           rpc_answer(line, &(struct rpc_message){.bytes = buf_span(&text)}, err);
}

static bool open_sandbox(void *context, const struct rpc_message *request, struct rpc_line *line,
                         struct error *err)
{
    struct monitor *monitor = context;
    const struct vm_size wanted = {(uint64_t)request->numbers[0], (uint64_t)request->numbers[1],
                                   (uint64_t)request->numbers[2]};
    struct sandbox_options options;
    AUTO_STRLIST advice = {0};
    AUTO_BUF packed = {0};
    if (!is_ready(monitor, err) || !sandbox_settings_load(monitor->review.settings, &options, err))
        return false;
    sandbox_settings_enlarge(monitor->review.settings, wanted, &options, &advice);
    return sandbox_service_open(monitor->sandbox, &options, err) &&
           rpc_answer(line, &(struct rpc_message){.bytes = rpc_pack(&advice, &packed)}, err);
}

/* The answers are kept for every review, so this one has no part in the VM that gives them. */
static bool find(void *context, const struct rpc_message *request, struct rpc_line *line,
                 struct error *err)
{
    (void)line;
    struct monitor *monitor = context;
    const struct vm_options options = {.tier = (unsigned)request->numbers[1],
                                       .start_by = {request->numbers[2]},
                                       .ttl_ms = request->numbers[3]};
    AUTO_SANDBOX_LOAN loan = {0};
    if (!sandbox_service_lend_template(monitor->sandbox, request->numbers[0], &loan, err))
        return false;
    if (request->type == MONITOR_FIND_REGISTRIES)
        return gateway_find_registries(monitor->gateway, loan.snapshot, &options, err);
    LOCKED(&monitor->finding);
    return gateway_find_conda(monitor->gateway, loan.snapshot, &options, err);
}

static void wipe(char *token)
{
    if (token != NULL)
        explicit_bzero(token, strlen(token));
}

/* The process is started so that freed memory is overwritten, and a thread's stack unmapped. */
static bool end_tokens(void *context, const struct rpc_message *request, struct rpc_line *line,
                       struct error *err)
{
    (void)request, (void)line;
    struct monitor *monitor = context;
    const struct request_source *source = &monitor->review.request->source;
    if (!is_ready(monitor, err))
        return false;
    gateway_close_git(monitor->gateway);
    LOCKED(&monitor->token_lock);
    wipe(source->token);
    for (size_t i = 0; i < source->submodule_count; i++)
        wipe(source->submodules[i].token);
    return true;
}

static bool check_model(void *context, const struct rpc_message *request, struct rpc_line *line,
                        struct error *err)
{
    (void)request, (void)line;
    const struct monitor *monitor = context;
    *err = monitor->model_failure;
    return err->kind == ERR_NONE;
}

static bool new_file(void *context, const struct rpc_message *request, struct rpc_line *line,
                     struct error *err)
{
    (void)request;
    const struct monitor *monitor = context;
    const char *data_dir = NULL;
    if (!settings_data_dir(monitor->review.settings, &data_dir, err))
        return false;

    /* With O_EXCL it can never be given a name. */
    AUTO_FD file = open(data_dir, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0)
        return error_errno(err, "cannot make a file in the data folder");
    return rpc_answer(line, &(struct rpc_message){.fds = {file}, .fd_count = 1}, err);
}

static bool keep_result(void *context, const struct rpc_message *request, struct rpc_line *line,
                        struct error *err)
{
    (void)line;
    struct monitor *monitor = context;
    if (atomic_fetch_add(&monitor->kept_bytes, request->bytes.len + BLOCK_BYTES) > MAX_KEPT_BYTES)
        return error_set(err, ERR_TOO_BIG, "this review has kept too much");
    return caches_keep_result(&monitor->review, request->texts[0], request->bytes, err);
}

static bool prune(void *context, const struct rpc_message *request, struct rpc_line *line,
                  struct error *err)
{
    (void)line;
    const struct monitor *monitor = context;
    if (monitor->review.request->kind != REQUEST_WARM)
        return error_set(err, ERR_REFUSED, "this process may remove no layer");
    return sandbox_service_check_path(monitor->sandbox, request->texts[0], err) &&
           prune_layers(&monitor->review, request->texts[0], err);
}

static bool finish(void *context, const struct rpc_message *request, struct rpc_line *line,
                   struct error *err)
{
    (void)request, (void)line, (void)err;
    struct monitor *monitor = context;
    monitor->is_finishing = true;
    return true;
}

static const struct rpc_rule rules[] = {
    [MONITOR_BEGIN] = {.handle = begin},
    [MONITOR_READ_DEFAULTS] = {.handle = read_defaults},
    [MONITOR_READ_CONFIG] = {.handle = read_config, .texts = 1},
    [MONITOR_OPEN_SANDBOX] = {.handle = open_sandbox},
    [MONITOR_FIND_REGISTRIES] = {.handle = find},
    [MONITOR_FIND_CONDA] = {.handle = find},
    [MONITOR_END_TOKENS] = {.handle = end_tokens},
    [MONITOR_CHECK_MODEL] = {.handle = check_model},
    [MONITOR_NEW_FILE] = {.handle = new_file},
    [MONITOR_KEEP_RESULT] = {.handle = keep_result,
                             .texts = 1,
                             .max_bytes = CACHES_MAX_RESULT_BYTES},
    [MONITOR_PRUNE_LAYERS] = {.handle = prune, .texts = 1},
    [MONITOR_FINISH] = {.handle = finish},
};

const struct rpc_table monitor_requests = {rules, ARRAY_LEN(rules)};
