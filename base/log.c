#include "base/log.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/deadline.h"
#include "base/text.h"

#define MESSAGE_MAX (2 * KIB)
#define ID_SIZE 72

/* Anything shorter would blank out ordinary words. */
#define SECRET_MIN_LEN 8

/* The first come from the settings and never expire. Tokens follow without end. */
#define SECRETS_LASTING 32
#define SECRETS_RECENT 64

static const char *log_role;
static enum log_level log_least = LOG_LEVEL_WARN;

struct ids {
    char delivery[ID_SIZE];
    char run[ID_SIZE];
};

static struct ids process_ids;
static _Thread_local struct ids thread_ids;

/* Enough to know a secret by, so that the log is not one more place that holds it. */
struct hidden_secret {
    char first;
    size_t len;
    uint64_t hash;
};

static pthread_mutex_t secrets_lock = PTHREAD_MUTEX_INITIALIZER;
static struct hidden_secret secrets[SECRETS_LASTING + SECRETS_RECENT];
static size_t secrets_added;

void log_init(const char *role, enum log_level least)
{
    log_role = role;
    log_least = least;
}

static void set_ids(struct ids *ids, const char *delivery, const char *run)
{
    snprintf(ids->delivery, sizeof ids->delivery, "%s", delivery == NULL ? "" : delivery);
    snprintf(ids->run, sizeof ids->run, "%s", run == NULL ? "" : run);
}

void log_set_ids(const char *delivery, const char *run)
{
    set_ids(&thread_ids, delivery, run);
}

void log_set_process_ids(const char *delivery, const char *run)
{
    set_ids(&process_ids, delivery, run);
}

/* FNV-1a. A collision only blanks out too much. */
static uint64_t hash_of(const char *bytes, size_t len)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < len; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

void log_hide(const char *secret)
{
    if (secret == NULL || strlen(secret) < SECRET_MIN_LEN)
        return;
    pthread_mutex_lock(&secrets_lock);
    size_t n = secrets_added++;
    size_t slot =
        n < SECRETS_LASTING ? n : SECRETS_LASTING + (n - SECRETS_LASTING) % SECRETS_RECENT;
    size_t len = strlen(secret);
    secrets[slot] = (struct hidden_secret){secret[0], len, hash_of(secret, len)};
    pthread_mutex_unlock(&secrets_lock);
}

static void blank_secrets(struct buf *message)
{
    pthread_mutex_lock(&secrets_lock);
    for (size_t i = 0; i < MIN_OF(secrets_added, ARRAY_LEN(secrets)); i++) {
        const struct hidden_secret *secret = &secrets[i];
        for (size_t at = 0; at + secret->len <= message->len; at++) {
            char *text = message->data + at;
            if (*text == secret->first && hash_of(text, secret->len) == secret->hash)
                memset(text, '*', secret->len);
        }
    }
    pthread_mutex_unlock(&secrets_lock);
}

static void add_field(struct buf *line, const char *key, struct span value)
{
    if (value.len == 0)
        return;
    buf_addf(line, " %s=", key);
    if (text_is_name(value, "-_./")) {
        buf_add(line, value);
        return;
    }
    AUTO_BUF safe = BUF_INIT(value.len * 3);
    text_add_line(&safe, value);
    buf_add_byte(line, '"');
    for (size_t i = 0; i < safe.len; i++) {
        if (safe.data[i] == '"' || safe.data[i] == '\\')
            buf_add_byte(line, '\\');
        buf_add_byte(line, safe.data[i]);
    }
    buf_add_byte(line, '"');
}

static void add_event(struct buf *line, enum log_level level, struct span message)
{
    static const char *const level_names[] = {"debug", "info", "warn", "error"};
    int64_t now_ms = clock_unix_ms();
    time_t seconds = now_ms / SECOND_MS;
    struct tm utc;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    buf_addf(line, "time=%s.%03dZ level=%s role=%s", stamp, (int)(now_ms % SECOND_MS),
             level_names[level], log_role);
    const struct ids *ids =
        thread_ids.delivery[0] || thread_ids.run[0] ? &thread_ids : &process_ids;
    add_field(line, "delivery", span_of(ids->delivery));
    add_field(line, "run", span_of(ids->run));
    add_field(line, "msg", message);
}

void log_at(enum log_level level, const char *fmt, ...)
{
    if (level < log_least)
        return;
    AUTO_BUF message = BUF_INIT(MIB);
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&message, fmt, ap);
    va_end(ap);
    blank_secrets(&message);

    struct span shown = text_head(buf_span(&message), MESSAGE_MAX);
    AUTO_BUF line = BUF_INIT(MESSAGE_MAX * 8);
    if (log_role == NULL) {
        buf_add_str(&line, "glovebox: ");
        text_add_line(&line, shown);
    } else {
        add_event(&line, level, shown);
    }
    buf_add_byte(&line, '\n');
    fputs(buf_str(&line), stderr);
}
