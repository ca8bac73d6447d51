#include "app/worker/events/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "app/worker/events/chat.h"
#include "app/worker/events/dismiss.h"
#include "app/worker/publish/publish.h"
#include "base/log.h"

struct given_command {
    struct task *task;
    const struct origin *origin;
    const struct event *event;
    char key[256];                /* names the comment or the button press */
    char failed_run[RUN_ID_SIZE]; /* what came of it last time, if it is redelivered */
    struct chat_command command;
    struct github_pull pull;
    struct pull_state state;
    struct dismissal dismissal;
    bool has_dismissed;
};

static void given_command_release(struct given_command *given)
{
    chat_command_release(&given->command);
    github_pull_release(&given->pull);
}
#define AUTO_GIVEN_COMMAND __attribute__((cleanup(given_command_release))) struct given_command

static bool ignore(const struct given_command *given, const char *why, struct error *err)
{
    log_info("ignoring %s: %s", given->event->sender, why);
    return task_finish(given->task, NULL, NULL, err);
}

/* A command is carried out once, under any number of delivery ids, unless its run failed. */
static bool is_outstanding(struct given_command *given, bool *out, struct error *err)
{
    struct db *db = given->task->worker->db;
    bool handled = false;
    char run_id[RUN_ID_SIZE];
    if (!pulls_find_command(db, given->key, &handled, run_id, err))
        return false;
    *out = !handled;
    if (!run_id[0])
        return true;

    AUTO_RUN run = {0};
    if (!runs_get(db, run_id, &run, err))
        return err->kind == ERR_NOT_FOUND;
    *out = run.state == RUN_FAILED;
    memcpy(given->failed_run, run_id, sizeof run_id);
    return true;
}

/* Sets *why if the command is to be ignored. Strangers get no reply, or they
 * could use up the App's allowance of comments. */
static bool find_reason_to_ignore(struct given_command *given, const char **why, struct error *err)
{
    bool outstanding = false, can_write = false;
    if (!is_outstanding(given, &outstanding, err))
        return false;
    if (!outstanding) {
        *why = "the command has been handled";
        return true;
    }
    if (!github_user_can_write(given->task->repo, given->event->sender, &can_write, err))
        return false;
    if (!can_write)
        *why = "only people with write access give commands";
    return true;
}

static bool note_handled(struct db *db, void *context, struct error *err)
{
    const struct given_command *given = context;
    return pulls_note_command(db, given->key, "", err);
}

static bool lock_pull(struct db *db, void *context, struct error *err)
{
    struct given_command *given = context;
    return schedule_lock(db, given->origin, &given->pull, &given->state, err);
}

static void describe_reply(const struct given_command *given, struct run_spec *spec)
{
    const struct event_comment *comment = &given->event->comment;
    spec->comment = comment->id;
    spec->thread = comment->thread_id;

    /* "Why is this needed?" means nothing without the place where it was asked. */
    AUTO_BUF text = BUF_INIT(MIB);
    buf_add_str(&text, given->command.argument);
    if (given->command.verb == CHAT_ASK && comment->thread_id) {
        buf_addf(&text, "\n\nThis was asked in a thread on %s", comment->path);
        if (comment->line > 0)
            buf_addf(&text, ", line %" PRId64, comment->line);
    }
    spec->text = codec_text(buf_span(&text));
}

static bool start_run(struct db *db, const struct given_command *given,
                      char run_id[static RUN_ID_SIZE], struct error *err)
{
    enum chat_verb verb = given->command.verb;
    AUTO_RUN_SPEC spec = {0};
    if (verb == CHAT_REVIEW || verb == CHAT_REVIEW_FULL) {
        spec.full = verb == CHAT_REVIEW_FULL;
        spec.agent = codec_optional(given->command.argument);
        return schedule_command(db, given->origin, &given->pull, RUN_REVIEW, &spec, run_id, err);
    }

    bool queued = false;
    memcpy(run_id, given->failed_run, RUN_ID_SIZE);
    if (run_id[0] && !schedule_republish(db, given->origin, run_id, &queued, err))
        return false;
    if (queued)
        return true;
    describe_reply(given, &spec);
    return schedule_command(db, given->origin, &given->pull,
                            verb == CHAT_ASK ? RUN_ASK : RUN_COMMAND, &spec, run_id, err);
}

