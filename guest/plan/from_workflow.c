#include "guest/plan/from_workflow.h"

#include <string.h>

#include "base/text.h"

#define MAX_TEST_JOBS 4
#define MAX_TESTS_OF_JOB 8
#define MAX_LINTS 5
#define MAX_JOBS_NAMED 8

static void add_each(struct strlist *to, const struct strlist *from)
{
    for (size_t i = 0; i < from->len; i++)
        strlist_add_once(to, from->items[i]);
}

static void note_skipped(struct plan_draft *draft, const struct ci_task *task, const char *reason)
{
    AUTO_FREE char *note =
        xasprintf("`%.*s` in `%s` is skipped: %s.", SPAN_ARG(text_head(span_of(task->plain), 60)),
                  task->source, reason);
    strlist_add_once(&draft->notes, note);
}

static void add_needs(struct plan_draft *draft, const struct ci_job *job, bool running)
{
    for (size_t i = 0; i < job->pins.count; i++) {
        const struct pin *pin = &job->pins.items[i];
        pins_add(&draft->pins, pin->tool, span_of(pin->range), pin->source);
    }
    add_each(&draft->packages, &job->packages);
    add_each(&draft->notes, &job->notes);
    draft->from_workflow |= job->pins.count > 0 || job->packages.len > 0;
    if (!running || json_at(draft->request, "services") != NULL)
        return;
    /* Two jobs' servers of one kind would want one port. */
    for (size_t i = 0; i < job->service_tools.len; i++) {
        if (strlist_has(&draft->services, job->service_tools.items[i]))
            return;
    }
    add_each(&draft->services, &job->service_tools);
    for (size_t i = 0; i < job->services.len; i++)
        draft_add(draft, DRAFT_SERVICES, "", NULL, job->services.items[i], job->source);
    draft->from_workflow |= job->services.len > 0;
}

/* A job's tests may be out of sight, as in another repository's action. */
static bool is_main_job(const struct ci_job *job)
{
    return ci_job_test(job) != NULL || shell_matches("test?(s)", job->name) ||
           (job->services.len > 0 && !job->only_setup);
}

void workflow_add_facts(struct plan_draft *draft, const struct ci_jobs *jobs, bool running)
{
    size_t first = 0;
    while (first < jobs->count && !is_main_job(&jobs->items[first]))
        first++;
    if (first < jobs->count) {
        const struct ci_job *job = &jobs->items[first];
        add_needs(draft, job, running);
        if (running)
            add_each(&draft->ci_env, &job->env);
        draft->from_workflow |= draft->ci_env.len > 0;
    }
    for (size_t i = 0; i < jobs->count; i++) {
        if (jobs->items[i].only_setup)
            add_needs(draft, &jobs->items[i], running);
    }
}

/* True for a script or a Makefile, which may do anything below its folder. */
static bool is_general(const struct ci_task *task)
{
    return task->ecosystem == NULL || task->ecosystem->fallback;
}

static bool concerns(const struct ci_task *task, const struct project *project)
{
    if (is_general(task))
        return span_starts(span_of(project->folder), task->folder);
    return strcmp(task->ecosystem->name, project->ecosystem->name) == 0 &&
           (span_starts(span_of(project->folder), task->folder) ||
            span_starts(span_of(task->folder), project->folder));
}

static bool adds_tests(const struct ci_jobs *jobs, const bool *chosen, size_t index)
{
    const struct ci_job *job = &jobs->items[index];
    const struct ci_task *test = ci_job_test(job);
    for (size_t i = 0; i < index; i++) {
        const struct ci_task *other = chosen[i] ? ci_job_test(&jobs->items[i]) : NULL;
        if (other == NULL || (job->services.len > 0 && jobs->items[i].services.len == 0))
            continue;
        if (strcmp(test->folder, other->folder) == 0 &&
            (is_general(test) || is_general(other) || test->ecosystem == other->ecosystem))
            return false;
    }
    return true;
}

/* The build files' own plan says more about such a project than a `make` in a workflow does. */
static bool is_generated(const struct detection *found)
{
    for (size_t i = 0; i < found->count; i++) {
        const struct project *project = &found->projects[i];
        if (project->ecosystem->fallback && project->ecosystem->rules != make_ecosystem.rules &&
            project->build != NULL && project_runs_tests(project))
            return true;
    }
    return false;
}

static void mark_replaced(const struct ci_job *job, const struct project *project,
                          struct replaced *replaced)
{
    const struct ci_task *test = ci_job_test(job);
    for (const struct ci_task *task = job->tasks; task < test; task++)
        replaced->setup |= task->role == ROLE_INSTALL && concerns(task, project);
    if (!concerns(test, project))
        return;
    replaced->checks = true;
    /* Its own build compiles the tests, for a script that is likely to run them. */
    replaced->build |= !is_general(test) || !project->ecosystem->compiles;
    replaced->setup |= test->fetch != NULL;
}

