#include "guest/plan/planner.h"

#include <string.h>

#include "base/text.h"
#include "guest/plan/ecosystems/services.h"
#include "guest/plan/from_workflow.h"
#include "guest/plan/tools.h"
#include "guest/plan/version_files.h"

#define CONFIG_FILE ".github/glovebox.yml"
#define MAX_NOTES 40

static const char *const stage_names[DRAFT_STAGES] = {"tools", "setup", "build", "services"};

static void read_config_tools(struct plan_draft *draft)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_at(draft->request, "tools"), name, value) {
        const struct toolchain *tool = toolchain_named(span_of(name));
        if (tool == NULL) {
            strlist_addf(&draft->notes,
                         "`tools` names `%s`, which is no toolchain that can be "
                         "fetched. If conda-forge has it, list it under `packages`.",
                         name);
            continue;
        }
        pins_add(&draft->pins, tool->name, span_of(json_string_value(value)), DRAFT_CONFIG);
        strlist_add_once(&draft->wanted, tool->name);
    }
    size_t i = 0;
    json_array_foreach (json_at(draft->request, "packages"), i, value) {
        if (json_is_string(value))
            strlist_add_once(&draft->packages, json_string_value(value));
    }
}

/* A database in the config's `tools` is started, unless something else starts it. */
static void start_config_services(struct plan_draft *draft)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_at(draft->request, "tools"), name, value) {
        const struct toolchain *tool = toolchain_named(span_of(name));
        const struct service_kind *kind = tool == NULL ? NULL : service_of_tool(tool->name);
        if (kind == NULL || strlist_has(&draft->services, kind->tool))
            continue;
        AUTO_FREE char *script = xasprintf("/start-%s.sh", kind->tool);
        AUTO_FREE char *command = service_command(kind, kind->port, NULL);
        if (!span_contains(json_span_at(draft->request, "services"), script))
            draft_add(draft, DRAFT_SERVICES, "", NULL, command, DRAFT_CONFIG);
    }
    for (size_t i = 0; i < draft->services.len; i++)
        strlist_add_once(&draft->wanted, draft->services.items[i]);
}

static const char *missing_program(const struct plan_draft *draft, const struct project *project)
{
    for (size_t i = 0; i < project->programs.len; i++) {
        if (!tools_can_provide(draft, project->programs.items[i]))
            return project->programs.items[i];
    }
    return NULL;
}

static void add_project_needs(struct plan_draft *draft, const struct project *project)
{
    for (size_t i = 0; i < project->programs.len; i++)
        draft_want_for(draft, project->programs.items[i]);
    for (size_t i = 0; i < project->packages.len; i++)
        strlist_add_once(&draft->packages, project->packages.items[i]);
}

static void add_project_checks(struct plan_draft *draft, const struct project *project,
                               const char *missing)
{
    for (size_t i = 0; i < project->check_count; i++) {
        AUTO_FREE char *name = xasprintf("%s%s", project->folder, project->checks[i].name);
        AUTO_FREE char *command = shell_place(project->folder, NULL, project->checks[i].command);
        json_t *check =
            draft_add_check(draft, name, project->ecosystem->name, command, project->source);
        if (check != NULL)
            json_put_str(check, "missing_tool", missing);
    }
    for (size_t i = 0; i < project->notes.len; i++)
        strlist_add(&draft->notes, project->notes.items[i]);
    draft->has_tests |= project_runs_tests(project);
}

static void add_project(struct plan_draft *draft, const struct project *project,
                        struct replaced replaced)
{
    const char *missing = missing_program(draft, project);
    if (!replaced.checks)
        add_project_checks(draft, project, missing);
    if (missing != NULL) {
        strlist_addf(&draft->notes,
                     "The %s project needs `%s`, which the image lacks. Build an image that has it "
                     "with `glovebox image build`, and name that under `image` in " CONFIG_FILE ".",
                     project->ecosystem->name, missing);
        return;
    }
    add_project_needs(draft, project);
    if (!replaced.setup)
        draft_add(draft, DRAFT_SETUP, project->folder, NULL, project->setup, project->source);
    if (!replaced.build)
        draft_add(draft, DRAFT_BUILD, project->folder, NULL, project->build, project->source);
}

