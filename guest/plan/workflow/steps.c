#include "guest/plan/workflow/steps.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "guest/plan/ecosystems/services.h"
#include "guest/plan/files/version.h"
#include "guest/plan/workflow/expression.h"
#include "guest/plan/workflow/script.h"

#define MAX_ACTIONS_READ 16
#define MAX_YAML_BYTES (256 * KIB)

/* They do for GitHub's runner what a review does not need. */
#define NEEDLESS_ACTIONS \
    "@(actions/@(cache*|upload-*)|*/rust-cache|*/harden-runner|codecov/*|coverallsapp/*)"

struct step_reader {
    struct ci_reader from;
    struct ci_job *job;
    const char *shell;         /* the job's default, or NULL */
    const char *folder;        /* likewise, with its expressions */
    char *checkout;            /* the folder that the repository is put in, or NULL */
    struct strlist secrets;    /* the names of the job's variables that hold one */
    const struct strlist *env; /* of the step that calls this action, or NULL */
    struct strlist hosts;      /* the names of its services */
    size_t actions_read;
};

static void read_steps(struct step_reader *r, const struct node *steps);

struct document *steps_load(const struct tree *tree, const char *path)
{
    AUTO_FREE char *text = tree_text(tree, "", path);
    struct error err = {.message = "it is too large"};
    struct document *document = NULL;
    if (strlen(text) <= MAX_YAML_BYTES && document_parse(span_of(text), &document, &err))
        return document;
    AUTO_FREE char *note = xasprintf("`%s` was not read: %s.", path, err.message);
    strlist_add_once(tree->problems, note);
    return NULL;
}

static size_t pair_count(const struct node *map)
{
    return map != NULL && map->type == NODE_MAP ? map->child_count / 2 : 0;
}

static const char *key_at(const struct node *map, size_t pair)
{
    return map->children[2 * pair]->text;
}

static char *expand_at(const json_t *contexts, const struct node *map, const char *key)
{
    return expression_expand(contexts, node_text_at(map, key));
}

static bool names_secret(const char *text)
{
    return text != NULL && strstr(text, "${{") != NULL &&
           (strstr(text, "secrets.") != NULL || strstr(text, "secrets[") != NULL ||
            strstr(text, "github.token") != NULL);
}

json_t *steps_inputs(const json_t *contexts, const struct node *declared, const struct node *with)
{
    json_t *inputs = json_object();
    for (size_t i = 0; i < pair_count(declared); i++) {
        const char *name = key_at(declared, i);
        AUTO_FREE char *text = node_at(with, name) != NULL
                                   ? expand_at(contexts, with, name)
                                   : expand_at(contexts, node_at(declared, name), "default");
        /* It stays an expression, so that a step which uses it is seen to need a secret. */
        if (names_secret(node_text_at(with, name)))
            json_put_str(inputs, name, node_text_at(with, name));
        else if (text != NULL)
            json_put(inputs, name, expression_value(&(struct node){NODE_TEXT, .text = text}));
    }
    return inputs;
}

/* In a job's container, a service is reached by its name. In a guest it is on loopback. */
static char *with_local_host(const struct step_reader *r, const char *name, const char *value)
{
    for (size_t i = 0; i < r->hosts.len; i++) {
        const char *host = r->hosts.items[i];
        if (strstr(name, "HOST") != NULL && strcmp(value, host) == 0)
            return xstrdup("127.0.0.1");
        const char *authority = strstr(value, "://");
        if (authority == NULL)
            continue;
        authority = strchr(authority, '@') != NULL ? strchr(authority, '@') + 1 : authority + 3;
        struct span rest = span_of(authority);
        if (span_skip(&rest, host) && strchr(":/", rest.data[0]) != NULL)
            return xasprintf("%.*s127.0.0.1%s", (int)(authority - value), value, rest.data);
    }
    return xstrdup(value);
}

/* Adds the names of those that hold a secret to `secrets`, and the rest to `env`. */
static void read_env(const struct step_reader *r, const struct node *map, struct strlist *env,
                     struct strlist *secrets)
{
    for (size_t i = 0; i < pair_count(map); i++) {
        const char *name = key_at(map, i);
        AUTO_FREE char *value = expand_at(r->from.contexts, map, name);
        if (names_secret(node_text_at(map, name)) || names_secret(value)) {
            strlist_add(secrets, name);
        } else if (value != NULL) {
            AUTO_FREE char *local = with_local_host(r, name, value);
            ci_env_set(env, span_of(name), local);
            json_put_str(json_at(r->from.contexts, "env"), name, local);
        }
    }
}

