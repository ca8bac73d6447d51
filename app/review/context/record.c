#include "app/review/context/record.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/thread.h"

#define MAX_LINE_BYTES (2 * KIB)
#define MAX_NOTES 100
#define MAX_VMS 2000
#define MAX_COMMANDS 1000

/* For each command while the total lasts, and for each one after that. */
#define OUTPUT_BYTES (16 * KIB)
#define OUTPUT_TOTAL_BYTES (2 * MIB)
#define OUTPUT_SPARING_BYTES 256

struct record {
    pthread_mutex_t lock;
    void (*send)(void *context, const json_t *message);
    void *context;
    int64_t began_ms;
    bool partial;
    struct strlist notes;
    json_t *vms;
    json_t *commands;
    size_t output_bytes;
};

struct record *record_new(void (*send)(void *context, const json_t *message), void *context)
{
    struct record *record = xcalloc(1, sizeof *record);
    *record = (struct record){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .send = send,
        .context = context,
        .began_ms = clock_monotonic_ms(),
        .vms = json_array(),
        .commands = json_array(),
    };
    return record;
}

void record_free(struct record *record)
{
    if (record == NULL)
        return;
    strlist_release(&record->notes);
    json_decref(record->vms);
    json_decref(record->commands);
    free(record);
}

/* Milliseconds since the review began. */
static int64_t elapsed_ms(const struct record *record)
{
    return clock_monotonic_ms() - record->began_ms;
}

PRINTF(1, 0) static char *format_line(const char *fmt, va_list ap)
{
    AUTO_BUF raw = BUF_INIT(16 * MIB);
    buf_vaddf(&raw, fmt, ap);
    AUTO_BUF line = BUF_INIT(3 * MAX_LINE_BYTES + 3);
    text_add_line(&line, text_head(buf_span(&raw), MAX_LINE_BYTES));
    buf_add_str(&line, raw.len > MAX_LINE_BYTES ? "..." : "");
    return buf_take(&line);
}

static void send_message(struct record *record, const char *type, json_t *message)
{
    json_put_str(message, "type", type);
    LOCKED(&record->lock);
    record->send(record->context, message);
}

void record_progress(struct record *record, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    AUTO_FREE char *text = format_line(fmt, ap);
    va_end(ap);
    AUTO_JSON message = json_object();
    json_put_str(message, "text", text);
    send_message(record, "progress", message);
}

void record_spend(struct record *record, int64_t input_tokens, int64_t output_tokens)
{
    AUTO_JSON message = json_object();
    json_put_int(message, "input_tokens", input_tokens);
    json_put_int(message, "output_tokens", output_tokens);
    send_message(record, "spend", message);
}

void record_started(struct record *record)
{
    AUTO_JSON message = json_object();
    send_message(record, "started", message);
}

PRINTF(3, 0) static void add_note(struct record *record, bool skipped, const char *fmt, va_list ap)
{
    AUTO_FREE char *text = format_line(fmt, ap);
    LOCKED(&record->lock);
    record->partial = record->partial || skipped;
    if (record->notes.len <= MAX_NOTES && !strlist_has(&record->notes, text))
        strlist_add(&record->notes,
                    record->notes.len < MAX_NOTES ? text : "Further notes were left out.");
}

void record_note(struct record *record, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    add_note(record, false, fmt, ap);
    va_end(ap);
}

void record_skipped(struct record *record, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    add_note(record, true, fmt, ap);
    va_end(ap);
}

void record_vm_started(struct record *record, const char *id, const char *purpose)
{
    LOCKED(&record->lock);
    if (json_array_size(record->vms) == MAX_VMS)
        return;
    json_t *vm = json_object();
    json_put_str(vm, "id", id);
    json_put_str(vm, "purpose", purpose);
    json_put_int(vm, "start_ms", elapsed_ms(record));
    json_array_append_new(record->vms, vm);
}

void record_vm_ended(struct record *record, const char *id)
{
    LOCKED(&record->lock);
    for (size_t i = 0; i < json_array_size(record->vms); i++) {
        json_t *vm = json_array_get(record->vms, i);
        if (json_is_at(vm, "id", id))
            json_put_int(vm, "end_ms", elapsed_ms(record));
    }
}

static json_t *clipped(struct record *record, struct span text)
{
    AUTO_BUF kept = BUF_INIT(OUTPUT_BYTES);
    text_add_clipped(&kept, text,
                     record->output_bytes < OUTPUT_TOTAL_BYTES ? OUTPUT_BYTES
                                                               : OUTPUT_SPARING_BYTES);
    record->output_bytes += kept.len;
    return json_text(buf_span(&kept));
}

void record_command(struct record *record, const char *vm, const char *command,
                    const struct vm_result *result, const struct error *vm_error)
{
    LOCKED(&record->lock);
    if (json_array_size(record->commands) == MAX_COMMANDS)
        return;
    json_t *entry = json_object();
    json_put_str(entry, "vm", vm);
    json_put(entry, "command", clipped(record, span_of(command)));
    json_put_int(entry, "start_ms", MAX_OF(elapsed_ms(record) - result->duration_ms, 0));
    json_put_int(entry, "duration_ms", result->duration_ms);
    json_put_int(entry, "exit_code", vm_error == NULL ? result->exit_code : -1);
    json_put_bool(entry, "timed_out", result->timed_out);
    if (vm_error != NULL)
        json_put_str(entry, "vm_error", vm_error->message);
    json_put(entry, "output", clipped(record, buf_span(&result->output)));
    json_array_append_new(record->commands, entry);
}

void record_report(struct record *record, json_t *report)
{
    LOCKED(&record->lock);
    json_put_str(report, "status", record->partial ? "partial" : "completed");
    json_put(report, "notes", json_from_strlist(&record->notes));
    json_put(report, "vms", json_incref(record->vms));
    json_put(report, "commands", json_incref(record->commands));
    json_put_int(report, "duration_ms", elapsed_ms(record));
}
