#include "app/review/gateway/managers.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/embed.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/thread.h"

#define HOST_ANSWER_MAX_MS MINUTE_MS
#define IMAGE_ANSWER_MAX_MS (10 * MINUTE_MS)
#define HOST_ANSWERS_FRESH_S 600
#define OUTPUT_MAX_BYTES (128 * KIB)

/* pip wraps its help, URLs too, and Go would fetch another toolchain. */
#define QUESTION_ENV "COLUMNS=1000", "GOTOOLCHAIN=local", "npm_config_update_notifier=false"

/* What makes the host's tools forget their configuration. */
#define FACTORY_ENV                                                            \
    "npm_config_userconfig=/dev/null", "npm_config_globalconfig=/nonexistent", \
        "PIP_CONFIG_FILE=/dev/null", "GOENV=off"

EMBED(ask_registry_script, "guest/tools/ask-registry.sh")

static const struct question {
    const char *name;
    enum ecosystem ecosystem;
    bool by_script; /* asked by ask-registry.sh, and so only in the image */
    const char *argv[5];
    const char *marker;  /* the answer is the first URL after this */
    const char *request; /* what follows the registry in that URL */
} questions[MANAGER_COUNT] = {
    [MANAGER_NPM] = {"npm", ECO_NPM, .argv = {"npm", "--logs-max=0", "get", "registry"}},
    [MANAGER_YARN] = {"yarn", ECO_NPM, .by_script = true, .request = "/yarn/-/"},
    [MANAGER_PIP] = {"pip", ECO_PYPI, .argv = {"pip3", "download", "--help"},
                     .marker = "--index-url <url>"},
    [MANAGER_GO] = {"go", ECO_GO, .argv = {"go", "env", "GOPROXY"}},
    [MANAGER_GO_SUMS] = {"go-sums", ECO_GO, .argv = {"go", "env", "GOSUMDB"}},
    [MANAGER_CARGO] = {"cargo", ECO_CRATES, .by_script = true, .request = "/config.json"},
    [MANAGER_MAVEN] = {"maven", ECO_MAVEN, .by_script = true},
};

void manager_answers_release(struct manager_answers *answers)
{
    for (size_t i = 0; i < MANAGER_COUNT; i++) {
        free(TAKE(answers->usual[i]));
        free(TAKE(answers->configured[i]));
    }
    free(TAKE(answers->conda));
}

enum ecosystem manager_ecosystem(enum manager manager)
{
    return questions[manager].ecosystem;
}

static char *find_url(const struct question *question, const char *output)
{
    const char *at = question->marker == NULL ? output : strstr(output, question->marker);
    while (at != NULL && (at = strstr(at, "http")) != NULL) {
        if (!span_starts(span_of(at), "https://") && !span_starts(span_of(at), "http://")) {
            at++;
            continue;
        }
        char *url = xstrndup(at, strcspn(at, " \t\r\n,|)`'\""));
        if (question->request == NULL)
            return url;
        char *request = strstr(url, question->request);
        if (request != NULL) {
            *request = '\0';
            return url;
        }
        free(url);
        at++;
    }
    return NULL;
}

/* GOSUMDB is "off", or a host name that a key and a URL may follow. */
static char *find_checksum_database(const char *output)
{
    struct span name = span_bytes(output, strcspn(output, "+ \r\n"));
    if (!text_is_name(name, ".-") || !span_has_byte(name, '.'))
        return NULL;
    return xasprintf("https://%.*s", SPAN_ARG(name));
}

/* A URL with a password is left out: the host's own credentials are never lent. */
static char *read_answer(enum manager manager, const char *output)
{
    AUTO_SECRET url = manager == MANAGER_GO_SUMS ? find_checksum_database(output)
                                                 : find_url(&questions[manager], output);
    struct error err = {0};
    char *prefix = NULL;
    if (url != NULL && !gateway_config_prefix(url, &prefix, &err))
        log_warn("the registry that %s reports is not used: %s", questions[manager].name,
                 err.message);
    return prefix;
}

static void add_host_env(struct strlist *env)
{
    struct passwd entry, *user = NULL;
    char strings[4 * KIB];
    const char *path = getenv("PATH");
    strlist_add_all(env, QUESTION_ENV, NULL);
    strlist_addf(env, "PATH=%s", path == NULL ? "/usr/bin:/bin" : path);
    if (getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user) == 0 && user != NULL)
        strlist_addf(env, "HOME=%s", user->pw_dir);
}

/* It runs in the root folder, where no repository's configuration can reach it. */
static char *ask_host_once(enum manager manager, bool factory)
{
    const struct question *question = &questions[manager];
    struct error err = {0};
    AUTO_FREE char *program = NULL;
    if (question->by_script || !fs_find_program(question->argv[0], &program, &err))
        return NULL;
    const char *argv[ARRAY_LEN(question->argv)];
    memcpy(argv, question->argv, sizeof argv);
    argv[0] = program;
    AUTO_STRLIST env = {0};
    add_host_env(&env);
    if (factory)
        strlist_add_all(&env, FACTORY_ENV, NULL);

    struct process_spec spec = {.argv = argv, .env = strlist_vector(&env), .directory = "/"};
    AUTO_BUF output = BUF_INIT(OUTPUT_MAX_BYTES);
    if (process_run(&spec, deadline_in(HOST_ANSWER_MAX_MS), &output, &err))
        return read_answer(manager, buf_str(&output));
    log_warn("the host's %s did not say where its registry is", question->name);
    return NULL;
}