static void add_pins(struct plan_draft *draft, const struct detection *found)
{
    version_files_read(draft, "");
    for (size_t i = 0; i < found->count; i++) {
        const struct project *project = &found->projects[i];
        if (project->folder[0] != '\0')
            version_files_read(draft, project->folder);
        for (size_t p = 0; p < project->pins.count; p++) {
            const struct pin *pin = &project->pins.items[p];
            pins_add(&draft->pins, pin->tool, span_of(pin->range), pin->source);
        }
    }
}

static bool can_run_all(const struct plan_draft *draft, const struct detection *found)
{
    for (size_t i = 0; i < found->count; i++) {
        if (missing_program(draft, &found->projects[i]) != NULL)
            return false;
    }
    return true;
}

static void add_detected(struct plan_draft *draft, const struct detection *found)
{
    bool checks_given = json_true_at(draft->request, "checks_given");
    struct ci_jobs jobs = {0};
    if (json_true_at(draft->request, "workflows"))
        workflows_read(draft->tree, draft->installed, &jobs);
    AUTO_FREE struct replaced *replaced = xcalloc(found->count + 1, sizeof *replaced);
    AUTO_FREE bool *chosen = xcalloc(jobs.count + 1, sizeof *chosen);
    bool commands = !checks_given && can_run_all(draft, found);

    workflow_add_facts(draft, &jobs, !checks_given);
    if (commands)
        workflow_choose(draft, &jobs, found, replaced, chosen);
    for (size_t i = 0; i < found->count; i++)
        add_project(draft, &found->projects[i], replaced[i]);
    if (commands)
        workflow_add_commands(draft, &jobs, chosen);
    add_pins(draft, found);
    ci_jobs_release(&jobs);
}

static bool has_check_in(const struct plan_draft *draft, const char *folder)
{
    for (size_t i = 0; i < json_array_size(draft->checks); i++) {
        if (span_starts(json_span_at(json_array_get(draft->checks, i), "name"), folder))
            return true;
    }
    return false;
}

static void note_undetected(struct plan_draft *draft, const struct detection *found)
{
    const char *manifest = NULL;
    const char *language = ecosystem_unsupported(draft->tree, &manifest);
    if (json_true_at(draft->request, "checks_given"))
        return;
    if (language != NULL)
        strlist_addf(&draft->notes,
                     "`%s` shows a project in %s, which is not supported. To run it, write "
                     "`packages`, `setup` and `checks` in " CONFIG_FILE ".",
                     manifest, language);
    if (!draft->has_tests)
        strlist_addf(&draft->notes,
                     "No %s were detected, so no tests ran. Name them in " CONFIG_FILE
                     ", for example `checks: {test: ./run-tests.sh}`.",
                     json_array_size(draft->checks) == 0 ? "checks" : "checks but a linter");
    AUTO_BUF names = BUF_INIT(4 * KIB);
    for (size_t i = 0; i < found->passed_over.len; i++) {
        if (!has_check_in(draft, found->passed_over.items[i]))
            buf_addf(&names, "%s`%s`", names.len == 0 ? "" : ", ", found->passed_over.items[i]);
    }
    if (names.len > 0)
        strlist_addf(&draft->notes,
                     "There seem to be further projects in %s, which were not run. To run them, "
                     "write `setup` and `checks` in " CONFIG_FILE ".",
                     buf_str(&names));
}

