#include "app/broker/broker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "app/protocol/link.h"
#include "app/store/inbox/inbox.h"
#include "base/fs.h"
#include "base/thread.h"

enum broker_phase { NOTHING_ALLOWED, INBOX_CLOSED, INBOX_OPEN, CERTIFICATE_ONLY };

/* One link, and its thread's state. */
struct broker_line {
    const struct settings *settings;
    struct broker_links links;
    int fd;
    enum broker_phase phase;
    struct error breach;

    struct inbox *inbox;
    struct broker_delivery *deliveries;
    size_t count;
    char *bodies;
    size_t capacity;
};

static bool open_inbox(struct broker_line *line, struct buf *answer, struct error *err)
{
    (void)answer;
    bool opened = inbox_open(line->settings, &line->inbox, err);
    line->phase = opened ? INBOX_OPEN : NOTHING_ALLOWED;
    return opened;
}

static bool receive_deliveries(struct broker_line *line, struct span list, struct error *err)
{
    size_t bytes = 0;
    free(TAKE(line->deliveries));
    if (!broker_list_parse(list, &line->deliveries, &line->count, &bytes, err))
        return false;
    if (bytes >= line->capacity) {
        free(line->bodies);
        line->capacity = bytes + 1;
        line->bodies = xcalloc(line->capacity, 1);
    }
    memcpy(line->bodies, line->links.bodies, bytes);
    return true;
}

static bool store(struct broker_line *line, struct buf *answer, struct error *err)
{
    AUTO_FREE struct inbox_entry *entries = xcalloc(line->count + 1, sizeof *entries);
    const char *body = line->bodies;
    for (size_t i = 0; i < line->count; i++) {
        const struct broker_delivery *d = &line->deliveries[i];
        entries[i] = (struct inbox_entry){.id = d->id,
                                          .event = d->event,
                                          .is_form = d->is_form,
                                          .body = span_bytes(body, d->size)};
        body += d->size;
    }
    bool stored = inbox_add(line->inbox, entries, line->count, err);
    for (size_t i = 0; i < line->count; i++)
        buf_add_byte(answer, (char)entries[i].repeat);
    if (line->capacity > BROKER_KEPT_BYTES) {
        free(TAKE(line->bodies));
        line->capacity = 0;
    }
    return stored;
}

static bool prune(struct broker_line *line, struct buf *answer, struct error *err)
{
    bool more = false;
    bool pruned = inbox_prune(line->inbox, &more, err);
    buf_add_byte(answer, (char)more);
    return pruned;
}

static bool probe(struct broker_line *line, struct buf *answer, struct error *err)
{
    (void)answer;
    return inbox_probe(line->inbox, err);
}

static bool read_chain(struct broker_line *line, struct buf *answer, struct error *err)
{
    const char *path = NULL;
    return settings_require(line->settings, "TLS_CERT", &path, err) && fs_read(path, answer, err);
}

static bool read_key(struct broker_line *line, struct buf *answer, struct error *err)
{
    const char *path = NULL;
    return settings_require(line->settings, "TLS_KEY", &path, err) && fs_read(path, answer, err);
}

/* A failure of `receive` is the web process's fault. One of `handle` is its answer. */
static const struct {
    enum broker_phase phase;
    bool (*handle)(struct broker_line *line, struct buf *answer, struct error *err);
    bool (*receive)(struct broker_line *line, struct span body, struct error *err);
} allowed[] = {
    [BROKER_OPEN_INBOX] = {INBOX_CLOSED, open_inbox, NULL},
    [BROKER_STORE] = {INBOX_OPEN, store, receive_deliveries},
    [BROKER_PRUNE] = {INBOX_OPEN, prune, NULL},
    [BROKER_PROBE] = {INBOX_OPEN, probe, NULL},
    [BROKER_READ_CHAIN] = {CERTIFICATE_ONLY, read_chain, NULL},
    [BROKER_READ_KEY] = {CERTIFICATE_ONLY, read_key, NULL},
};

static bool answer_next(struct broker_line *line, struct error *err)
{
    AUTO_BUF body = BUF_INIT(BROKER_LIST_MAX_BYTES);
    uint32_t type = 0;
    if (!frame_read(line->fd, DEADLINE_NEVER, &type, &body, err))
        return false;
    if (type >= ARRAY_LEN(allowed) || allowed[type].phase != line->phase)
        return error_set(err, ERR_PROTOCOL, "request %" PRIu32 " is not allowed now", type);
    if (allowed[type].receive == NULL && body.len > 0)
        return error_set(err, ERR_PROTOCOL, "request %" PRIu32 " takes no body", type);
    if (allowed[type].receive != NULL && !allowed[type].receive(line, buf_span(&body), err))
        return false;

    AUTO_BUF answer = BUF_INIT(BROKER_FILE_MAX_BYTES);
    struct error failure = {0};
    bool done = allowed[type].handle(line, &answer, &failure);
    return link_answer(line->fd, buf_span(&answer), done ? NULL : &failure, err);
}

static void *serve_line(void *context)
{
    struct broker_line *line = context;
    struct error err = {0};
    while (answer_next(line, &err))
        continue;
    if (err.kind != ERR_CLOSED)
        line->breach = err;

    /* The other line ends with this one. */
    shutdown(line->links.inbox, SHUT_RDWR);
    shutdown(line->links.certificate, SHUT_RDWR);
    inbox_free(line->inbox);
    free(line->deliveries);
    free(line->bodies);
    return NULL;
}

bool broker_serve(const struct settings *settings, struct broker_links links, bool stores,
                  struct error *err)
{
    struct broker_line inbox = {.settings = settings,
                                .links = links,
                                .fd = links.inbox,
                                .phase = stores ? INBOX_CLOSED : NOTHING_ALLOWED};
    struct broker_line certificate = {
        .settings = settings, .links = links, .fd = links.certificate, .phase = CERTIFICATE_ONLY};
    pthread_t thread;
    if (!thread_start(serve_line, &certificate, &thread, err))
        return false;
    serve_line(&inbox);
    pthread_join(thread, NULL);

    const struct error *breach =
        inbox.breach.kind != ERR_NONE ? &inbox.breach : &certificate.breach;
    if (breach->kind == ERR_NONE)
        return true;
    return error_set(err, ERR_PROTOCOL, "the web process broke the rules: %s", breach->message);
}
