#include "app/worker/events/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "app/worker/events/chat.h"
#include "app/worker/publish/publish.h"
#include "base/log.h"

struct order {
    struct task *task;
    const struct origin *origin;
    const struct event *event;
    char key[256];                /* names the comment or the button press */
    char failed_run[RUN_ID_SIZE]; /* what came of it last time, if it is redelivered */
    struct chat_command command;
    struct github_pull pull;
    struct pull_state state;
};

static void order_release(struct order *order)
{
    chat_command_release(&order->command);
    github_pull_release(&order->pull);
}
#define AUTO_ORDER __attribute__((cleanup(order_release))) struct order

static bool ignore(const struct order *order, const char *why, struct error *err)
{
    log_info("ignoring %s: %s", order->event->sender, why);
    return task_finish(order->task, NULL, NULL, err);
}

/* A command is obeyed once, under however many delivery ids it comes, unless its run failed. */
static bool is_outstanding(struct order *order, bool *out, struct error *err)
{
    struct db *db = order->task->worker->db;
    bool obeyed = false;
    char run_id[RUN_ID_SIZE];
    if (!pulls_find_command(db, order->key, &obeyed, run_id, err))
        return false;
    *out = !obeyed;
    if (!run_id[0])
        return true;

    AUTO_RUN run = {0};
    if (!runs_get(db, run_id, &run, err))
        return err->kind == ERR_NOT_FOUND;
    *out = run.state == RUN_FAILED;
    memcpy(order->failed_run, run_id, sizeof run_id);
    return true;
}

/* Sets *why unless the order is to be obeyed. Strangers get no reply, or they
 * could use up the App's allowance of comments. */
static bool screen(struct order *order, const char **why, struct error *err)
{
    bool outstanding = false, can_write = false;
    if (!is_outstanding(order, &outstanding, err))
        return false;
    if (!outstanding) {
        *why = "the command has been obeyed";
        return true;
    }
    if (!github_user_can_write(order->task->repo, order->event->sender, &can_write, err))
        return false;
    if (!can_write)
        *why = "only people with write access give commands";
    return true;
}

static bool note_obeyed(struct db *db, void *context, struct error *err)
{
    const struct order *order = context;
    return pulls_note_command(db, order->key, "", err);
}

static bool lock_pull(struct db *db, void *context, struct error *err)
{
    struct order *order = context;
    return plan_lock(db, order->origin, &order->pull, &order->state, err);
}

static void add_reply_orders(const struct order *order, json_t *orders)
{
    const struct event_comment *comment = &order->event->comment;
    json_put_int(orders, "comment", comment->id);
    json_put_int(orders, "thread", comment->thread_id);

    /* "Why is this needed?" means nothing without the place where it was asked. */
    AUTO_BUF text = BUF_INIT(MIB);
    buf_add_str(&text, order->command.argument);
    if (order->command.verb == CHAT_ASK && comment->thread_id) {
        buf_addf(&text, "\n\nThis was asked in a thread on %s", comment->path);
        if (comment->line > 0)
            buf_addf(&text, ", line %" PRId64, comment->line);
    }
    json_put(orders, "text", json_text(buf_span(&text)));
}

static bool start_run(struct db *db, const struct order *order, char run_id[static RUN_ID_SIZE],
                      struct error *err)
{
    enum chat_verb verb = order->command.verb;
    AUTO_JSON orders = json_object();
    if (verb == CHAT_REVIEW || verb == CHAT_REVIEW_FULL) {
        json_put_bool(orders, "full", verb == CHAT_REVIEW_FULL);
        json_put_str(orders, "agent", order->command.argument);
        return plan_command(db, order->origin, &order->pull, RUN_REVIEW, orders, run_id, err);
    }

    bool queued = false;
    memcpy(run_id, order->failed_run, RUN_ID_SIZE);
    if (run_id[0] && !plan_republish(db, order->origin, run_id, &queued, err))
        return false;
    add_reply_orders(order, orders);
    return queued || plan_command(db, order->origin, &order->pull,
                                  verb == CHAT_ASK ? RUN_ASK : RUN_COMMAND, orders, run_id, err);
}

static bool change_plans(struct db *db, const struct order *order, char run_id[static RUN_ID_SIZE],
                         struct error *err)
{
    struct pull_key key = {order->origin->repository_id, order->pull.number};
    switch (order->command.verb) {
    case CHAT_CANCEL:
        return plan_cancel(db, key, err);
    case CHAT_PAUSE:
        return pulls_set_paused(db, key, true, err);
    case CHAT_RESUME:
        return pulls_set_paused(db, key, false, err) &&
               plan_follow(db, order->origin, &order->pull, false, PLAN_RESUME, 0, err);
    default:
        return start_run(db, order, run_id, err);
    }
}

static bool carry_out(struct db *db, void *context, struct error *err)
{
    struct order *order = context;
    char run_id[RUN_ID_SIZE] = "";
    return lock_pull(db, order, err) && change_plans(db, order, run_id, err) &&
           pulls_note_command(db, order->key, run_id, err);
}

static bool runs_code(enum chat_verb verb)
{
    return verb == CHAT_REVIEW || verb == CHAT_REVIEW_FULL || verb == CHAT_ASK || verb == CHAT_RUN;
}

