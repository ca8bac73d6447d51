#include "guest/plan/workflow/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void ci_job_release(struct ci_job *job)
{
    for (size_t i = 0; i < job->task_count; i++)
        ci_task_release(&job->tasks[i]);
    free(job->tasks);
    free(job->name);
    free(job->source);
    pins_release(&job->pins);
    strlist_release(&job->env);
    strlist_release(&job->tools);
    strlist_release(&job->packages);
    strlist_release(&job->services);
    strlist_release(&job->service_tools);
    strlist_release(&job->notes);
    *job = (struct ci_job){0};
}

struct ci_task *ci_job_add_task(struct ci_job *job, struct span text, const char *folder,
                                const struct strlist *env, const char *source)
{
    struct ci_task *task = ARRAY_PUSH(job->tasks, job->task_count);
    *task = (struct ci_task){
        .text = span_dup(text),
        .plain = shell_plain(text),
        .folder = xstrdup(folder),
        .source = xstrdup(source),
    };
    for (size_t i = 0; env != NULL && i < env->len; i++)
        strlist_add(&task->env, env->items[i]);
    return task;
}

/* Places, compilers and caches that a guest lacks; colours, which hide the names of tests;
 * and warnings as errors, which hold for one version of a compiler. */
static bool suits_only_runners(const char *entry)
{
    return shell_matches("@(PATH|HOME|GOPATH|GOPROXY|GOTOOLCHAIN|CC|CXX|CPP|AR|CHOST|RUSTC_WRAPPER|"
                         "*COLOR?(S)|UV_PYTHON*|UV_SYSTEM_PYTHON|LD_PRELOAD|[0-9]*)=*",
                         entry) ||
           shell_matches("@(RUST?(DOC)FLAGS=*@(-D|-Z|--deny)*|C?(XX)FLAGS=*-Werror*)", entry);
}

/* What is left may be a --cfg that turns tests on. */
static char *without_denials(const char *flags)
{
    AUTO_FREE char *rest = shell_remove_option(flags, "@(-D|--deny?(=*))", true);
    return shell_remove_option(rest, "-D*", false);
}

void ci_env_set(struct strlist *env, struct span name, const char *value)
{
    AUTO_FREE char *lenient = span_is(name, "RUSTFLAGS") ? without_denials(value) : NULL;
    if (lenient != NULL && lenient[0] == '\0')
        return;
    AUTO_FREE char *entry = xasprintf("%.*s=%s", SPAN_ARG(name), lenient != NULL ? lenient : value);
    AUTO_FREE char *start = span_dup(span_head(span_of(entry), 200));
    if (!text_is_name(name, "_") || suits_only_runners(start))
        return;
    for (size_t i = 0; i < env->len; i++) {
        if (strncmp(env->items[i], entry, name.len + 1) == 0) {
            free(env->items[i]);
            env->items[i] = TAKE(entry);
            return;
        }
    }
    strlist_add(env, entry);
}