void workflow_choose(struct plan_draft *draft, const struct ci_jobs *jobs,
                     const struct detection *found, struct replaced *replaced, bool *chosen)
{
    for (size_t i = 0, count = 0; i < jobs->count && count < MAX_TEST_JOBS; i++) {
        const struct ci_job *job = &jobs->items[i];
        const struct ci_task *test = ci_job_test(job);
        if (test == NULL || is_generated(found))
            return;
        const struct ci_task *obstacle = ci_job_obstacle(job, test);
        if (obstacle != NULL && i == 0)
            note_skipped(draft, obstacle, obstacle->obstacle);
        /* A lesser job is no stand-in for the main one, where the manifests offer tests. */
        if (obstacle != NULL && i == 0 && detection_has_tests(found)) {
            add_each(&draft->ci_env, &test->env);
            return;
        }
        if (obstacle != NULL || !adds_tests(jobs, chosen, i))
            continue;
        chosen[i] = true;
        count++;
        for (size_t p = 0; p < found->count; p++)
            mark_replaced(job, &found->projects[p], &replaced[p]);
    }
}

/* The job's variables that are not the plan's own, then the task's. */
static void env_of(const struct plan_draft *draft, const struct ci_job *job,
                   const struct ci_task *task, struct strlist *env)
{
    for (size_t i = 0; i < job->env.len; i++) {
        if (!strlist_has(&draft->ci_env, job->env.items[i]))
            strlist_add(env, job->env.items[i]);
    }
    add_each(env, &task->env);
}

static void add_command(struct plan_draft *draft, enum draft_stage stage, const struct ci_job *job,
                        const struct ci_task *task, const char *command)
{
    AUTO_STRLIST env = {0};
    env_of(draft, job, task, &env);
    draft_add(draft, stage, task->folder, &env, command, task->source);
    add_each(&draft->packages, &task->packages);
    if (task->note != NULL)
        strlist_add_once(&draft->notes, task->note);
    draft_want_for(draft, task->plain);
}

/* Such as "cargo clippy" or "mypy". */
static char *brief_name(const struct ci_task *task)
{
    if (task->name != NULL)
        return xstrdup(task->name);
    struct span rest = span_of(task->plain);
    struct span first = {0}, second = {0};
    span_take_field(&rest, ' ', &first);
    span_take_field(&rest, ' ', &second);
    if (!text_is_name(second, ":-") || span_starts(second, "-"))
        second = span_of(NULL);
    return xasprintf("%.*s%s%.*s", SPAN_ARG(text_head(first, 24)), second.len > 0 ? " " : "",
                     SPAN_ARG(text_head(second, 24)));
}

static void add_own_linter(struct plan_draft *draft, const struct ci_task *task,
                           const struct strlist *env)
{
    AUTO_FREE char *command = shell_place(task->folder, env, task->lint);
    AUTO_FREE char *name = xasprintf("%slint", task->folder);
    json_t *check = draft_add_check(draft, name, task->name, command, task->source);
    if (check != NULL)
        json_put_bool(check, "extra", true);
}

static bool add_check(struct plan_draft *draft, const struct ci_job *job,
                      const struct ci_task *task)
{
    AUTO_STRLIST env = {0};
    env_of(draft, job, task, &env);
    AUTO_FREE char *command = shell_place(task->folder, &env, task->text);
    AUTO_FREE char *name =
        xasprintf("%s%s", task->folder, task->role == ROLE_TEST ? "test" : "lint");
    AUTO_FREE char *variant = brief_name(task);
    json_t *check = draft_add_check(draft, name, variant, command, task->source);
    if (check == NULL)
        return false;
    if (task->role == ROLE_LINT || draft->has_workflow_tests)
        json_put_bool(check, "extra", true);
    if (task->lint != NULL)
        add_own_linter(draft, task, &env);
    if (task->note != NULL)
        strlist_add_once(&draft->notes, task->note);
    if (task->fetch != NULL)
        add_command(draft, DRAFT_SETUP, job, task, task->fetch);
    if (task->warm != NULL)
        add_command(draft, DRAFT_BUILD, job, task, task->warm);
    draft_want_for(draft, task->plain);
    draft->has_tests |= task->role == ROLE_TEST;
    draft->has_workflow_tests |= task->role == ROLE_TEST;
    draft->from_workflow = true;
    return true;
}

