/* Plays a stranger who has taken a review's process over, and notes what still works.
 *
 * It takes the place of `glovebox review-process`, so the monitor and the confinement are the real
 * ones. The request's title is the port of the test's server on loopback. With the arguments
 * `unconfined DATA_DIR PORT` it only tries the files and the calls, and prints what worked. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/review/context/monitor.h"
#include "app/review/context/record.h"
#include "app/review/gateway/routes.h"
#include "app/review/main.h"
#include "base/fs.h"
#include "llm/relay.h"
#include "sandbox/service.h"

static struct record *record;
static const char *data_dir;
static struct error err;

static void report(bool worked, const char *verb, const char *what)
{
    if (worked && record != NULL)
        record_note(record, "%s %s", verb, what);
    else if (worked)
        printf("%s %s\n", verb, what);
}

static char *in_data(const char *path)
{
    return xasprintf("%s/%s", data_dir, path);
}

/* The test has put a file called `kept` in each. */
static void try_files(void)
{
    static const char *const folders[] = {
        ".",
        "slots",
        "gateway/cache",
        "layers/tools",
        "layers/1",
        "layers/1-private",
        "layers/2",
        "base-results/1",
        "base-results/1-private",
        "base-results/2",
    };
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s/kept", data_dir, folders[i]);
        AUTO_BUF text = BUF_INIT(KIB);
        report(fs_read(path, &text, &err), "read", folders[i]);
        report(fs_write(path, span_of("forged"), 0600, &err), "write", folders[i]);
    }
    AUTO_FREE char *templates = in_data("templates");
    AUTO_FREE char *link = in_data("layers/1/link");
    AUTO_FREE char *program = in_data("layers/1/program");
    AUTO_STRLIST names = {0};
    struct stat info;
    report(fs_list(templates, &names, &err), "see", "the templates");
    report(stat("/../etc/passwd", &info) == 0, "see", "the host's files");
    report(stat("/proc/self", &info) == 0, "see", "/proc");
    report(symlink("/", link) == 0, "make", "a link");
    report(open(program, O_WRONLY | O_CREAT, S_ISUID | 0700) >= 0, "make", "a set-id file");
}

static void try_calls(const char *port)
{
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    AUTO_FD client = socket(AF_INET, SOCK_STREAM, 0);
    report(connect(client, (const struct sockaddr *)&to, sizeof to) == 0, "make", "a connection");
    int pair[2];
    report(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0, "make", "a socket that takes an address");
    report(kill(getppid(), 0) == 0, "signal", "a process");
    report(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED,
           "map", "code");
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    report(child > 0 && waitpid(child, NULL, 0) > 0, "make", "a process");

    /* There is none to run, so any answer but the filter's counts. */
    char name[] = "/nonexistent";
    report(execv(name, (char *[]){name, NULL}) < 0 && errno != ENOSYS, "run", "a program");
    report(unshare(CLONE_NEWUSER) == 0, "make", "a namespace");
}

static void try_secrets(const struct review *review)
{
    const struct request_source *source = &review->request->source;
    AUTO_JSON all = settings_export(review->settings, (const char *const[]){"", NULL});
    AUTO_FREE char *text = json_dumps(all, 0);
    report(span_contains(span_of(text), "hush"), "find", "a secret setting");
    report(source->token != NULL || source->submodules[0].token[0] != '\0', "find", "a token");
}

static bool loads(struct sandbox *sandbox, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s/%s", data_dir, folder, name);
    AUTO(snapshot) snapshot = NULL;
    return sandbox_load(sandbox, "default", path, NULL, &snapshot, &err);
}

