#include "app/review/warm/warm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "app/review/config/config.h"
#include "app/review/context/monitor.h"
#include "app/review/context/record.h"
#include "app/review/layers/layers.h"
#include "app/review/layers/transfer.h"
#include "app/review/repo/parts.h"
#include "app/review/warm/go_cache.h"
#include "base/fs.h"
#include "base/log.h"

#define LOCK_RETRY_MS 200

struct warming {
    const struct review *review;
    const struct choice *choice;
    const struct plan *plan;
};

static bool lock_path(const char *path, struct deadline by, int *out, struct error *err)
{
    AUTO_FD fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || deadline_passed(by))
            return error_errno(err, "cannot lock %s", path);
        deadline_sleep(deadline_in(LOCK_RETRY_MS));
    }
    *out = TAKE_FD(fd);
    return true;
}

bool warm_take_turn(const struct review *review, int *lock, struct error *err)
{
    if (!layers_are_allowed(review))
        return error_set(err, ERR_REFUSED, "no layers are kept");
    AUTO_FREE char *folder = layer_folder(review, STEP_SETUP);
    AUTO_FREE char *path = xasprintf("%s/.lock", folder);
    int64_t patience_ms = settings_number(review->settings, "REVIEW_TIMEOUT") * SECOND_MS;
    return fs_make_dirs(folder, 0700, err) && lock_path(path, deadline_in(patience_ms), lock, err);
}

static void write_mark(const char *stem, const char *suffix, struct span text)
{
    AUTO_FREE char *path = xasprintf("%s%s", stem, suffix);
    struct error err = {0};
    if (!fs_write(path, text, 0600, &err))
        log_warn("%s", err.message);
}

/* Those who have waited for that try would fail in the same way. */
static bool has_failed_here(const struct warming *w, const char *stem)
{
    AUTO_BUF commit = BUF_INIT(KIB);
    if (layer_had_outage(stem))
        return true;
    return layer_read_mark(stem, LAYER_FAILED_MARK, layer_max_age_ms(w->review), &commit) &&
           span_is(buf_span(&commit), w->review->base_tip);
}

/* Returns `built`. */
static bool note_outcome(const struct warming *w, const char *stem, bool built,
                         const struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s" LAYER_FAILED_MARK, stem);
    if (built)
        unlink(path);
    else
        write_mark(stem, err->kind == ERR_UNAVAILABLE ? LAYER_OUTAGE_MARK : LAYER_FAILED_MARK,
                   span_of(w->review->base_tip));
    return built;
}

/* `command` is NULL if the plan has no such step. */
static bool add_step(const struct warming *w, struct guest *guest, const char *command,
                     struct layer *layer, struct error *err)
{
    const char *name = step_name((enum step)layer->step_count);
    struct layer_step *step = ARRAY_PUSH(layer->steps, layer->step_count);
    if (command == NULL)
        return true;
    record_progress(w->review->record, "Running %s on base, to keep it", name);
    AUTO_TRIAL trial = {0};
    struct outage outage = sides_run_online(w->choice->sides, SIDE_BASE, guest, command, 0, &trial);
    if (outage_happened(&outage))
        return error_set(err, ERR_UNAVAILABLE, "%s", outage.cause);
    if (trial.ending != END_PASSED)
        return error_set(err, trial.ending == END_LOST ? ERR_UNAVAILABLE : ERR_INVALID,
                         "`%s` did not pass", name);
    *step = (struct layer_step){trial.duration_ms, TAKE(trial.output), trial.refused};
    trial.refused = (struct strlist){0};
    gateway_session_repositories(guest_gateway(guest), &layer->repositories);
    free(layer->advice);
    layer->advice = gateway_session_advice(guest_gateway(guest));
    return true;
}

static bool check_room(const struct warming *w, struct error *err)
{
    return layer_has_room(w->review) || error_set(err, ERR_SYSTEM, "the disk is nearly full");
}

static bool save(const struct warming *w, struct guest *guest, struct layer *layer,
                 struct error *err)
{
    struct error why = {0};
    if (!guest_snapshot(guest, &layer->snapshot, err))
        return false;
    if (layer->commit != NULL && !go_cache_add(w->review, w->plan, &layer->snapshot, &why))
        log_warn("%s", why.message);
    record_progress(w->review->record, "Keeping the layer");
    return true;
}

/* The disk is as full for the next try, so this failure is no outage. */
static bool keep(const struct warming *w, struct guest *guest, struct layer *layer,
                 const char *path, struct error *err)
{
    if (save(w, guest, layer, err) && check_room(w, err) && layer_keep(layer, path, err) &&
        monitor_prune_layers(w->review, path, err))
        return true;
    err->kind = ERR_SYSTEM;
    return false;
}

static bool build_tools(const struct warming *w, const char *path, struct error *err)
{
    const struct review *review = w->review;
    AUTO(layer) layer = layer_new();
    AUTO(guest) guest = NULL;
    /* Commands start in the checkout, so there is an empty one meanwhile. */
    if (!guest_start_to_save(review, review->template, TIER_TASK, "warm:tools", &guest, err) ||
        !guest_tool(guest, span_of("mkdir " REVIEW_CHECKOUT), NULL, NULL, err) ||
        !guest_set_env(guest, w->plan->env, err) ||
        !add_step(w, guest, plan_command(w->plan, STEP_TOOLS), layer, err) ||
        !guest_tool(guest, span_of("rmdir " REVIEW_CHECKOUT), NULL, NULL, err))
        return false;
    /* Which of those a fork may read is for each repository's own base to say. */
    if (layer->repositories.len > 0)
        return error_set(err, ERR_REFUSED, "`tools` reads %s", layer->repositories.items[0]);
    return keep(w, TAKE(guest), layer, path, err);
}

