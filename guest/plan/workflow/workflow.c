#include "guest/plan/workflow/workflow.h"

#include <stdlib.h>
#include <string.h>

#include "guest/plan/workflow/expression.h"
#include "guest/plan/workflow/matrix.h"
#include "guest/plan/workflow/steps.h"

#define MAX_WORKFLOWS 60
#define MAX_JOBS 100
#define MAX_CALLS 10

/* Commands that any image has. */
#define BUILT_IN "@(cd|export|source|.|:|test|[[]|eval|unset|umask|ulimit|wait|*/*|$*)"

struct workflow_reader {
    const struct tree *tree;
    const struct installed *installed;
    struct ci_jobs *jobs;
    size_t calls;
};

static void read_jobs(struct workflow_reader *r, const char *file, const struct node *workflow,
                      json_t *inputs);

void ci_jobs_release(struct ci_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        ci_job_release(&jobs->items[i]);
    free(jobs->items);
    *jobs = (struct ci_jobs){0};
}

/* Another run of the same compiler's tests is as good. Anything else may be a lesser suite. */
static bool can_stand_in(const struct ci_task *task, const struct ci_task *first)
{
    return task->obstacle == NULL && task->ecosystem != NULL &&
           task->ecosystem == first->ecosystem &&
           (task->ecosystem->compiles || strcmp(first->obstacle, NARROWED) == 0);
}

const struct ci_task *ci_job_test(const struct ci_job *job)
{
    const struct ci_task *first = NULL;
    for (const struct ci_task *task = job->tasks; task < ci_job_end(job); task++) {
        if (task->role == ROLE_TEST &&
            (first == NULL || (first->obstacle != NULL && can_stand_in(task, first))))
            first = task;
    }
    return job->only_setup ? NULL : first;
}

const struct ci_task *ci_job_obstacle(const struct ci_job *job, const struct ci_task *task)
{
    for (const struct ci_task *earlier = job->tasks; earlier < task; earlier++) {
        bool prepares = earlier->role >= ROLE_OTHER && earlier->role <= ROLE_INSTALL;
        if (prepares && earlier->obstacle != NULL)
            return earlier;
    }
    return task->obstacle != NULL ? task : NULL;
}

static bool has_event(const struct node *workflow, const char *event)
{
    const struct node *on = node_at(workflow, "on");
    for (size_t i = 0; on != NULL && on->type == NODE_LIST && i < on->child_count; i++) {
        if (span_is(span_of(on->children[i]->text), event))
            return true;
    }
    return on != NULL && (span_is(span_of(on->text), event) || node_at(on, event) != NULL);
}

/* A push to any branch is a push to a pull request's too. */
static bool lists(const struct node *names, const char *pattern)
{
    for (size_t i = 0; i < names->child_count; i++) {
        if (lists(names->children[i], pattern))
            return true;
    }
    return names->text != NULL && shell_matches(pattern, names->text);
}

/* A push to any branch is a push to a pull request's too. Closing or labelling one is not. */
static bool runs_on_pulls(const struct node *workflow)
{
    const struct node *push = node_at(node_at(workflow, "on"), "push");
    const struct node *branches = node_at(push, "branches");
    const struct node *types = node_at(node_at(node_at(workflow, "on"), "pull_request"), "types");
    if (has_event(workflow, "pull_request") &&
        (types == NULL || lists(types, "@(opened|synchronize)")))
        return true;
    if (branches != NULL)
        return lists(branches, "+([*])");
    return has_event(workflow, "push") && node_at(push, "tags") == NULL;
}

static json_t *new_contexts(json_t *inputs)
{
    return json_pack("{s{ss ss ss} s{ss ss ss s{s{sb sb}}} s{} s{s{}} sO}", "runner", "os", "Linux",
                     "arch", "X64", "temp", "/tmp", "github", "event_name", "pull_request", "ref",
                     "refs/pull/1/merge", "workspace", CHECKOUT, "event", "pull_request", "merged",
                     false, "draft", false, "env", "job", "services", "inputs", inputs);
}

static bool is_on_linux(const json_t *contexts, const struct node *runner)
{
    for (size_t i = 0; runner != NULL && i < runner->child_count; i++) {
        if (!is_on_linux(contexts, runner->children[i]))
            return false;
    }
    AUTO_FREE char *name = runner == NULL ? NULL : expression_expand(contexts, runner->text);
    return name == NULL || !matrix_is_exotic(name);
}

static void read_called(struct workflow_reader *r, const json_t *contexts, const struct node *job)
{
    struct span path = span_of(node_text_at(job, "uses"));
    if (!span_skip(&path, "./") || ++r->calls > MAX_CALLS)
        return;
    AUTO(document) document = steps_load(r->tree, path.data);
    if (document == NULL)
        return;
    const struct node *workflow = document_root(document);
    const struct node *call = node_at(node_at(workflow, "on"), "workflow_call");
    AUTO_JSON inputs = steps_inputs(contexts, node_at(call, "inputs"), node_at(job, "with"));
    read_jobs(r, path.data, workflow, inputs);
}

/* A program or a folder that is not there at first may be one that an earlier step makes. */
static void find_absences(const struct workflow_reader *r, struct ci_job *job)
{
    bool installs = false;
    bool prepares = false;
    for (struct ci_task *task = job->tasks; task < ci_job_end(job); task++) {
        if (task->role == ROLE_NOISE || task->role == ROLE_SKIP)
            continue;
        AUTO_FREE char *program = span_dup(span_before(span_of(task->plain), " "));
        bool found = installs || task->whole || task->fetch != NULL ||
                     shell_matches(BUILT_IN, program) ||
                     toolchain_of_program(span_of(program)) != NULL ||
                     strlist_has(&job->packages, program) || r->installed->has(program) ||
                     (task->ecosystem == NULL && job->services.len > 0);
        if (task->obstacle == NULL && !found)
            task->obstacle = "its program is not installed";
        if (task->obstacle == NULL && !prepares && !tree_has_folder(r->tree, task->folder))
            task->obstacle = "its folder is not in the repository";
        installs |=
            task->role == ROLE_INSTALL || (task->role == ROLE_OTHER && task->ecosystem != NULL);
        prepares |= task->role == ROLE_OTHER || task->role == ROLE_BUILD;
    }
}

