#include "app/review/plan/planner.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/config/config.h"
#include "app/review/context/guest.h"
#include "app/review/context/monitor.h"
#include "app/review/context/record.h"
#include "app/review/plan/amendment.h"
#include "base/embed.h"
#include "base/text.h"

#define PROGRAM "/tmp/plan"
#define REQUEST_FILE "/tmp/request.json"
#define ANSWER_FILE "/tmp/plan.json"
#define MAX_PLAN_BYTES MIB
#define MAX_CHECKS 32

EMBED(planner_program, "build/guest/plan")
EMBED(plan_script, "guest/tools/plan.sh")

static json_t *config_checks(const struct config *config)
{
    json_t *checks = json_array();
    for (size_t i = 0; i < config->check_count; i++)
        json_array_append_new(checks,
                              json_pack("{ss ss ss}", "name", config->checks[i].name, "command",
                                        config->checks[i].command, "source", PLAN_FROM_CONFIG));
    return checks;
}

static void add_tools(json_t *request, const struct config *config, json_t *cell)
{
    json_t *tools = config->tools == NULL ? json_object() : json_copy(config->tools);
    const char *name = NULL;
    json_t *version = NULL;
    json_object_foreach (cell, name, version) {
        json_put(tools, name, json_incref(version));
        json_push(request, "exact", json_text(span_of(name)));
    }
    json_put(request, "tools", tools);
}

/* guest/plan/planner.h describes it. */
static json_t *make_request(const struct review *review, const struct planner_options *wanted,
                            bool conda)
{
    const struct config *config = review->config;
    json_t *request = json_object();
    json_put_str(request, "setup", config->setup);
    json_put_str(request, "build", config->build);
    json_put_str(request, "services", config->services);
    json_put_bool(request, "checks_given", config->checks_given);
    if (config->checks_given)
        json_put(request, "checks", config_checks(config));
    json_put(request, "env", json_from_strlist(&config->env));
    json_put(request, "packages", json_from_strlist(&config->packages));
    add_tools(request, config, wanted->cell);
    json_put_bool(request, "workflows", wanted->workflows);
    json_put_bool(request, "registries", settings_switch(review->settings, "GATEWAY_REGISTRIES"));
    json_put_bool(request, "conda", conda);
    json_put_bool(request, "prefer_image", strcmp(config->image, "default") != 0);
    return request;
}

static const char *config_path(const struct config *config)
{
    const char *path = "";
    for (size_t i = 0; i < config->env.len; i++) {
        if (span_starts(span_of(config->env.items[i]), "PATH="))
            path = config->env.items[i] + strlen("PATH=");
    }
    return path;
}

static bool has_valid_names(const struct plan *plan)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (plan->env, name, value) {
        if (!text_is_name(span_of(name), "_") || !json_is_string(value))
            return false;
    }
    return plan->check_count <= MAX_CHECKS;
}

static bool ask(struct guest *guest, const json_t *request, const char *commit, struct plan **out,
                struct error *err)
{
    const char *path = config_path(guest_review(guest)->config);
    const char *const arguments[] = {PROGRAM,     REVIEW_GIT_DIR, commit, REQUEST_FILE,
                                     ANSWER_FILE, path,           NULL};
    AUTO_BUF question = BUF_INIT(4 * MIB);
    AUTO_BUF text = BUF_INIT(MAX_PLAN_BYTES);
    AUTO_JSON answer = NULL;
    AUTO(plan) plan = xcalloc(1, sizeof *plan);
    json_add_to_buf(&question, request);
    if (!vm_write_file(guest_vm(guest), REQUEST_FILE, buf_span(&question), err) ||
        !guest_tool(guest, plan_script(), arguments, NULL, err) ||
        !vm_read_file(guest_vm(guest), ANSWER_FILE, &text, err) ||
        !json_parse(buf_span(&text), &answer, err) || !codec_decode(&plan_shape, answer, plan, err))
        return error_wrap(err, "planning");
    if (!has_valid_names(plan))
        return error_set(err, ERR_PROTOCOL, "planning: the plan is malformed");
    *out = TAKE(plan);
    return true;
}

static struct plan *copy_of(const struct plan *plan)
{
    struct plan *copy = xcalloc(1, sizeof *copy);
    codec_copy(&plan_shape, plan, copy);
    return copy;
}

/* Whatever the guest answers, a plan has the tip's checks. */
static void take_checks(struct plan *plan, const struct plan *tip)
{
    AUTO(plan) copy = copy_of(tip);
    struct plan swapped = *plan;
    plan->checks = copy->checks;
    plan->check_count = copy->check_count;
    copy->checks = swapped.checks;
    copy->check_count = swapped.check_count;
}

/* A change that installs in a new way is not held to a repair of the old one. */
static const char *amended_step(const struct config *amendment, const struct plan *own,
                                const struct plan *tip, enum step step)
{
    const char *const steps[STEP_COUNT] = {[STEP_SETUP] = amendment->setup,
                                           [STEP_BUILD] = amendment->build,
                                           [STEP_SERVICES] = amendment->services};
    const char *before = plan_command(tip, step);
    return span_is(span_of(plan_command(own, step)), before == NULL ? "" : before) ? steps[step]
                                                                                   : NULL;
}