static struct layer *load_tools(const struct review *review, const char *path)
{
    AUTO(layer) layer = layer_read(review, path);
    bool is_sound = layer != NULL && layer->commit == NULL &&
                    layer_load(review, review->config->image, path, layer);
    return is_sound ? TAKE(layer) : NULL;
}

/* *out stays NULL if the plan's tools are not worth a layer. */
static bool provide_tools(const struct warming *w, struct layer **out, struct error *err)
{
    AUTO_FREE char *stem = layer_stem(w->review, w->plan, STEP_TOOLS);
    if (stem == NULL)
        return true;
    AUTO_FREE char *folder = layer_folder(w->review, STEP_TOOLS);
    AUTO_FREE char *lock_file = xasprintf("%s.lock", stem);
    AUTO_FD lock = -1;
    if (!fs_make_dirs(folder, 0700, err) || !lock_path(lock_file, w->review->by, &lock, err))
        return false;
    *out = load_tools(w->review, stem);
    if (*out != NULL)
        return true;
    if (has_failed_here(w, stem))
        return error_set(err, ERR_INVALID, "the tools could not be kept at the last try");
    if (!note_outcome(w, stem, build_tools(w, stem, err), err))
        return false;
    *out = load_tools(w->review, stem);
    return *out != NULL || error_set(err, ERR_SYSTEM, "the tools that were kept do not load");
}

/* Not in a child of `fetched`, whose disk may hold traces of other branches. */
static bool check_out(const struct warming *w, const struct layer *tools, struct guest **out,
                      struct error *err)
{
    const struct review *review = w->review;
    AUTO(guest) source = NULL;
    AUTO_FD file = -1;
    if (!guest_start(review, review->fetched, TIER_TASK, "pack", &source, err) ||
        !transfer_send_all(source, &file, err))
        return false;
    guest_free(TAKE(source));
    struct snapshot *parent = tools != NULL ? tools->snapshot : review->template;
    return guest_start_to_save(review, parent, TIER_TASK, "warm:base", out, err) &&
           transfer_receive_all(*out, file, err) && parts_check_out(*out, SIDE_BASE, err) &&
           guest_set_env(*out, w->plan->env, err);
}

static void inherit_tools(struct layer *layer, struct layer *tools)
{
    layer->made_ms = tools->made_ms;
    *ARRAY_PUSH(layer->steps, layer->step_count) = tools->steps[STEP_TOOLS];
    tools->steps[STEP_TOOLS] = (struct layer_step){0};
}

static void give_up_on_inputs(struct layer *layer, const char *why)
{
    buf_truncate(&layer->inputs, 0);
    buf_addf(&layer->inputs, "*%s", why);
}

static bool run_setup(const struct warming *w, struct guest *guest, struct layer *layer,
                      struct error *err)
{
    AUTO_FREE char *command = NULL;
    gateway_session_forget_answers(guest_gateway(guest));
    if (!transfer_start_recording(guest, plan_command(w->plan, STEP_SETUP), &command, err) ||
        !add_step(w, guest, command, layer, err) ||
        !transfer_take_recording(guest, &layer->inputs, err))
        return false;
    if (!gateway_session_answers(guest_gateway(guest), &layer->answers))
        give_up_on_inputs(layer, "makes downloads that cannot be checked, as with git");
    return true;
}

static bool build_base(const struct warming *w, struct layer *tools, const char *stem,
                       struct error *err)
{
    const struct review *review = w->review;
    AUTO(layer) layer = layer_new();
    AUTO(guest) guest = NULL;
    layer->commit = xstrdup(review->base_tip);
    if (!check_out(w, tools, &guest, err))
        return false;
    if (tools != NULL)
        inherit_tools(layer, tools);
    else if (!add_step(w, guest, plan_command(w->plan, STEP_TOOLS), layer, err))
        return false;
    if (!run_setup(w, guest, layer, err))
        return false;

    struct span inputs = buf_span(&layer->inputs);
    write_mark(stem, LAYER_INPUTS_MARK, inputs);
    if (layer_inputs_are_unknown(inputs))
        return error_set(err, ERR_REFUSED, "`setup` %.*s",
                         SPAN_ARG(span_head(span_tail(inputs, inputs.len - 1), KIB / 4)));
    if (!gateway_answers_hold(review->gateway, &layer->answers, review->by))
        return error_set(err, ERR_REFUSED, "a registry gives `setup` another answer each time");
    AUTO_FREE char *path = xasprintf("%s-%s", stem, layer->commit);
    return keep(w, TAKE(guest), layer, path, err);
}

static bool has_base(const struct warming *w)
{
    const struct layer *found = layers_find(sides_layers(w->choice->sides), STEP_COUNT);
    return found != NULL && found->commit != NULL;
}

bool warm_build(const struct choice *choice, struct error *err)
{
    const struct warming w = {choice->review, choice, choice->plans[SIDE_BASE]};
    AUTO_FREE char *stem = layer_stem(w.review, w.plan, STEP_SETUP);
    AUTO(layer) tools = NULL;
    if (!check_room(&w, err) || !planner_find_registries(w.review, err))
        return false;
    if (!provide_tools(&w, &tools, err))
        return stem != NULL && note_outcome(&w, stem, false, err);
    if (stem == NULL || w.review->parts->has_submodules || w.review->parts->has_lfs || has_base(&w))
        return true;
    if (has_failed_here(&w, stem) || layer_is_in_vain(w.review, stem))
        return error_set(err, ERR_REFUSED, "the last try failed, and it is too soon for another");
    return note_outcome(&w, stem, build_base(&w, tools, stem, err), err);
}