static bool change_schedule(struct db *db, const struct given_command *given,
                            char run_id[static RUN_ID_SIZE], struct error *err)
{
    struct pull_key key = {given->origin->repository_id, given->pull.number};
    switch (given->command.verb) {
    case CHAT_CANCEL:
        return schedule_cancel(db, key, err);
    case CHAT_PAUSE:
        return pulls_set_paused(db, key, true, err);
    case CHAT_RESUME:
        return pulls_set_paused(db, key, false, err) &&
               schedule_follow(db, given->origin, &given->pull, false, TRIGGER_RESUME, err);
    default:
        return start_run(db, given, run_id, err);
    }
}

static bool carry_out(struct db *db, void *context, struct error *err)
{
    struct given_command *given = context;
    char run_id[RUN_ID_SIZE] = "";
    return lock_pull(db, given, err) && change_schedule(db, given, run_id, err) &&
           pulls_note_command(db, given->key, run_id, err);
}

static bool runs_code(enum chat_verb verb)
{
    return verb == CHAT_REVIEW || verb == CHAT_REVIEW_FULL || verb == CHAT_ASK || verb == CHAT_RUN;
}

/* A comment names no commit. It approves the head that its author could see, so
 * a stranger must not be able to slip another in before we look. */
static const char *find_refusal(const struct given_command *given)
{
    bool has_changed = given->pull.fork && given->state.head_ms > given->event->comment.created_ms;
    if (given->command.verb == CHAT_DISMISS && (has_changed || !given->pull.open))
        return "This pull request is closed, or changed after your comment, so nothing was "
               "dismissed.";
    if (!runs_code(given->command.verb))
        return NULL;
    if (!given->pull.open)
        return "This pull request is closed, so nothing was run.";
    if (has_changed)
        return "This pull request changed after your comment, so nothing was run. "
               "Look at its latest commit, then give the command again.";
    return NULL;
}

static struct command_comment comment_of(const struct given_command *given)
{
    const struct event *event = given->event;
    return (struct command_comment){event->pull_number, event->comment.id,
                                    event->comment.thread_id};
}

/* A courtesy, which must not hold up the command. */
static void react(const struct given_command *given, enum github_reaction reaction)
{
    struct error err = {0};
    if (!reply_with_reaction(given->task->repo, comment_of(given), reaction, &err))
        log_warn("acknowledging the command: %s", err.message);
}

static bool apply_dismissal(struct db *db, void *context, struct error *err)
{
    struct given_command *given = context;
    if (!lock_pull(db, given, err) || !dismiss_apply(db, given->origin, &given->pull,
                                                     &given->dismissal, &given->has_dismissed, err))
        return false;
    return !given->has_dismissed || note_handled(db, given, err);
}

static bool dismiss(struct given_command *given, struct error *err)
{
    struct task *task = given->task;
    struct command_comment to = comment_of(given);
    if (!dismiss_read(task->repo, to.pull, to.thread_id, given->command.argument, &given->dismissal,
                      err) ||
        !task_commit(task, apply_dismissal, given, err))
        return false;
    react(given, given->has_dismissed ? GITHUB_THUMBS_UP : GITHUB_CONFUSED);
    const char *advice = "That names no finding that stands. Reply in a finding's thread, or write "
                         "`/glovebox dismiss PATH:LINE REASON` in the conversation. A broken check "
                         "cannot be dismissed.";
    if (!given->has_dismissed && !reply_with_text(task->repo, to, advice, err))
        return false;
    return task_finish(task, note_handled, given, err);
}

static bool answer_command(struct given_command *given, struct error *err)
{
    struct task *task = given->task;
    enum chat_verb verb = given->command.verb;
    if (verb == CHAT_HELP || verb == CHAT_UNKNOWN) {
        react(given, verb == CHAT_HELP ? GITHUB_THUMBS_UP : GITHUB_CONFUSED);
        return reply_with_help(task->repo, comment_of(given), given->command.argument, err) &&
               task_finish(task, note_handled, given, err);
    }

    if (!github_get_pull(task->repo, given->event->pull_number, &given->pull, err) ||
        !task_commit(task, lock_pull, given, err))
        return false;
    const char *refusal = find_refusal(given);
    if (refusal) {
        react(given, GITHUB_CONFUSED);
        return reply_with_text(task->repo, comment_of(given), refusal, err) &&
               task_finish(task, note_handled, given, err);
    }
    if (verb == CHAT_DISMISS)
        return dismiss(given, err);
    react(given, runs_code(verb) ? GITHUB_EYES : GITHUB_THUMBS_UP);
    return task_finish(task, carry_out, given, err);
}