static void read_step_env(const struct step_reader *r, const struct node *step, struct strlist *env,
                          struct strlist *secrets)
{
    for (size_t i = 0; r->env != NULL && i < r->env->len; i++)
        strlist_add(env, r->env->items[i]);
    read_env(r, node_at(step, "env"), env, secrets);
}

/* "5433:5432/tcp" gives 5433. */
static char *service_port(const struct step_reader *r, const struct node *service,
                          const struct service_kind *kind)
{
    const struct node *ports = node_at(service, "ports");
    for (size_t i = 0; ports != NULL && i < ports->child_count; i++) {
        AUTO_FREE char *text = expression_expand(r->from.contexts, ports->children[i]->text);
        struct span inner = span_before(span_of(text), "/");
        struct span outer = {0};
        while (span_has_byte(inner, ':'))
            span_take_field(&inner, ':', &outer);
        uint64_t number = 0;
        if (span_is(inner, kind->port) && span_to_number(outer, UINT16_MAX, &number))
            return span_dup(outer);
    }
    return xstrdup(kind->port);
}

static void read_service(struct step_reader *r, const char *name, const struct node *service)
{
    AUTO_FREE char *source = xasprintf("%s:%zu", r->from.file, service->line);
    AUTO_FREE char *image = expand_at(r->from.contexts, service, "image");
    struct span tag = span_of(image);
    struct span repository = {0};
    if (!span_take_field(&tag, ':', &repository))
        return;
    AUTO_FREE char *untagged = span_dup(span_before(repository, "@"));
    const struct service_kind *kind = service_of_image(untagged);
    if (kind == NULL) {
        strlist_addf(&r->job->notes,
                     "The service `%s` in `%s` is not started: only PostgreSQL, "
                     "MySQL and Redis are.",
                     untagged, source);
        return;
    }
    const struct node *variables = node_at(service, "env");
    AUTO_JSON env = json_object();
    for (size_t i = 0; i < pair_count(variables); i++) {
        AUTO_FREE char *value = expand_at(r->from.contexts, variables, key_at(variables, i));
        struct span key = span_of(key_at(variables, i));
        const char *prefix = span_skip(&key, "MARIADB_") ? "MYSQL_" : "";
        AUTO_FREE char *usual = xasprintf("%s%.*s", prefix, SPAN_ARG(key));
        json_put_str(env, usual, value);
    }
    AUTO_FREE char *port = service_port(r, service, kind);
    AUTO_FREE char *command = service_command(kind, port, env);
    strlist_add(&r->job->services, command);
    strlist_add_once(&r->job->service_tools, kind->tool);
    strlist_add(&r->hosts, name);
    json_put(json_at(r->from.contexts, "job.services"), name,
             json_pack("{s{ss}}", "ports", kind->port, port));

    /* MariaDB's and Valkey's versions are not those of what stands in for them. */
    struct span version = span_before(span_before(tag, "-"), "@");
    if (version_rank(version) > 0 && strstr(untagged, "maria") == NULL &&
        strstr(untagged, "valkey") == NULL)
        pins_add(&r->job->pins, kind->tool, version, source);
}

/* The folder in the checkout, for the caller to free, or NULL if it is outside. */
static char *find_folder(const struct step_reader *r, const char *path)
{
    AUTO_FREE char *expanded = expression_expand(r->from.contexts, path);
    AUTO_FREE char *folder = expanded == NULL ? NULL : folder_join("", expanded);
    struct span rest = span_of(folder);
    if (folder == NULL)
        return NULL;
    if (r->checkout != NULL)
        span_skip(&rest, r->checkout);
    return span_dup(rest);
}

static bool mentions_any(const char *text, const struct strlist *names)
{
    for (size_t i = 0; i < names->len; i++) {
        if (strstr(text, names->items[i]) != NULL)
            return true;
    }
    return false;
}