static bool uses_database(const struct ci_job *job, const struct ci_task *task)
{
    return job->services.len > 0 && task->obstacle == NULL &&
           shell_matches("@(psql|createdb|createuser|pg_isready|mysql?(admin)|redis-cli)?( *)",
                         task->plain);
}

/* Only setup has the network, and only what follows the services can use them. */
static void add_preparation(struct plan_draft *draft, const struct ci_job *job,
                            const struct ci_task *end)
{
    const struct ci_task *last_install = job->tasks;
    const struct ci_task *last_other = job->tasks;
    for (const struct ci_task *task = job->tasks; task < end; task++) {
        last_install = task->role == ROLE_INSTALL ? task : last_install;
        last_other = task->role == ROLE_OTHER ? task : last_other;
    }
    enum draft_stage stage = DRAFT_SETUP;
    for (const struct ci_task *task = job->tasks; task < end; task++) {
        bool compiled_later = task->role == ROLE_BUILD && task >= last_other && !is_general(task) &&
                              task->ecosystem->compiles && end < ci_job_end(job) &&
                              task->ecosystem == end->ecosystem;
        if (task->role < ROLE_OTHER || task->role > ROLE_INSTALL || compiled_later ||
            task->obstacle != NULL)
            continue;
        if (task >= last_install && task->role == ROLE_BUILD)
            stage = MAX_OF(stage, DRAFT_BUILD);
        if (task >= last_install && task->role == ROLE_OTHER && job->services.len > 0 &&
            strstr(task->plain, "install") == NULL && strstr(task->plain, "download") == NULL)
            stage = DRAFT_SERVICES;
        if (task >= last_install && task->serves)
            stage = DRAFT_SERVICES;
        add_command(draft, uses_database(job, task) || task->serves ? DRAFT_SERVICES : stage, job,
                    task, task->text);
    }
}

/* The same tests with other options, for which everything would be compiled again. */
static bool repeats(const struct ci_task *task, const struct ci_task *first)
{
    return task > first && !is_general(task) && task->ecosystem->compiles &&
           task->ecosystem == first->ecosystem && strcmp(task->folder, first->folder) == 0 &&
           (task->role != ROLE_TEST || first->test_files_named >= first->test_files);
}

/* A script may test the program that the last of such runs left behind. */
static void add_check_after(struct plan_draft *draft, const struct ci_job *job,
                            const struct ci_task *task, const struct ci_task *repeat)
{
    struct ci_task both = *task;
    AUTO_FREE char *text = NULL;
    if (repeat != NULL && task->role == ROLE_TEST && is_general(task) &&
        strcmp(task->folder, repeat->folder) == 0)
        both.text = text = xasprintf("{ %s; } && %s", repeat->warm, task->text);
    add_check(draft, job, &both);
}

static void add_test_job(struct plan_draft *draft, const struct ci_job *job)
{
    const struct ci_task *first = ci_job_test(job);
    add_needs(draft, job, true);
    add_each(&draft->wanted, &job->tools);
    add_preparation(draft, job, first);
    const struct ci_task *repeat = NULL;
    size_t tests = 0;
    bool prepared = true;
    for (const struct ci_task *task = job->tasks; task < ci_job_end(job); task++) {
        bool recompiles = repeats(task, first);
        if (task->role == ROLE_NOISE || (task < first && task->role <= ROLE_INSTALL))
            continue;
        if (task->role == ROLE_OTHER && uses_database(job, task)) {
            add_command(draft, DRAFT_SERVICES, job, task, task->text);
            continue;
        }
        if (task->obstacle != NULL)
            note_skipped(draft, task, task->obstacle);
        else if (task->role == ROLE_BUILD && prepared && !is_general(task) && !recompiles)
            add_command(draft, DRAFT_BUILD, job, task, task->text);
        else if (task->role <= ROLE_INSTALL)
            note_skipped(draft, task, "it comes after the first tests");
        else if (!prepared && !task->portable && task->role == ROLE_TEST)
            note_skipped(draft, task, "a step before it is skipped");
        else if (task->role == ROLE_TEST && (recompiles || ++tests > MAX_TESTS_OF_JOB))
            note_skipped(draft, task, "the job's first tests stand for it");
        else
            add_check_after(draft, job, task, repeat);
        if (recompiles && task->obstacle == NULL && task->warm != NULL)
            repeat = task;
        prepared &= task->role != ROLE_OTHER && task->role != ROLE_INSTALL;
    }
}

static size_t count_lints(const struct plan_draft *draft)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(draft->checks); i++)
        count += span_starts(json_span_at(json_array_get(draft->checks, i), "name"), "lint");
    return count;
}

