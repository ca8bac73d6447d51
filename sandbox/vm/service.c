/* service.c: answers the requests in remote.h, whose sender may have been taken over. */
#include "sandbox/service.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "base/thread.h"
#include "sandbox/vm/instance.h"
#include "sandbox/vm/remote.h"

struct served_snapshot {
    struct snapshot *snapshot; /* NULL once it is freed */
    size_t loans;
    bool is_forgotten;
};

struct sandbox_service {
    struct sandbox_rights rights;

    pthread_mutex_t lock;
    struct sandbox *sandbox;
    size_t loans;
    struct served_snapshot *snapshots; /* by handle, which is never given twice */
    size_t snapshot_count;
};

struct sandbox_service *sandbox_service_new(struct sandbox_rights rights)
{
    struct sandbox_service *service = xcalloc(1, sizeof *service);
    *service = (struct sandbox_service){.rights = rights, .lock = PTHREAD_MUTEX_INITIALIZER};
    return service;
}

static void drop_sandbox(struct sandbox_service *service)
{
    for (size_t i = 0; i < service->snapshot_count; i++)
        snapshot_free(TAKE(service->snapshots[i].snapshot));
    sandbox_free(TAKE(service->sandbox));
}

void sandbox_service_free(struct sandbox_service *service)
{
    if (service == NULL)
        return;
    drop_sandbox(service);
    free(service->snapshots);
    free(service);
}

bool sandbox_service_open(struct sandbox_service *service, const struct sandbox_options *options,
                          struct error *err)
{
    LOCKED(&service->lock);
    if (service->sandbox != NULL)
        return error_set(err, ERR_REFUSED, "a sandbox is open already");
    return sandbox_open(options, &service->sandbox, err);
}

static bool borrow_sandbox(struct sandbox_service *service, struct sandbox_loan *out,
                           struct error *err)
{
    LOCKED(&service->lock);
    if (service->sandbox == NULL)
        return error_set(err, ERR_REFUSED, "no sandbox is open");
    service->loans++;
    *out = (struct sandbox_loan){.service = service, .sandbox = service->sandbox};
    return true;
}

/* Call it with the lock held, which also keeps the result valid. */
static struct served_snapshot *find(struct sandbox_service *service, int64_t handle)
{
    if ((uint64_t)handle >= service->snapshot_count)
        return NULL;
    struct served_snapshot *served = &service->snapshots[handle];
    return served->snapshot != NULL && !served->is_forgotten ? served : NULL;
}

static bool borrow_snapshot(struct sandbox_service *service, int64_t handle,
                            struct sandbox_loan *out, struct error *err)
{
    if (!borrow_sandbox(service, out, err))
        return false;
    LOCKED(&service->lock);
    struct served_snapshot *served = find(service, handle);
    if (served == NULL)
        return error_set(err, ERR_REFUSED, "there is no such snapshot");
    served->loans++;
    out->snapshot = served->snapshot;
    return true;
}

/* Gives the snapshot if it is now to be freed, which may take too long for the lock. */
static struct snapshot *end_loan(struct sandbox_service *service, const struct snapshot *snapshot)
{
    LOCKED(&service->lock);
    struct served_snapshot *served = &service->snapshots[snapshot->handle];
    served->loans--;
    return served->is_forgotten && served->loans == 0 ? TAKE(served->snapshot) : NULL;
}

static void return_snapshot(struct sandbox_loan *loan)
{
    if (loan->snapshot != NULL)
        snapshot_free(end_loan(loan->service, TAKE(loan->snapshot)));
}

void sandbox_loan_release(struct sandbox_loan *loan)
{
    struct sandbox_service *service = loan->service;
    if (service == NULL)
        return;
    return_snapshot(loan);
    *loan = (struct sandbox_loan){0};
    LOCKED(&service->lock);
    service->loans--;
}

bool sandbox_service_lend_template(struct sandbox_service *service, int64_t handle,
                                   struct sandbox_loan *out, struct error *err)
{
    if (!borrow_snapshot(service, handle, out, err))
        return false;
    return out->snapshot->is_template || error_set(err, ERR_REFUSED, "that is no template");
}