static void read_run(struct step_reader *r, const struct node *step, const char *source)
{
    const char *raw = node_text_at(step, "run");
    const char *shell =
        node_text_at(step, "shell") != NULL ? node_text_at(step, "shell") : r->shell;
    const char *path = node_text_at(step, "working-directory");
    path = path != NULL ? path : r->folder;
    AUTO_STRLIST env = {0};
    AUTO_STRLIST secrets = {0};
    read_step_env(r, step, &env, &secrets);
    AUTO_FREE char *text = expression_expand(r->from.contexts, raw);
    AUTO_FREE char *folder = find_folder(r, path == NULL ? "" : path);
    AUTO_FREE char *title = span_dup(span_head(span_of(node_text_at(step, "name")), 100));

    struct ci_script script = {
        text == NULL ? raw : text, title, folder == NULL ? "" : folder, &env, source, NULL};
    if (secrets.len > 0 || names_secret(raw) || names_secret(text) ||
        mentions_any(raw, &r->secrets))
        script.refusal = "it needs a secret";
    else if (span_is(span_of(node_text_at(step, "continue-on-error")), "true"))
        script.refusal = MAY_FAIL;
    size_t first = r->job->task_count;
    script_read(&script, r->from.tree, r->from.installed, r->job);

    const char *obstacle = NULL;
    if (text == NULL || folder == NULL)
        obstacle = "it depends on what only GitHub's runner knows";
    else if (shell != NULL && !shell_matches("@(sh|bash)?( *)", shell))
        obstacle = "it is not for a POSIX shell";
    for (size_t i = first; obstacle != NULL && i < r->job->task_count; i++) {
        if (r->job->tasks[i].role != ROLE_SKIP)
            r->job->tasks[i].obstacle = obstacle;
    }
}

static void read_composite(struct step_reader *r, const struct node *step, const char *uses)
{
    static const char *const names[] = {"action.yml", "action.yaml", NULL};
    AUTO_FREE char *folder = find_folder(r, uses);
    const char *name = folder == NULL ? NULL : tree_first(r->from.tree, folder, names);
    if (name == NULL || ++r->actions_read > MAX_ACTIONS_READ)
        return;
    AUTO_FREE char *path = xasprintf("%s%s", folder, name);
    AUTO(document) document = steps_load(r->from.tree, path);
    if (document == NULL)
        return;
    const struct node *action = document_root(document);
    AUTO_JSON contexts = json_deep_copy(r->from.contexts);
    json_put(contexts, "inputs",
             steps_inputs(r->from.contexts, node_at(action, "inputs"), node_at(step, "with")));
    AUTO_FREE char *place = xasprintf(CHECKOUT "/%s", folder);
    json_put_str(json_at(contexts, "github"), "action_path", place);

    const struct ci_reader outer = r->from;
    const char *outer_folder = TAKE(r->folder);
    r->from.file = path;
    r->from.contexts = contexts;
    /* As with a job's, a secret here stops only the steps that name it. */
    AUTO_STRLIST env = {0};
    const struct strlist *outer_env = r->env;
    read_step_env(r, step, &env, &r->secrets);
    r->env = &env;
    read_steps(r, node_at(node_at(action, "runs"), "steps"));
    r->env = outer_env;
    r->from = outer;
    r->folder = outer_folder;
}

/* Of an input such as `go-version-file`. Lists of tools and manifests are read in any case. */
static void read_version_file(const struct step_reader *r, const struct toolchain *tool,
                              const struct node *with)
{
    AUTO_FREE char *input = xasprintf("%s-file", tool->input);
    AUTO_FREE char *given = expand_at(r->from.contexts, with, input);
    AUTO_FREE char *path = given == NULL ? NULL : find_folder(r, given);
    if (path == NULL || path[0] == '\0')
        return;
    path[strlen(path) - 1] = '\0';
    AUTO_FREE char *text = tree_text(r->from.tree, "", path);
    struct span rest = span_trim(span_of(text));
    if (!span_ends(span_of(path), "go.mod")) {
        if (version_rank(rest) > 0)
            pins_add(&r->job->pins, tool->name, rest, path);
        return;
    }
    for (struct span line; span_take_line(&rest, &line);) {
        if (!span_skip(&line, "go "))
            continue;
        AUTO_FREE char *series = xasprintf("~%.*s", SPAN_ARG(version_find(line)));
        pins_add(&r->job->pins, tool->name, span_of(series), path);
    }
}

static void read_version(const struct step_reader *r, const struct toolchain *tool,
                         const struct node *step, struct span ref, const char *source)
{
    const struct node *with = node_at(step, "with");
    strlist_add_once(&r->job->tools, tool->name);
    /* The actions of Python's package managers can set Python up too. */
    AUTO_FREE char *python = expand_at(r->from.contexts, with, "python-version");
    if (tool->origin == FROM_PYPI)
        pins_add(&r->job->pins, "python", span_of(python), source);
    if (tool->input == NULL)
        return;
    AUTO_FREE char *given = expand_at(r->from.contexts, with, tool->input);
    struct span lines = span_trim(span_of(given));
    struct span version = {0};
    /* Of several, the last is the default. */
    while (span_take_line(&lines, &version))
        continue;
    /* As in dtolnay/rust-toolchain@1.80. */
    if (given == NULL && strcmp(tool->input, "toolchain") == 0 && !span_starts(ref, "v") &&
        version_rank(ref) > 0)
        version = ref;
    pins_add(&r->job->pins, tool->name, version, source);
    read_version_file(r, tool, with);
}

