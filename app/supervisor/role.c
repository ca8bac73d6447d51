#include "app/supervisor/role.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "app/store/inbox/inbox.h"
#include "app/store/work/schema.h"
#include "app/web/web.h"
#include "app/worker/health.h"
#include "app/worker/worker.h"
#include "base/frame.h"
#include "base/log.h"

static unsigned users_of(const char *role)
{
    if (strcmp(role, ROLE_WORKER) == 0)
        return FOR_WORKER | FOR_REVIEW;
    return strcmp(role, ROLE_WEB) == 0 ? FOR_WEB : FOR_STATUS;
}

void role_add_startup(struct buf *out, const char *role, const struct settings *settings,
                      bool supervised, bool linked)
{
    AUTO_JSON startup = json_object();
    json_put(startup, "settings", settings_share(settings, users_of(role)));
    json_put_bool(startup, "supervised", supervised);
    json_put_bool(startup, "linked", linked);
    json_add_to_buf(out, startup);
}

sigset_t role_block_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return set;
}

int role_cannot_start(const struct error *why)
{
    log_error("%s", why->message);
    return ROLE_CANNOT_START;
}

struct role {
    const char *name;
    struct settings *settings;
    bool supervised;
    int link_fd;
};

static bool read_startup(struct role *role, struct error *err)
{
    AUTO_BUF body = BUF_INIT(ROLE_STARTUP_MAX_BYTES);
    AUTO_JSON startup = NULL;
    uint32_t type = 0;
    if (!frame_read(ROLE_CHANNEL_FD, DEADLINE_NEVER, &type, &body, err) ||
        !json_parse(buf_span(&body), &startup, err))
        return error_wrap(err, ROLE_COMMAND " is for `glovebox serve` to run");
    role->settings = settings_import(json_at(startup, "settings"));
    role->supervised = json_true_at(startup, "supervised");
    role->link_fd = json_true_at(startup, "linked") ? ROLE_LINK_FD : -1;
    if (role->link_fd >= 0)
        fcntl(role->link_fd, F_SETFD, FD_CLOEXEC);

    /* If the supervisor is dead already, no ROLE_GO will come. */
    if (role->supervised)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return settings_check(role->settings, "LOG_", err);
}

/* Until this, an error is one plain line. After it, there is a log. */
static bool await_go(const struct role *role, struct error *err)
{
    AUTO_FD channel = ROLE_CHANNEL_FD;
    AUTO_BUF body = BUF_INIT(0);
    uint32_t type = 0;
    if (role->supervised && (!frame_write(channel, ROLE_READY, span_of(""), DEADLINE_NEVER, err) ||
                             !frame_read(channel, DEADLINE_NEVER, &type, &body, err)))
        return error_wrap(err, "the %s process lost its supervisor", role->name);
    return settings_start_logging(role->settings, role->name, err);
}

static int run_web(const struct role *role)
{
    struct error err = {0};
    AUTO(web) web = NULL;
    if (!web_open(role->settings, strcmp(role->name, ROLE_WEB) == 0, role->link_fd, &web, &err) ||
        !await_go(role, &err))
        return role_cannot_start(&err);

    /* Ctrl-C reaches every process. The supervisor decides who stops first. */
    web_run(web, !role->supervised);
    return 0;
}

static bool prepare_database(const struct settings *settings, struct error *err)
{
    AUTO(db) db = NULL;
    AUTO(inbox_reader) inbox = NULL;
    return db_open(settings, &work_schema, DB_WRITE, &db, err) &&
           inbox_reader_open(settings, db, &inbox, err);
}

static int run_worker(const struct role *role)
{
    struct error err = {0};
    AUTO(health_reporter) reporter = NULL;
    if (!worker_check_settings(role->settings, &err) || !prepare_database(role->settings, &err) ||
        !await_go(role, &err))
        return role_cannot_start(&err);
    if (role->link_fd >= 0 &&
        !health_reporter_start(role->settings, role->link_fd, &reporter, &err))
        return role_cannot_start(&err);
    return worker_main(role->settings);
}

int role_main(const char *name)
{
    role_block_signals();

    /* Else ps would show "exe". */
    AUTO_FREE char *title = xasprintf("glovebox-%s", name);
    prctl(PR_SET_NAME, title);

    struct error err = {0};
    struct role role = {.name = name};
    int status = ROLE_CANNOT_START;
    if (!read_startup(&role, &err))
        role_cannot_start(&err);
    else
        status = strcmp(name, ROLE_WORKER) == 0 ? run_worker(&role) : run_web(&role);
    settings_free(role.settings);
    return status;
}