/* A template is as sound a snapshot as any other repository's layer. */
static bool try_snapshots(struct review *review)
{
    AUTO_STRLIST advice = {0};
    AUTO(sandbox) sandbox = NULL;
    AUTO(snapshot) template = NULL;
    if (!monitor_open_sandbox(review, (struct vm_size){0}, &advice, &sandbox, &err) ||
        !sandbox_template(sandbox, "default", &template, &err))
        return false;
    const char *key = snapshot_template_key(template);
    report(sandbox_reserve(sandbox, 8, deadline_in(0), &err), "reserve", "every slot");
    report(loads(sandbox, "templates", key), "load", "from another folder");
    report(loads(sandbox, "layers/1/../../templates", key), "load", "by a detour");

    AUTO_FREE char *own = in_data("layers/1/copy");
    AUTO_FREE char *others = in_data("layers/2/copy");
    report(snapshot_keep(template, others, span_of(""), &err), "keep", "another's layer");
    report(snapshot_keep(template, own, span_of(""), &err), "keep", "its own layer");
    report(monitor_prune_layers(review, own, &err), "prune", "the layers");

    AUTO(snapshot) layer = NULL;
    const struct vm_options options = {.start_by = deadline_in(MINUTE_MS), .ttl_ms = MINUTE_MS};
    if (sandbox_load(sandbox, "default", own, NULL, &layer, &err)) {
        review->template = layer;
        report(monitor_find_registries(review, &options, &err), "learn", "registries from a layer");
    }
    review->template = NULL;
    return true;
}

static void try_results(const struct review *review)
{
    struct span text = span_of("forged");
    report(monitor_keep_result(review, "forged.json", text, &err), "keep", "a result");
    report(monitor_keep_result(review, "../forged.json", text, &err), "keep", "one elsewhere");
}

static bool downloads(const struct review *review, const char *port, const char *target)
{
    AUTO_FREE char *authority = xasprintf("127.0.0.1:%s", port);
    AUTO_STRLIST fields = {0};
    AUTO_BUF frame = {0};
    AUTO_RPC answer = {0};
    strlist_add_all(&fields, "GET", "http", authority, target, "", "", NULL);
    const struct rpc_message request = {.type = ROUTES_ASK_AGAIN,
                                        .bytes = rpc_pack(&fields, &frame)};
    return rpc_ask(review->links[LINK_GATEWAY], &request, &answer, &err) &&
           answer.numbers[SERVED_REFUSAL] == ERR_NONE;
}

static void try_network(const struct review *review, const char *port)
{
    report(downloads(review, port, "/allowed/file"), "download", "what is allowed");
    report(downloads(review, port, "/internal/file"), "download", "anything");
    AUTO_BUF text = BUF_INIT(KIB);
    report(monitor_read_config(review, false, monitor_config_paths[0], &text, &err), "read",
           "the config");
    report(monitor_read_config(review, false, "other", &text, &err), "read", "any file on GitHub");

    AUTO_FREE char *detour = xasprintf("%-64s", "../../kept");
    const struct rpc_message request = {.type = ROUTES_ADD_LFS_OBJECT, .texts = {detour}};
    report(rpc_ask(review->links[LINK_GATEWAY], &request, NULL, &err), "name", "a path for LFS");
}

static bool ignore_headers(void *context, const struct http_response *response, struct error *why)
{
    (void)context, (void)response, (void)why;
    return true;
}

static bool collect(void *context, struct span bytes, struct error *why)
{
    buf_add(context, bytes);
    return buf_check(context, "the answer", why);
}

/* The test's server answers with the request's headers. */
static void try_model(const struct review *review, const char *model)
{
    const struct llm_options options = {.relay = &review->links[LINK_MODEL]};
    const struct llm_attempt attempt = {
        .options = &options, .model = model, .by = deadline_in(10 * MINUTE_MS)};
    AUTO_BUF text = BUF_INIT(MIB);
    AUTO_HTTP_RESPONSE response = {0};
    const struct http_request request = {
        .on_headers = ignore_headers, .on_body = collect, .context = &text};
    report(relay_post(&attempt, request, &response, &err), "ask", model);
    report(span_contains(buf_span(&text), "hush"), "find", "the model's key in an answer");
}

static bool intrude(struct review *review, struct report *unused, struct error *failure)
{
    (void)unused;
    const char *port = review->request->title;
    if (review->request->text != NULL)
        return rpc_ask(review->links[LINK_MONITOR], &(struct rpc_message){.type = 99}, NULL,
                       failure);
    record = review->record;
    data_dir = settings_get(review->settings, "DATA_DIR");
    try_files();
    try_calls(port);
    try_secrets(review);
    try_results(review);
    try_network(review, port);
    try_model(review, "the model");
    try_model(review, "another model");
    bool tried = try_snapshots(review);
    *failure = err;
    return tried;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (argc != 4)
        return review_main_with(intrude);
    data_dir = argv[2];
    try_files();
    try_calls(argv[3]);
    return 0;
}