/* As ruby/setup-ruby has with `bundler-cache`. */
static void read_implied_install(struct step_reader *r, const struct toolchain *tool,
                                 const struct node *step, const char *source)
{
    const struct node *with = node_at(step, "with");
    if (tool->installs_if == NULL)
        return;
    const char *path = node_text_at(with, "working-directory");
    AUTO_FREE char *wanted = expand_at(r->from.contexts, with, tool->installs_if);
    AUTO_FREE char *folder = find_folder(r, path == NULL ? "" : path);
    AUTO_STRLIST env = {0};
    AUTO_STRLIST secrets = {0};
    read_env(r, node_at(step, "env"), &env, &secrets);
    const struct ci_script script = {
        .text = tool->installs, .title = "", .folder = folder, .env = &env, .source = source};
    if (span_is(span_of(wanted), "true") && folder != NULL)
        script_read(&script, r->from.tree, r->from.installed, r->job);
}

static void read_action(struct step_reader *r, const struct node *step, const char *source)
{
    struct span ref = span_of(node_text_at(step, "uses"));
    struct span name = {0};
    span_take_field(&ref, '@', &name);
    AUTO_FREE char *action = span_dup(span_head(name, 200));
    if (span_starts(name, "./")) {
        read_composite(r, step, action);
        return;
    }
    if (span_is(name, "actions/checkout")) {
        const struct node *with = node_at(step, "with");
        AUTO_FREE char *path = expand_at(r->from.contexts, with, "path");
        if (path != NULL && r->checkout == NULL && node_at(with, "repository") == NULL)
            r->checkout = folder_join("", path);
        return;
    }
    const struct toolchain *tool = NULL;
    for (size_t i = 0; (tool = toolchain_at(i)) != NULL; i++) {
        if (tool->action != NULL && shell_matches(tool->action, action)) {
            read_version(r, tool, step, ref, source);
            read_implied_install(r, tool, step, source);
            return;
        }
    }
    if (shell_matches(NEEDLESS_ACTIONS, action))
        return;
    struct ci_task *task = ci_job_add_task(r->job, span_of(action), "", NULL, source);
    ci_task_skip(task, "it is an action from another repository");
    if (span_is(name, "actions/download-artifact")) {
        task->role = ROLE_OTHER;
        task->obstacle = "it needs another job's files";
    }
}

static void read_steps(struct step_reader *r, const struct node *steps)
{
    for (size_t i = 0; steps != NULL && steps->type == NODE_LIST && i < steps->child_count; i++) {
        const struct node *step = steps->children[i];
        if (!expression_may_hold(r->from.contexts, node_text_at(step, "if")))
            continue;
        const struct node *run = node_at(step, "run");
        AUTO_FREE char *source =
            xasprintf("%s:%zu", r->from.file, (run != NULL ? run : step)->line);
        if (node_text_at(step, "run") != NULL)
            read_run(r, step, source);
        else if (node_text_at(step, "uses") != NULL)
            read_action(r, step, source);
    }
}

static const char *default_of(const struct node *workflow, const struct node *job, const char *key)
{
    const char *own = node_text_at(node_at(node_at(job, "defaults"), "run"), key);
    return own != NULL ? own : node_text_at(node_at(node_at(workflow, "defaults"), "run"), key);
}

void steps_read_job(const struct ci_reader *reader, const struct node *job, struct ci_job *out)
{
    struct step_reader r = {
        .from = *reader,
        .job = out,
        .shell = default_of(reader->workflow, job, "shell"),
        .folder = default_of(reader->workflow, job, "working-directory"),
    };
    read_env(&r, node_at(reader->workflow, "env"), &out->env, &r.secrets);
    const struct node *services = node_at(job, "services");
    for (size_t i = 0; i < pair_count(services); i++)
        read_service(&r, key_at(services, i), node_at(services, key_at(services, i)));
    read_env(&r, node_at(job, "env"), &out->env, &r.secrets);
    read_steps(&r, node_at(job, "steps"));
    free(r.checkout);
    strlist_release(&r.secrets);
    strlist_release(&r.hosts);
}