static void ask_host(void *context, size_t manager)
{
    struct manager_answers *answers = context;
    answers->usual[manager] = ask_host_once(manager, true);
    answers->configured[manager] = ask_host_once(manager, false);
}

static bool ask_image_once(struct vm *vm, enum manager manager, char **out, struct error *err)
{
    const char *env[] = {QUESTION_ENV, NULL};
    const struct question *question = &questions[manager];
    const char *const script[] = {"sh", "-c",           ask_registry_script().data,
                                  "sh", question->name, NULL};
    struct vm_command command = {.argv = question->by_script ? script : question->argv,
                                 .env = env,
                                 .timeout_ms = IMAGE_ANSWER_MAX_MS,
                                 .output_limit = OUTPUT_MAX_BYTES};
    AUTO_VM_RESULT result = {0};
    if (!vm_run(vm, &command, &result, err))
        return false;
    if (result.timed_out || result.out_of_memory)
        return error_set(err, ERR_UNAVAILABLE, "%s ran out of time or memory", question->name);
    *out = read_answer(manager, buf_str(&result.output));
    return true;
}

static bool ask_image(struct snapshot *template, const struct vm_options *options,
                      struct manager_answers *answers, struct error *err)
{
    struct vm_options offline = *options;
    offline.gateway = (struct vm_gateway){0};
    AUTO(vm) vm = NULL;
    if (!vm_start(template, &offline, &vm, err))
        return false;
    for (enum manager i = 0; i < MANAGER_COUNT; i++) {
        if (answers->usual[i] == NULL && !ask_image_once(vm, i, &answers->usual[i], err))
            return false;
    }
    return true;
}

static void recall_list(const json_t *object, char **prefixes)
{
    for (size_t i = 0; i < MANAGER_COUNT; i++) {
        const char *prefix = json_str_at(object, questions[i].name);
        if (prefixes[i] == NULL && prefix != NULL)
            prefixes[i] = xstrdup(prefix);
    }
}

/* Fills the gaps in `answers` from a file that is no older than `since`. */
static bool recall(const char *path, time_t since, struct manager_answers *answers)
{
    struct error err = {0};
    struct stat st;
    AUTO_BUF text = BUF_INIT(OUTPUT_MAX_BYTES);
    AUTO_JSON saved = NULL;
    if (stat(path, &st) < 0 || st.st_mtime < since || !fs_read(path, &text, &err) ||
        !json_parse(buf_span(&text), &saved, &err))
        return false;
    recall_list(json_at(saved, "usual"), answers->usual);
    recall_list(json_at(saved, "configured"), answers->configured);
    return true;
}

static json_t *list_to_json(char *const *prefixes)
{
    json_t *object = json_object();
    for (size_t i = 0; i < MANAGER_COUNT; i++)
        json_put_str(object, questions[i].name, prefixes[i]);
    return object;
}

static bool remember(const char *path, const struct manager_answers *answers, bool configured,
                     struct error *err)
{
    AUTO_JSON saved = json_object();
    json_put(saved, "usual", list_to_json(answers->usual));
    if (configured)
        json_put(saved, "configured", list_to_json(answers->configured));
    AUTO_BUF text = BUF_INIT(OUTPUT_MAX_BYTES);
    json_add_to_buf(&text, saved);
    return fs_write(path, buf_span(&text), 0600, err);
}

static bool consult_host(const char *folder, struct manager_answers *answers, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/host.json", folder);
    if (recall(path, time(NULL) - HOST_ANSWERS_FRESH_S, answers))
        return true;
    thread_for_each(MANAGER_COUNT, MANAGER_COUNT, ask_host, answers);
    return remember(path, answers, true, err);
}

static bool consult_image(const char *folder, struct snapshot *template,
                          const struct vm_options *options, struct manager_answers *answers,
                          struct error *err)
{
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(snapshot_template_key(template)), digest);
    AUTO_FREE char *path = xasprintf("%s/%s.json", folder, digest);
    if (recall(path, 0, answers))
        return true;
    if (!ask_image(template, options, answers, err))
        return error_wrap(err, "asking the image's package managers for their registries");
    return remember(path, answers, false, err);
}

bool managers_ask(const char *folder, struct snapshot *template, const struct vm_options *options,
                  struct manager_answers *out, struct error *err)
{
    if (!fs_make_dirs(folder, 0700, err) || !consult_host(folder, out, err))
        return false;
    return template == NULL || consult_image(folder, template, options, out, err);
}