bool sandbox_service_check_path(const struct sandbox_service *service, const char *path,
                                struct error *err)
{
    const char *name = path_name(path);
    AUTO_FREE char *folder = xstrndup(path, name == path ? 0 : (size_t)(name - path) - 1);
    if (strlist_has(service->rights.folders, folder) && text_is_name(span_of(name), "-_"))
        return true;
    return error_set(err, ERR_REFUSED, "that snapshot is not among this process's own");
}

static int64_t give_handle(struct sandbox_service *service, struct snapshot *snapshot)
{
    LOCKED(&service->lock);
    snapshot->handle = (int64_t)service->snapshot_count;
    ARRAY_PUSH(service->snapshots, service->snapshot_count)->snapshot = snapshot;
    return snapshot->handle;
}

/* Takes the snapshot over. The loan ends first, since the asker may close the sandbox next. */
static bool answer_snapshot(struct sandbox_loan *loan, struct snapshot *snapshot, struct span note,
                            struct rpc_line *line, struct error *err)
{
    char key[SHA256_HEX_SIZE];
    snprintf(key, sizeof key, "%s", snapshot->key);
    int64_t handle = give_handle(loan->service, snapshot);
    sandbox_loan_release(loan);
    return rpc_answer(
        line, &(struct rpc_message){.numbers = {handle}, .texts = {key}, .bytes = note}, err);
}

static bool reserve(void *context, const struct rpc_message *request, struct rpc_line *line,
                    struct error *err)
{
    (void)line;
    struct sandbox_service *service = context;
    AUTO_SANDBOX_LOAN loan = {0};
    if (request->numbers[0] > service->rights.tiers)
        return error_set(err, ERR_REFUSED, "that is too many VMs to reserve");
    return borrow_sandbox(service, &loan, err) &&
           sandbox_reserve(loan.sandbox, (unsigned)request->numbers[0],
                           (struct deadline){request->numbers[1]}, err);
}

static bool tell_key(void *context, const struct rpc_message *request, struct rpc_line *line,
                     struct error *err)
{
    AUTO_SANDBOX_LOAN loan = {0};
    char key[SHA256_HEX_SIZE];
    if (!borrow_sandbox(context, &loan, err) ||
        !sandbox_key(loan.sandbox, request->texts[0], key, err))
        return false;
    sandbox_loan_release(&loan);
    return rpc_answer(line, &(struct rpc_message){.texts = {key}}, err);
}

static bool give_template(void *context, const struct rpc_message *request, struct rpc_line *line,
                          struct error *err)
{
    AUTO_SANDBOX_LOAN loan = {0};
    struct snapshot *template = NULL;
    return borrow_sandbox(context, &loan, err) &&
           sandbox_template(loan.sandbox, request->texts[0], &template, err) &&
           answer_snapshot(&loan, template, span_of(""), line, err);
}

static bool load(void *context, const struct rpc_message *request, struct rpc_line *line,
                 struct error *err)
{
    const char *image = request->texts[0], *path = request->texts[1];
    AUTO_SANDBOX_LOAN loan = {0};
    AUTO_BUF note = BUF_INIT(MIN_OF((size_t)request->numbers[1], REMOTE_NOTE_MAX_BYTES));
    struct snapshot *snapshot = NULL;
    if (!sandbox_service_check_path(context, path, err) || !borrow_sandbox(context, &loan, err))
        return false;
    if (!sandbox_load(loan.sandbox, image, path, request->numbers[0] ? &note : NULL, &snapshot,
                      err))
        return false;
    return answer_snapshot(&loan, snapshot, buf_span(&note), line, err);
}

static bool keep(void *context, const struct rpc_message *request, struct rpc_line *line,
                 struct error *err)
{
    (void)line;
    struct sandbox_service *service = context;
    const char *path = request->texts[0];
    AUTO_SANDBOX_LOAN loan = {0};
    if (!service->rights.may_keep)
        return error_set(err, ERR_REFUSED, "this process may keep no snapshot");
    return sandbox_service_check_path(service, path, err) &&
           borrow_snapshot(service, request->numbers[0], &loan, err) &&
           snapshot_keep(loan.snapshot, path, request->bytes, err);
}

