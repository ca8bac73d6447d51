/* One gateway with one session, for pytest. Each line of standard input is a
 * JSON command, and is answered by a line of JSON.
 *
 * The guest is a real VM, or whoever connects to the socket named by "listen". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "app/review/context/sandbox_settings.h"
#include "app/review/gateway/gateway.h"
#include "base/thread.h"

#define PATIENCE_MS (20 * MINUTE_MS)

static struct settings *settings;
static struct gateway *gateway;
static struct gateway_session *session;
static struct sandbox *sandbox;
static struct snapshot *template;
static struct vm *vm;

static int listener = -1;
static pthread_t acceptor;

static void *serve(void *context)
{
    AUTO_FREE int *fd = context;
    struct vm_gateway hook = gateway_session_hook(session);
    hook.serve(hook.context, *fd);
    close(*fd);
    return NULL;
}

static void *accept_all(void *context)
{
    AUTO_FREE pthread_t *threads = NULL;
    size_t count = 0;
    struct error err = {0};
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        int *copy = xcalloc(1, sizeof *copy);
        *copy = fd;
        if (!thread_start(serve, copy, ARRAY_PUSH(threads, count), &err))
            abort();
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return context;
}

static bool start_listening(const char *path, struct error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        return error_errno(err, "cannot listen");
    return thread_start(accept_all, NULL, &acceptor, err);
}

static bool create(const json_t *command, struct error *err)
{
    struct gateway_options options = {.git_url = json_str_at(command, "git_url"),
                                      .git_path = json_str_at(command, "git_path"),
                                      .repository = json_str_at(command, "repository"),
                                      .trusted = json_true_at(command, "trusted")};
    if (!gateway_check_settings(settings, err) || !gateway_new(settings, &options, &gateway, err))
        return false;
    session = gateway_session_new(gateway);
    return start_listening(json_str_at(command, "listen"), err);
}

static struct vm_options vm_options(void)
{
    return (struct vm_options){.start_by = deadline_in(PATIENCE_MS),
                               .ttl_ms = PATIENCE_MS,
                               .gateway = gateway_session_hook(session)};
}

static void add_env(struct strlist *env)
{
    gateway_guest_env(gateway, env);
    gateway_session_env(session, env);
}

static bool boot(const char *image, struct error *err)
{
    struct sandbox_options options;
    return sandbox_settings_load(settings, &options, err) &&
           sandbox_open(&options, &sandbox, err) &&
           sandbox_reserve(sandbox, 1, DEADLINE_NEVER, err) &&
           sandbox_template(sandbox, image, &template, err);
}

static bool run(const char *script, json_t *answer, struct error *err)
{
    struct vm_options options = vm_options();
    AUTO_STRLIST env = {0};
    add_env(&env);
    const char *argv[] = {"sh", "-ec", script, NULL};
    struct vm_command command = {
        .argv = argv, .env = strlist_vector(&env), .timeout_ms = PATIENCE_MS, .output_limit = MIB};
    AUTO_VM_RESULT result = {0};
    if ((vm == NULL && !vm_start(template, &options, &vm, err)) ||
        !vm_run(vm, &command, &result, err))
        return false;
    json_put_int(answer, "exit", result.exit_code);
    json_put(answer, "output", json_text(buf_span(&result.output)));
    return true;
}

static void describe(json_t *answer)
{
    AUTO_STRLIST refused = {0};
    AUTO_STRLIST env = {0};
    AUTO_STRLIST repositories = {0};
    gateway_session_refused(session, &refused);
    gateway_session_repositories(session, &repositories);
    json_put_str(answer, "outage", gateway_session_outage(session).cause);
    add_env(&env);
    AUTO_FREE char *advice = gateway_session_advice(session);
    AUTO_FREE char *failure = gateway_git_failure(gateway);
    json_put(answer, "refused", json_from_strlist(&refused));
    json_put(answer, "repositories", json_from_strlist(&repositories));
    json_put(answer, "env", json_from_strlist(&env));
    json_put_str(answer, "advice", advice);
    json_put_str(answer, "git_failure", failure);
}

static enum gateway_route route_of(const json_t *command)
{
    if (json_is_at(command, "route", "git"))
        return GATEWAY_GIT;
    return json_is_at(command, "route", "registries") ? GATEWAY_REGISTRIES : GATEWAY_CLOSED;
}

static void limit(const json_t *command)
{
    AUTO_STRLIST repositories = {0};
    strlist_add(&repositories, json_str_at(command, "repository"));
    gateway_session_limit(session, &repositories);
}

static bool add_submodule(const json_t *command, json_t *answer, struct error *err)
{
    AUTO_FREE char *url = NULL;
    const char *module = json_str_at(command, "module");
    const char *remote = json_str_at(command, "url");
    const char *password = json_str_at(command, "password");
    if (password != NULL)
        gateway_set_submodule_credentials(gateway, remote, "u", password);
    bool added = module != NULL
                     ? gateway_add_local_submodule(gateway, module, &url, err)
                     : gateway_add_submodule(gateway, remote, password != NULL, &url, err);
    json_put_str(answer, "url", url);
    return added;
}

static void add_lfs_object(const json_t *command)
{
    struct lfs_object object = {.size = (uint64_t)json_int_at(command, "size", 0)};
    snprintf(object.oid, sizeof object.oid, "%.*s", SPAN_ARG(json_span_at(command, "oid")));
    gateway_add_lfs_object(gateway, &object);
}

static bool obey(const json_t *command, json_t *answer, struct error *err)
{
    if (json_is_at(command, "do", "create"))
        return create(command, err);
    if (json_is_at(command, "do", "boot"))
        return boot(json_str_at(command, "image"), err);
    if (json_is_at(command, "do", "run"))
        return run(json_str_at(command, "script"), answer, err);
    if (json_is_at(command, "do", "find")) {
        struct vm_options options = vm_options();
        return gateway_find_registries(gateway, template, &options, err);
    }
    if (json_is_at(command, "do", "submodule"))
        return add_submodule(command, answer, err);
    if (json_is_at(command, "do", "limit"))
        limit(command);
    else if (json_is_at(command, "do", "lfs"))
        add_lfs_object(command);
    else if (json_is_at(command, "do", "open"))
        gateway_session_open(session, route_of(command));
    else if (json_is_at(command, "do", "credentials"))
        gateway_set_git_credentials(gateway, json_str_at(command, "user"),
                                    json_str_at(command, "password"));
    else if (json_is_at(command, "do", "close_git"))
        gateway_close_git(gateway);
    else if (json_is_at(command, "do", "describe"))
        describe(answer);
    else
        return error_set(err, ERR_INVALID, "no such command");
    return true;
}

static void answer_line(const char *line)
{
    struct error err = {0};
    AUTO_JSON command = NULL;
    AUTO_JSON answer = json_object();
    if (!json_parse(span_of(line), &command, &err) || !obey(command, answer, &err))
        json_put(answer, "error", json_text(span_of(err.message)));
    json_dumpf(answer, stdout, 0);
    putchar('\n');
    fflush(stdout);
}

int main(void)
{
    struct error err = {0};
    if (!sandbox_contain(&err) || !settings_load(NULL, SETTINGS_ALL, &settings, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 2;
    }
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;)
        answer_line(line);

    if (listener >= 0) {
        shutdown(listener, SHUT_RDWR);
        pthread_join(acceptor, NULL);
    }
    vm_free(vm);
    snapshot_free(template);
    sandbox_free(sandbox);
    gateway_session_free(session);
    gateway_free(gateway);
    settings_free(settings);
    return 0;
}