/* What the config says still wins. */
static json_t *amended_request(const json_t *request, const struct config *amendment,
                               const struct plan *own, const struct plan *tip)
{
    json_t *amended = json_deep_copy(request);
    for (enum step step = STEP_SETUP; step < STEP_COUNT; step++)
        json_put_str(amended, step_name(step), amended_step(amendment, own, tip, step));
    if (amendment->tools != NULL)
        json_object_update_missing(json_at(amended, "tools"), amendment->tools);
    for (size_t i = 0; i < amendment->packages.len; i++)
        json_push(amended, "packages", json_text(span_of(amendment->packages.items[i])));
    json_t *env = json_from_strlist(&amendment->env);
    json_array_extend(env, json_at(amended, "env"));
    json_put(amended, "env", env);
    return amended;
}

static bool amend(struct guest *guest, const json_t *request, const struct config *amendment,
                  const struct plan *tip, const char *commit, struct plan **plan, struct error *err)
{
    AUTO(plan) own = TAKE(*plan);
    AUTO_JSON amended = amended_request(request, amendment, own, tip);
    if (!ask(guest, amended, commit, plan, err))
        return false;
    for (enum step step = STEP_SETUP; step < STEP_COUNT; step++) {
        struct planned_step *planned = plan_step(*plan, step);
        if (planned != NULL && amended_step(amendment, own, tip, step) != NULL) {
            free(planned->source);
            planned->source = xstrdup(PLAN_FROM_MODEL);
        }
    }
    return true;
}

/* The commit's own steps, or the tip's if its files cannot be read. */
static bool plan_side(struct guest *guest, const json_t *request, const struct config *amendment,
                      const struct plan *tip, enum side side, struct plan **out, struct error *err)
{
    const struct review *review = guest_review(guest);
    const char *commit = review->tested[side];
    AUTO(plan) plan = NULL;
    if (strcmp(commit, review->base_tip) != 0 && !ask(guest, request, commit, &plan, err)) {
        if (err->kind != ERR_INVALID && err->kind != ERR_TOO_BIG)
            return false;
        record_note(review->record, "The %s is set up as the base branch is, since %s.",
                    side_names[side], err->message);
        commit = review->base_tip;
    }
    if (plan == NULL)
        plan = copy_of(tip);
    if (amendment != NULL && !amend(guest, request, amendment, tip, commit, &plan, err))
        return false;
    take_checks(plan, tip);
    *out = TAKE(plan);
    return true;
}

/* An amendment may bring what a check lacked, and gives a suite to a plan that has none. */
static void amend_checks(struct plan *tip, const struct planner_options *wanted)
{
    const struct config *amendment = wanted->amendment;
    for (size_t i = 0; i < tip->check_count && wanted->cell == NULL; i++)
        free(TAKE(tip->checks[i].missing_tool));
    if (amendment->check_count > 0)
        *ARRAY_PUSH(tip->checks, tip->check_count) = (struct planned_check){
            .name = xstrdup(amendment->checks[0].name),
            .command = xstrdup(amendment->checks[0].command),
            .source = xstrdup(PLAN_FROM_MODEL),
        };
}

/* The change's files are read last, so nothing in them can reach the other plans. */
static bool plan_sides(const struct review *review, const struct planner_options *wanted,
                       bool conda, struct plan *out[static 2], struct error *err)
{
    AUTO(guest) guest = NULL;
    AUTO_JSON request = make_request(review, wanted, conda);
    AUTO(plan) tip = NULL;
    AUTO(plan) base = NULL;
    if (!guest_start(review, review->fetched, TIER_TASK, "plan", &guest, err) ||
        !vm_write_file(guest_vm(guest), PROGRAM, planner_program(), err) ||
        !ask(guest, request, review->base_tip, &tip, err))
        return false;
    if (wanted->amendment != NULL)
        amend_checks(tip, wanted);

    AUTO_JSON settled = codec_encode(&plan_shape, tip);
    json_put(request, "checks", json_incref(json_at(settled, "checks")));
    json_put(request, "ci_env", json_incref(json_at(settled, "ci_env")));
    if (!plan_side(guest, request, wanted->amendment, tip, SIDE_BASE, &base, err) ||
        !plan_side(guest, request, wanted->amendment, tip, SIDE_HEAD, &out[SIDE_HEAD], err))
        return false;
    out[SIDE_BASE] = TAKE(base);
    return true;
}

static struct vm_options task_options(const struct review *review)
{
    return (struct vm_options){
        .tier = TIER_TASK, .start_by = review->by, .ttl_ms = deadline_left_ms(review->by)};
}

bool planner_find_registries(const struct review *review, struct error *err)
{
    const struct vm_options options = task_options(review);
    return monitor_find_registries(review, &options, err);
}

static bool uses_conda(const struct plan *plan)
{
    return span_contains(span_of(plan_command(plan, STEP_TOOLS)), "/install-tools.py");
}

bool planner_run(const struct review *review, const struct planner_options *wanted,
                 struct plan *out[static 2], struct error *err)
{
    record_progress(review->record, "Planning");
    if (!plan_sides(review, wanted, gateway_offers_conda(review->gateway), out, err))
        return false;
    const struct vm_options options = task_options(review);
    if ((!uses_conda(out[SIDE_HEAD]) && !uses_conda(out[SIDE_BASE])) ||
        monitor_find_conda(review, &options, err))
        return true;
    plan_free(TAKE(out[SIDE_HEAD]));
    plan_free(TAKE(out[SIDE_BASE]));
    /* A registry that is down must not leave one side with a toolchain that is too old. */
    if (err->kind != ERR_REFUSED)
        return false;
    record_advice(review->record, "No toolchain can be fetched: %s.", err->message);
    return plan_sides(review, wanted, false, out, err);
}