/* Such a check may fail only since base's command no longer fits the project. */
static void find_altered(struct plan_draft *draft, const json_t *settled)
{
    for (size_t i = 0; i < json_array_size(settled); i++) {
        const json_t *check = json_array_get(settled, i);
        const char *name = json_str_at(check, "name");
        for (size_t k = 0; name != NULL && k < json_array_size(draft->checks); k++) {
            const json_t *own = json_array_get(draft->checks, k);
            if (json_is_at(own, "name", name) &&
                !json_equal(json_at(own, "command"), json_at(check, "command")))
                strlist_add_once(&draft->altered, name);
        }
    }
}

/* The config's `services` follows the databases. Its other steps replace what was found. */
static void apply_given(struct plan_draft *draft)
{
    for (enum draft_stage stage = DRAFT_SETUP; stage < DRAFT_STAGES; stage++) {
        const char *given = json_str_at(draft->request, stage_names[stage]);
        if (given != NULL) {
            strlist_release(&draft->steps[stage].commands);
            strlist_release(&draft->steps[stage].sources);
        }
        if (stage == DRAFT_SERVICES)
            start_config_services(draft);
        if (given != NULL && given[0] != '\0')
            draft_add(draft, stage, "", NULL, given, DRAFT_CONFIG);
    }
    if (json_is_array(json_at(draft->request, "checks"))) {
        if (!json_true_at(draft->request, "checks_given"))
            find_altered(draft, json_at(draft->request, "checks"));
        json_decref(draft->checks);
        draft->checks = json_deep_copy(json_at(draft->request, "checks"));
    }
}

/* The config's commands get a package manager that they name, but no whole toolchain unasked. */
static void want_for_commands(struct plan_draft *draft)
{
    struct plan_draft named = {0};
    for (enum draft_stage stage = DRAFT_SETUP; stage < DRAFT_STAGES; stage++) {
        for (size_t i = 0; i < draft->steps[stage].commands.len; i++)
            draft_want_for(&named, draft->steps[stage].commands.items[i]);
    }
    for (size_t i = 0; i < json_array_size(draft->checks); i++) {
        const json_t *check = json_array_get(draft->checks, i);
        if (json_at(check, "missing_tool") == NULL)
            draft_want_for(&named, json_str_at(check, "command"));
    }
    for (size_t i = 0; i < named.wanted.len; i++) {
        const struct toolchain *tool = toolchain_named(span_of(named.wanted.items[i]));
        if (tool->origin != FROM_CONDA || pins_find(&draft->pins, tool->name) != NULL ||
            !json_true_at(draft->request, "checks_given"))
            strlist_add_once(&draft->wanted, tool->name);
    }
    plan_draft_release(&named);
}

static void put_variables(json_t *env, const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        struct span value = span_of(json_string_value(json_array_get(entries, i)));
        struct span name = {0};
        span_take_field(&value, '=', &name);
        AUTO_FREE char *key = span_dup(name);
        /* The config's own PATH is the one that the toolchains were put before. */
        if (strcmp(key, "PATH") != 0 || json_at(env, "PATH") == NULL)
            json_put(env, key, json_text(value));
    }
}

static bool only_fills_cache(const struct draft_step *step)
{
    for (size_t i = 0; i < step->commands.len; i++) {
        if (!go_only_fills_cache(step->commands.items[i]))
            return false;
    }
    return true;
}