/* True if all of the job's runs of this kind leave out most of the folder's test files. */
static bool names_few_files(const struct ci_job *job, const struct ci_task *test)
{
    size_t named = 0;
    for (const struct ci_task *task = job->tasks; task < ci_job_end(job); task++) {
        if (task->role == ROLE_TEST && task->obstacle == NULL &&
            task->ecosystem == test->ecosystem && strcmp(task->folder, test->folder) == 0)
            named += task->test_files > 0 ? task->test_files_named : test->test_files;
    }
    return 2 * named < test->test_files;
}

/* A part of the suite must not stand for the whole. */
static void find_narrowed(struct ci_job *job, bool divided)
{
    for (struct ci_task *task = job->tasks; task < ci_job_end(job); task++) {
        if (task->role == ROLE_TEST && task->obstacle == NULL &&
            (divided || names_few_files(job, task)))
            task->obstacle = NARROWED;
    }
}

static void read_jobs(struct workflow_reader *r, const char *file, const struct node *workflow,
                      json_t *inputs)
{
    const struct node *jobs = node_at(workflow, "jobs");
    for (size_t i = 0; jobs != NULL && jobs->type == NODE_MAP && i < jobs->child_count; i += 2) {
        const struct node *name = jobs->children[i], *job = jobs->children[i + 1];
        if (r->jobs->count == MAX_JOBS)
            return;
        AUTO_JSON contexts = new_contexts(inputs);
        const struct node *matrix = node_at(node_at(job, "strategy"), "matrix");
        json_put(contexts, "matrix", matrix_choose(matrix, r->installed));
        /* A job with an `environment` deploys. */
        if (!expression_may_hold(contexts, node_text_at(job, "if")) ||
            !is_on_linux(contexts, node_at(job, "runs-on")) || node_at(job, "environment") != NULL)
            continue;
        if (node_at(job, "uses") != NULL) {
            read_called(r, contexts, job);
            continue;
        }
        struct ci_job *read = ARRAY_PUSH(r->jobs->items, r->jobs->count);
        read->name = xstrdup(name->text);
        read->source = xasprintf("%s:%zu", file, name->line);
        read->only_setup = strcmp(name->text, "copilot-setup-steps") == 0;
        steps_read_job(&(struct ci_reader){r->tree, r->installed, file, workflow, contexts}, job,
                       read);
        find_absences(r, read);
        find_narrowed(read, matrix_divides_tests(json_at(contexts, "matrix")));
    }
}

/* The plainest job that tests is the likeliest to be the one that contributors go by. */
static int score(const struct ci_job *job)
{
    const struct ci_task *test = ci_job_test(job);
    if (test == NULL)
        return 0;
    AUTO_FREE char *file =
        span_dup(span_head(span_before(span_of(path_name(job->source)), "."), 60));
    AUTO_FREE char *names = xasprintf("%s %.60s", file, job->name);
    int score = 100;
    if (matrix_is_exotic(job->name) ||
        shell_matches(
            "*@(msrv|minim|min[-_]|legacy|old|cover|valgrind|sanit|[atm]san|miri|loom|bench|fuzz|"
            "e2e|integration|docs|example|cross|compat|smoke|multiple|downstream)*",
            names))
        score -= 50;
    score += 20 * (ci_job_obstacle(job, test) == NULL);
    score += 8 * shell_matches("@(ci|test|tests|main|build|run-tests)", file);
    score += 8 * shell_matches("@(test|tests|unit?([-_]tests)|main|build|stable|linux)", job->name);
    score += 4 * (test->folder[0] == '\0');
    score += 4 * (test->name == NULL || strcmp(test->name, "test") == 0);
    for (const struct ci_task *task = job->tasks; task < test; task++)
        score -= task->role == ROLE_OTHER && score > 1;
    return score;
}

/* By insertion, which keeps the files' order among equals. */
static void sort_jobs(struct ci_jobs *jobs)
{
    int scores[MAX_JOBS];
    for (size_t i = 0; i < jobs->count; i++) {
        struct ci_job job = jobs->items[i];
        int own = score(&job);
        size_t at = i;
        for (; at > 0 && scores[at - 1] < own; at--) {
            jobs->items[at] = jobs->items[at - 1];
            scores[at] = scores[at - 1];
        }
        jobs->items[at] = job;
        scores[at] = own;
    }
}

void workflows_read(const struct tree *tree, const struct installed *installed, struct ci_jobs *out)
{
    struct workflow_reader reader = {tree, installed, out, 0};
    AUTO_JSON no_inputs = json_object();
    for (size_t i = 0, read = 0; i < tree->files->len && read < MAX_WORKFLOWS; i++) {
        const char *path = tree->files->items[i];
        if (!span_starts(span_of(path), ".github/workflows/") ||
            !shell_matches(".github/workflows/+([!/]).y?(a)ml", path))
            continue;
        read++;
        AUTO(document) document = steps_load(tree, path);
        if (document != NULL && (runs_on_pulls(document_root(document)) ||
                                 span_starts(span_of(path_name(path)), "copilot-setup-steps.")))
            read_jobs(&reader, path, document_root(document), no_inputs);
    }
    sort_jobs(out);
}