bool commands_on_comment(struct task *task, const struct origin *origin, const struct event *event,
                         struct error *err)
{
    AUTO_GIVEN_COMMAND given = {.task = task, .origin = origin, .event = event};
    snprintf(given.key, sizeof given.key, "%s:%" PRId64 ":%" PRId64, task->job.event,
             event->repository_id, event->comment.id);

    const char *slug = NULL, *why = NULL;
    if (!github_app_slug(task->worker->app, &slug, err))
        return false;
    if (!chat_may_address(event->comment.body, slug))
        return task_finish(task, NULL, NULL, err);
    if (!find_reason_to_ignore(&given, &why, err))
        return false;
    if (why)
        return ignore(&given, why, err);

    given.command = chat_parse(event->comment.body, slug);
    if (given.command.verb == CHAT_NONE)
        return ignore(&given, "the command is quoted, or is code", err);
    return answer_command(&given, err);
}

/* The run whose check was pressed. Its id stays empty if the record is gone. */
static bool find_pressed_run(struct db *db, const struct event *event, struct run *out,
                             struct error *err)
{
    if (event->external_id && runs_get(db, event->external_id, out, err) &&
        out->repository_id == event->repository_id && strcmp(out->head, event->head) == 0)
        return true;
    run_release(out);
    if (!runs_latest_of_commit(db, RUN_REVIEW, event->repository_id, event->head, out, err))
        return false;
    return out->id[0] ||
           runs_latest_of_commit(db, RUN_MERGE, event->repository_id, event->head, out, err);
}

struct merge_rerun {
    struct given_command *given;
    const struct run_spec *spec;
};

static bool repeat_merge(struct db *db, void *context, struct error *err)
{
    const struct merge_rerun *m = context;
    return schedule_merge(db, m->given->origin, m->given->event->head, m->spec, true, err) &&
           note_handled(db, m->given, err);
}

static bool has_pressed_head(const struct given_command *given)
{
    return given->pull.open && strcmp(given->pull.head_sha, given->event->head) == 0;
}

/* On a fork's commit, GitHub names no pull request. And the one whose check was
 * pressed may have been closed, while another has the same head. */
static bool repeat_review(struct given_command *given, int64_t known_number, struct error *err)
{
    struct github_repo *repo = given->task->repo;
    int64_t number = known_number ? known_number : given->event->pull_number;
    if (number && !github_get_pull(repo, number, &given->pull, err))
        return false;
    if (!has_pressed_head(given)) {
        bool found = github_find_pull(repo, given->event->head, &number, err);
        if (!found && err->kind != ERR_NOT_FOUND)
            return false;
        if (found && !github_get_pull(repo, number, &given->pull, err))
            return false;
    }
    if (!has_pressed_head(given))
        return ignore(given, "the commit is not the head of an open pull request", err);
    given->command.verb = CHAT_REVIEW;
    return task_finish(given->task, carry_out, given, err);
}

bool commands_on_rerun(struct task *task, const struct origin *origin, const struct event *event,
                       struct error *err)
{
    AUTO_GIVEN_COMMAND given = {.task = task, .origin = origin, .event = event};
    snprintf(given.key, sizeof given.key, "delivery:%s", task->job.delivery);

    const char *why = NULL;
    if (!find_reason_to_ignore(&given, &why, err))
        return false;
    if (why)
        return ignore(&given, why, err);

    AUTO_RUN pressed = {0};
    if (!find_pressed_run(task->worker->db, event, &pressed, err))
        return false;
    if (pressed.kind == RUN_MERGE) {
        struct merge_rerun m = {&given, &pressed.spec};
        return task_finish(task, repeat_merge, &m, err);
    }
    return repeat_review(&given, pressed.pull_number, err);
}