static json_t *encode_step(const struct plan_draft *draft, enum draft_stage stage,
                           const struct strlist *env)
{
    const struct draft_step *step = &draft->steps[stage];
    AUTO_FREE char *joined = shell_join(&step->commands);
    AUTO_BUF command = BUF_INIT(16 * MIB);
    bool given = json_at(draft->request, stage_names[stage]) != NULL;
    for (size_t i = 0; stage != DRAFT_TOOLS && !given && i < env->len; i++) {
        buf_add_str(&command, "export ");
        text_add_shell_word(&command, span_of(env->items[i]));
        buf_add_byte(&command, '\n');
    }
    buf_add_str(&command, joined);
    AUTO_BUF sources = BUF_INIT(KIB);
    for (size_t i = 0; i < step->sources.len; i++)
        buf_addf(&sources, "%s%s", i == 0 ? "" : ", ", step->sources.items[i]);
    json_t *encoded =
        json_pack("{ss so sb so}", "name", stage_names[stage], "command",
                  json_text(buf_span(&command)), "network", stage <= DRAFT_SETUP, "source",
                  json_text(sources.len > 0 ? buf_span(&sources) : span_of("default")));
    if (stage == DRAFT_BUILD && !given && only_fills_cache(step))
        json_put_bool(encoded, "fills_cache", true);
    return encoded;
}

static bool lists(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (span_is(span_of(json_string_value(json_array_get(array, i))), text))
            return true;
    }
    return false;
}

static void name_unchanged(json_t *plan, const char *key, json_t *before, const json_t *after)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (before, name, value) {
        if (json_equal(value, json_object_get(after, name)))
            json_push(plan, key, json_text(span_of(name)));
    }
}

static json_t *encode(struct plan_draft *draft)
{
    json_t *env = json_pack("{ss}", "PIP_BREAK_SYSTEM_PACKAGES", "1");
    json_t *tools = json_array();
    tools_add_step(draft, env, tools);

    /* What a change adds to its workflow's variables is for its own steps only. */
    json_t *settled = json_at(draft->request, "ci_env");
    json_t *ci_env = settled != NULL ? json_incref(settled) : json_from_strlist(&draft->ci_env);
    AUTO_STRLIST own = {0};
    for (size_t i = 0; i < draft->ci_env.len; i++) {
        if (!lists(ci_env, draft->ci_env.items[i]))
            strlist_add(&own, draft->ci_env.items[i]);
    }
    AUTO_JSON of_tools = json_copy(env);
    put_variables(env, ci_env);
    put_variables(env, json_at(draft->request, "env"));
    for (size_t i = 0; own.len > 0 && i < json_array_size(draft->checks); i++)
        strlist_add_once(&draft->altered, json_str_at(json_array_get(draft->checks, i), "name"));

    json_t *steps = json_array();
    for (enum draft_stage stage = 0; stage < DRAFT_STAGES; stage++) {
        if (draft->steps[stage].commands.len > 0)
            json_array_append_new(steps, encode_step(draft, stage, &own));
    }
    json_t *notes = json_from_strlist(draft->tree->problems);
    for (size_t i = 0; i < draft->notes.len; i++)
        json_array_append_new(notes, json_text(span_of(draft->notes.items[i])));
    while (json_array_size(notes) > MAX_NOTES)
        json_array_remove(notes, MAX_NOTES / 2);
    json_t *plan =
        json_pack("{si so so so so so sO so sb}", "version", 1, "env", env, "ci_env", ci_env,
                  "tools", tools, "packages", json_from_strlist(&draft->packages), "steps", steps,
                  "checks", draft->checks, "notes", notes, "from_workflow", draft->from_workflow);
    name_unchanged(plan, "tool_env", of_tools, env);
    if (draft->altered.len > 0)
        json_put(plan, "altered", json_from_strlist(&draft->altered));
    return plan;
}

json_t *planner_plan(const json_t *request, const struct tree *tree,
                     const struct installed *installed)
{
    struct plan_draft draft = {request, tree, installed, .checks = json_array()};
    bool checks_given = json_true_at(request, "checks_given");
    AUTO_DETECTION found = {0};
    if (json_at(request, "setup") == NULL || json_at(request, "build") == NULL || !checks_given)
        detect(tree, checks_given, &found);
    read_config_tools(&draft);
    add_detected(&draft, &found);
    note_undetected(&draft, &found);
    apply_given(&draft);
    want_for_commands(&draft);
    json_t *plan = encode(&draft);
    plan_draft_release(&draft);
    return plan;
}
