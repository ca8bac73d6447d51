#include "app/supervisor/role.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "app/broker/broker.h"
#include "app/github/app/signing.h"
#include "app/protocol/link.h"
#include "app/signer/signer.h"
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
    if (strcmp(role, ROLE_SIGNER) == 0)
        return FOR_SIGNER;
    return strcmp(role, ROLE_WEB) == 0 ? FOR_WEB : FOR_STATUS;
}

/* Steals `settings`. */
static void add_startup(struct buf *out, json_t *settings, bool supervised, bool linked)
{
    AUTO_JSON startup = json_object();
    json_put(startup, "settings", settings);
    json_put_bool(startup, "supervised", supervised);
    json_put_bool(startup, "linked", linked);
    json_add_to_buf(out, startup);
}

void role_add_startup(struct buf *out, const char *role, const struct settings *settings,
                      bool supervised, bool linked)
{
    add_startup(out, settings_share(settings, users_of(role)), supervised, linked);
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

static bool read_startup(struct buf *body, struct error *err)
{
    uint32_t type = 0;
    return frame_read(ROLE_CHANNEL_FD, DEADLINE_NEVER, &type, body, err) ||
           error_wrap(err, ROLE_NOT_BY_HAND);
}

static bool take_startup(struct role *role, struct span text, struct error *err)
{
    AUTO_JSON startup = NULL;
    if (!json_parse(text, &startup, err))
        return false;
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

static bool start_role(struct role *role, struct error *err)
{
    AUTO_BUF startup = BUF_INIT(ROLE_STARTUP_MAX_BYTES);
    return read_startup(&startup, err) && take_startup(role, buf_span(&startup), err);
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

static bool receives(const struct role *role)
{
    return strcmp(role->name, ROLE_WEB) == 0;
}

/* The broker reads the role's settings, and passes on all but the database's. */
static int run_broker(struct role *role, struct broker_links links)
{
    prctl(PR_SET_NAME, "glovebox-broker");
    struct error failure = {0};
    bool started =
        start_role(role, &failure) && settings_start_logging(role->settings, "broker", &failure);
    AUTO_BUF startup = BUF_INIT(ROLE_STARTUP_MAX_BYTES);
    if (started) {
        json_t *share = settings_share(role->settings, users_of(role->name));
        json_object_del(share, "DATABASE_URL");
        json_object_del(share, "DATABASE_URL_FILE");
        add_startup(&startup, share, role->supervised, role->link_fd >= 0);
        close(ROLE_CHANNEL_FD);
        fd_close(&role->link_fd);
    }

    /* The web process reports a failure to start, its own or this one. */
    struct error err = {0};
    if (!link_answer(links.inbox, buf_span(&startup), started ? NULL : &failure, &err) || !started)
        return 0;
    if (broker_serve(role->settings, links, receives(role), &err))
        return 0;
    log_error("%s", err.message);
    return 1;
}

static int run_web(struct role *role, struct broker_links broker)
{
    struct error err = {0};
    AUTO_BUF startup = BUF_INIT(ROLE_STARTUP_MAX_BYTES);
    AUTO(web) web = NULL;
    if (!link_await(broker.inbox, &startup, &err) ||
        !take_startup(role, buf_span(&startup), &err) ||
        !web_open(role->settings, receives(role), broker, role->link_fd, &web, &err) ||
        !await_go(role, &err))
        return role_cannot_start(&err);

    /* Ctrl-C reaches every process. The supervisor decides who stops first. */
    web_run(web, !role->supervised);
    return 0;
}

static void close_links(struct broker_links *links)
{
    fd_close(&links->inbox);
    fd_close(&links->certificate);
}
#define AUTO_LINKS __attribute__((cleanup(close_links))) struct broker_links

/* They part before either has read a secret. A fork, unlike a new program, costs little memory. */
static int run_web_and_broker(struct role *role)
{
    struct error err = {0};
    AUTO_LINKS webs = {-1, -1, NULL};
    AUTO_LINKS brokers = {-1, -1, NULL};
    if (!io_socketpair(&webs.inbox, &brokers.inbox, &err) ||
        !io_socketpair(&webs.certificate, &brokers.certificate, &err))
        return role_cannot_start(&err);
    webs.bodies = brokers.bodies = mmap(NULL, BROKER_MAX_BODY_BYTES, PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (webs.bodies == MAP_FAILED) {
        error_record_errno(&err, "cannot share memory with the broker");
        return role_cannot_start(&err);
    }
    pid_t child = fork();
    if (child < 0) {
        error_record_errno(&err, "cannot start the broker");
        return role_cannot_start(&err);
    }
    close_links(child == 0 ? &webs : &brokers);
    return child == 0 ? run_broker(role, brokers) : run_web(role, webs);
}

static bool prepare_database(const struct settings *settings, struct error *err)
{
    AUTO(db) db = NULL;
    AUTO(inbox_reader) inbox = NULL;
    return db_open(settings, &work_schema, DB_WRITE, &db, err) &&
           inbox_reader_open(settings, db, &inbox, err);
}

static int run_worker(struct role *role)
{
    struct error err = {0};
    AUTO(health_reporter) reporter = NULL;
    fcntl(ROLE_SIGNER_FD, F_SETFD, FD_CLOEXEC);
    github_use_signer(ROLE_SIGNER_FD);
    if (!start_role(role, &err) || !worker_check_settings(role->settings, &err) ||
        !prepare_database(role->settings, &err) || !await_go(role, &err))
        return role_cannot_start(&err);
    if (role->link_fd >= 0 &&
        !health_reporter_start(role->settings, role->link_fd, &reporter, &err))
        return role_cannot_start(&err);
    return worker_main(role->settings);
}

/* It ends with the worker. A key that cannot be used shows in the worker's first request. */
static int run_signer(struct role *role)
{
    struct error err = {0};
    AUTO_BUF text = BUF_INIT(ROLE_STARTUP_MAX_BYTES);
    AUTO_JSON startup = NULL;
    if (!signer_confine(&err) || !read_startup(&text, &err) ||
        !json_parse(buf_span(&text), &startup, &err))
        return role_cannot_start(&err);
    role->settings = settings_import(json_at(startup, "settings"));
    if (!frame_write(ROLE_CHANNEL_FD, ROLE_READY, span_of(""), DEADLINE_NEVER, &err))
        return role_cannot_start(&err);
    close(ROLE_CHANNEL_FD);

    log_init(role->name, LOG_LEVEL_ERROR);
    if (signer_serve(role->settings, ROLE_SIGNER_FD, &err))
        return 0;
    log_error("%s", err.message);
    return 1;
}

static int run_role(struct role *role)
{
    if (strcmp(role->name, ROLE_WORKER) == 0)
        return run_worker(role);
    return strcmp(role->name, ROLE_SIGNER) == 0 ? run_signer(role) : run_web_and_broker(role);
}

int role_main(const char *name)
{
    role_block_signals();

    /* Else ps would show "exe". */
    AUTO_FREE char *title = xasprintf("glovebox-%s", name);
    prctl(PR_SET_NAME, title);

    if (fcntl(ROLE_CHANNEL_FD, F_GETFD) < 0) {
        log_error(ROLE_NOT_BY_HAND);
        return ROLE_CANNOT_START;
    }
    struct role role = {.name = name};
    int status = run_role(&role);
    settings_free(role.settings);
    return status;
}