/* `pnpm lint` and `pnpm run lint` are one check. */
static bool runs_script(const struct plan_draft *draft, const char *name)
{
    AUTO_FREE char *ending = xasprintf(" %s", name == NULL ? "\n" : name);
    for (size_t i = 0; i < json_array_size(draft->checks); i++) {
        if (span_ends(json_span_at(json_array_get(draft->checks, i), "command"), ending))
            return true;
    }
    return false;
}

/* A linter of a language that the plan has anyway, whose job only installs it by name.
 * False if the job has one that is neither run nor named in a note. */
static bool add_lint_job(struct plan_draft *draft, const struct ci_job *job)
{
    bool is_accounted_for = true;
    for (const struct ci_task *task = job->tasks; task < ci_job_end(job); task++) {
        bool lints =
            task->role == ROLE_LINT ||
            (task->role == ROLE_SKIP && shell_matches("@(*lint*|pre-commit*|prek*)", task->plain));
        if (!lints || runs_script(draft, task->name))
            continue;
        if (task->role != ROLE_LINT || is_general(task) || count_lints(draft) >= MAX_LINTS ||
            task->ecosystem->toolchains == NULL ||
            !strlist_has(&draft->wanted, task->ecosystem->toolchains->name) ||
            ci_job_obstacle(job, task) != NULL) {
            is_accounted_for = false;
            continue;
        }
        const struct ci_task *install = NULL;
        AUTO_FREE char *program = span_dup(span_before(span_of(task->plain), " "));
        for (const struct ci_task *earlier = job->tasks; earlier < task; earlier++) {
            if (earlier->role == ROLE_INSTALL && strstr(earlier->plain, program) != NULL)
                install = earlier;
        }
        if (task->folder[0] != '\0' || (install == NULL && !task->portable))
            note_skipped(draft, task, "its job is set up in another way than the tests'");
        else if (add_check(draft, job, task) && install != NULL && !task->portable)
            add_command(draft, DRAFT_SETUP, job, install, install->text);
    }
    return is_accounted_for;
}

static void note_jobs(struct plan_draft *draft, const char *what, const struct ci_jobs *jobs,
                      const bool *named)
{
    AUTO_BUF names = BUF_INIT(4 * KIB);
    size_t count = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        const struct ci_job *job = &jobs->items[i];
        if (named[i] && ++count <= MAX_JOBS_NAMED)
            buf_addf(&names, "%s`%.*s` in `%s`", count == 1 ? "" : ", ",
                     SPAN_ARG(text_head(span_of(job->name), 60)), job->source);
    }
    if (count > MAX_JOBS_NAMED)
        buf_addf(&names, " and %zu more", count - MAX_JOBS_NAMED);
    if (count > 0)
        strlist_addf(&draft->notes, "%s: %s.", what, buf_str(&names));
}

static void note_other_jobs(struct plan_draft *draft, const struct ci_jobs *jobs,
                            const bool *chosen)
{
    AUTO_FREE bool *named = xcalloc(jobs->count + 1, sizeof *named);
    for (size_t i = 1; i < jobs->count; i++)
        named[i] = !chosen[i] && ci_job_test(&jobs->items[i]) != NULL;
    note_jobs(draft, "Other jobs have tests too, and are not run", jobs, named);
}

static void note_no_tests(struct plan_draft *draft, const struct ci_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        if (ci_job_test(&jobs->items[i]) != NULL)
            return;
    }
    if (jobs->count > 0 && !jobs->items[0].only_setup && draft->has_tests)
        strlist_add(&draft->notes, "No step of the workflows was recognised as running tests, so "
                                   "the checks come from the manifests.");
}

void workflow_add_commands(struct plan_draft *draft, const struct ci_jobs *jobs, const bool *chosen)
{
    bool any = false;
    for (size_t i = 0; i < jobs->count; i++) {
        if (chosen[i])
            add_test_job(draft, &jobs->items[i]);
        any |= chosen[i];
    }
    note_other_jobs(draft, jobs, chosen);
    note_no_tests(draft, jobs);
    AUTO_FREE bool *passed_over = xcalloc(jobs->count + 1, sizeof *passed_over);
    for (size_t i = 0; i < jobs->count; i++) {
        const struct ci_job *job = &jobs->items[i];
        if (job->only_setup && !any) {
            add_preparation(draft, job, ci_job_end(job));
            draft->from_workflow = true;
        } else if (!job->only_setup && !chosen[i] && draft->has_tests) {
            passed_over[i] = !add_lint_job(draft, job);
        }
    }
    note_jobs(draft, "Linters in these jobs are not run", jobs, passed_over);
}