/* A comment names no commit. It approves the head that its author could see, so
 * a stranger must not be able to slip another in before we look. */
static const char *find_objection(const struct order *order)
{
    if (!runs_code(order->command.verb))
        return NULL;
    if (!order->pull.open)
        return "This pull request is closed, so nothing was run.";
    if (order->pull.fork && order->state.head_ms > order->event->comment.created_ms)
        return "This pull request changed after your comment, so nothing was run. "
               "Look at its latest commit, then give the command again.";
    return NULL;
}

static struct github_comment comment_of(const struct order *order)
{
    const struct event *event = order->event;
    return (struct github_comment){event->pull_number, event->comment.id, event->comment.thread_id};
}

/* A courtesy, which must not hold up the command. */
static void react(const struct order *order, enum github_reaction reaction)
{
    struct error err = {0};
    if (!github_react(order->task->repo, comment_of(order), reaction, &err))
        log_warn("acknowledging the command: %s", err.message);
}

static bool answer_command(struct order *order, struct error *err)
{
    struct task *task = order->task;
    enum chat_verb verb = order->command.verb;
    if (verb == CHAT_HELP || verb == CHAT_UNKNOWN) {
        react(order, verb == CHAT_HELP ? GITHUB_THUMBS_UP : GITHUB_CONFUSED);
        return github_reply_help(task->repo, comment_of(order), order->command.argument, err) &&
               task_finish(task, note_obeyed, order, err);
    }

    if (!github_get_pull(task->repo, order->event->pull_number, &order->pull, err) ||
        !task_commit(task, lock_pull, order, err))
        return false;
    const char *objection = find_objection(order);
    if (objection) {
        react(order, GITHUB_CONFUSED);
        return github_reply_text(task->repo, comment_of(order), objection, err) &&
               task_finish(task, note_obeyed, order, err);
    }
    react(order, runs_code(verb) ? GITHUB_EYES : GITHUB_THUMBS_UP);
    return task_finish(task, carry_out, order, err);
}

bool obey_comment(struct task *task, const struct origin *origin, const struct event *event,
                  struct error *err)
{
    AUTO_ORDER order = {.task = task, .origin = origin, .event = event};
    snprintf(order.key, sizeof order.key, "%s:%" PRId64 ":%" PRId64, task->job.event,
             event->repository_id, event->comment.id);

    const char *slug = NULL, *why = NULL;
    if (!github_app_slug(task->worker->app, &slug, err))
        return false;
    if (!chat_may_address(event->comment.body, slug))
        return task_finish(task, NULL, NULL, err);
    if (!screen(&order, &why, err))
        return false;
    if (why)
        return ignore(&order, why, err);

    order.command = chat_parse(event->comment.body, slug);
    if (order.command.verb == CHAT_NONE)
        return ignore(&order, "the command is quoted, or is code", err);
    return answer_command(&order, err);
}

/* The run whose check was pressed. Its id stays empty if the record is gone. */
static bool find_pressed_run(struct db *db, const struct event *event, struct run *out,
                             struct error *err)
{
    if (event->external_id && runs_get(db, event->external_id, out, err) &&
        out->repository_id == event->repository_id && strcmp(out->head, event->head) == 0)
        return true;
    run_release(out);
    return runs_latest_of_commit(db, RUN_REVIEW, event->repository_id, event->head, out, err) &&
           (out->id[0] ||
            runs_latest_of_commit(db, RUN_MERGE, event->repository_id, event->head, out, err));
}

struct merge_order {
    struct order *order;
    const char *base;
};

static bool repeat_merge(struct db *db, void *context, struct error *err)
{
    const struct merge_order *m = context;
    return plan_merge(db, m->order->origin, m->order->event->head, m->base, true, err) &&
           note_obeyed(db, m->order, err);
}

/* On a fork's commit, GitHub names no pull request. */
static bool repeat_review(struct order *order, int64_t known_number, struct error *err)
{
    struct github_repo *repo = order->task->repo;
    int64_t number = known_number ? known_number : order->event->pull_number;
    if (!number && !github_find_pull(repo, order->event->head, &number, err))
        return err->kind == ERR_NOT_FOUND && ignore(order, "no pull request has that head", err);
    if (!github_get_pull(repo, number, &order->pull, err))
        return false;
    if (!order->pull.open || strcmp(order->pull.head_sha, order->event->head) != 0)
        return ignore(order, "the commit is no longer the head of an open pull request", err);
    order->command.verb = CHAT_REVIEW;
    return task_finish(order->task, carry_out, order, err);
}

bool obey_rerun(struct task *task, const struct origin *origin, const struct event *event,
                struct error *err)
{
    AUTO_ORDER order = {.task = task, .origin = origin, .event = event};
    snprintf(order.key, sizeof order.key, "delivery:%s", task->job.delivery);

    const char *why = NULL;
    if (!screen(&order, &why, err))
        return false;
    if (why)
        return ignore(&order, why, err);

    AUTO_RUN pressed = {0};
    if (!find_pressed_run(task->worker->db, event, &pressed, err))
        return false;
    if (pressed.kind == RUN_MERGE) {
        struct merge_order m = {&order, json_str_at(pressed.orders, "base")};
        return task_finish(task, repeat_merge, &m, err);
    }
    return repeat_review(&order, pressed.pull_number, err);
}