/* The end of the last loan frees it. */
static bool forget(void *context, const struct rpc_message *request, struct rpc_line *line,
                   struct error *err)
{
    (void)line;
    struct sandbox_service *service = context;
    AUTO_SANDBOX_LOAN loan = {0};
    if (!borrow_snapshot(service, request->numbers[0], &loan, err))
        return false;
    LOCKED(&service->lock);
    service->snapshots[request->numbers[0]].is_forgotten = true;
    return true;
}

struct served_vm {
    struct sandbox_loan *loan;
    struct instance *instance; /* NULL once it is saved */
};

static bool check_vm(void *context, const struct rpc_message *request, struct rpc_line *line,
                     struct error *err)
{
    (void)request, (void)line;
    const struct served_vm *vm = context;
    return instance_check(vm->instance, err);
}

static bool end_vm(void *context, const struct rpc_message *request, struct rpc_line *line,
                   struct error *err)
{
    (void)line;
    const struct served_vm *vm = context;
    int64_t kind = request->numbers[0];
    error_record(err, kind == ERR_NONE || kind > ERR_PROTOCOL ? ERR_SYSTEM : (enum error_kind)kind,
                 "%s", request->texts[0]);
    return instance_end(vm->instance, request->numbers[1] != 0, err);
}

static bool save_vm(void *context, const struct rpc_message *request, struct rpc_line *line,
                    struct error *err)
{
    (void)request;
    struct served_vm *vm = context;
    struct snapshot *snapshot = NULL;
    return instance_save(TAKE(vm->instance), &snapshot, err) &&
           answer_snapshot(vm->loan, snapshot, span_of(""), line, err);
}

static const struct rpc_rule instance_rules[] = {
    [INSTANCE_CHECK] = {.handle = check_vm},
    [INSTANCE_END] = {.handle = end_vm, .texts = 1},
    [INSTANCE_SAVE] = {.handle = save_vm},
};

static bool start_vm(void *context, const struct rpc_message *request, struct rpc_line *line,
                     struct error *err)
{
    const struct vm_options options = {.tier = (unsigned)request->numbers[1],
                                       .start_by = {request->numbers[2]},
                                       .ttl_ms = request->numbers[3],
                                       .to_be_saved = request->numbers[4] != 0};
    AUTO_SANDBOX_LOAN loan = {0};
    struct served_vm vm = {.loan = &loan};
    if (!borrow_snapshot(context, request->numbers[0], &loan, err) ||
        !instance_start(loan.snapshot, &options, &vm.instance, err))
        return false;
    return_snapshot(&loan);

    const struct rpc_table table = {instance_rules, ARRAY_LEN(instance_rules)};
    const struct rpc_message sockets = {
        .fds = {instance_calls(vm.instance), instance_streams(vm.instance)}, .fd_count = 2};
    bool answered = rpc_answer(line, &sockets, err);
    while (answered && vm.instance != NULL && rpc_serve_next(line, &table, &vm))
        continue;
    instance_free(vm.instance);
    return answered;
}

static bool close_sandbox(void *context, const struct rpc_message *request, struct rpc_line *line,
                          struct error *err)
{
    (void)request, (void)line;
    struct sandbox_service *service = context;
    LOCKED(&service->lock);
    if (service->loans > 0)
        return error_set(err, ERR_REFUSED, "the sandbox is still in use");
    drop_sandbox(service);
    return true;
}

static const struct rpc_rule rules[] = {
    [SANDBOX_RESERVE] = {.handle = reserve},
    [SANDBOX_KEY] = {.handle = tell_key, .texts = 1},
    [SANDBOX_TEMPLATE] = {.handle = give_template, .texts = 1},
    [SANDBOX_LOAD] = {.handle = load, .texts = 2},
    [SANDBOX_KEEP] = {.handle = keep, .texts = 1, .max_bytes = REMOTE_NOTE_MAX_BYTES},
    [SANDBOX_FORGET] = {.handle = forget},
    [SANDBOX_START] = {.handle = start_vm},
    [SANDBOX_CLOSE] = {.handle = close_sandbox},
};

const struct rpc_table sandbox_requests = {rules, ARRAY_LEN(rules)};
