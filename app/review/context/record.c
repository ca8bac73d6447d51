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
    void (*send)(void *context, const struct message *message);
    void *context;
    int64_t began_ms;
    bool partial;
    struct deadline retry_at;
    struct strlist notes;
    struct strlist advice; /* some of the notes */
    struct vm_log *vms;
    size_t vm_count;
    struct command_log *commands;
    size_t command_count;
    size_t output_bytes;
};

struct record *record_new(void (*send)(void *context, const struct message *message), void *context)
{
    struct record *record = xcalloc(1, sizeof *record);
    *record = (struct record){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .send = send,
        .context = context,
        .began_ms = clock_monotonic_ms(),

    };
    return record;
}

void record_free(struct record *record)
{
    if (record == NULL)
        return;
    strlist_release(&record->notes);
    strlist_release(&record->advice);
    for (size_t i = 0; i < record->vm_count; i++)
        codec_release(&vm_log_shape, &record->vms[i]);
    for (size_t i = 0; i < record->command_count; i++)
        codec_release(&command_log_shape, &record->commands[i]);
    free(record->vms);
    free(record->commands);
    free(record);
}

void record_waited(struct record *record, int64_t ms)
{
    record->began_ms -= ms;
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

static void send_message(struct record *record, struct message message)
{
    LOCKED(&record->lock);
    record->send(record->context, &message);
}

void record_progress(struct record *record, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    AUTO_FREE char *text = format_line(fmt, ap);
    va_end(ap);
    send_message(record, (struct message){.type = MESSAGE_PROGRESS, .text = text});
}

void record_broken(struct record *record, const char *check)
{
    AUTO_FREE char *text = codec_text(text_head(span_of(check), MAX_LINE_BYTES));
    send_message(record, (struct message){.type = MESSAGE_BROKEN, .text = text});
}

void record_spend(struct record *record, int64_t input_tokens, int64_t output_tokens)
{
    send_message(record,
                 (struct message){.type = MESSAGE_SPEND,
                                  .input_tokens = MIN_OF(input_tokens, MESSAGE_MAX_SPEND),
                                  .output_tokens = MIN_OF(output_tokens, MESSAGE_MAX_SPEND)});
}

void record_started(struct record *record)
{
    send_message(record, (struct message){.type = MESSAGE_STARTED});
}

void record_fetched(struct record *record)
{
    send_message(record, (struct message){.type = MESSAGE_FETCHED});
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

void record_advice(struct record *record, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    AUTO_FREE char *text = format_line(fmt, ap);
    va_end(ap);
    LOCKED(&record->lock);
    if (record->advice.len == MAX_NOTES / 2 || record->notes.len >= MAX_NOTES)
        return;
    strlist_add_once(&record->advice, text);
    strlist_add_once(&record->notes, text);
}

void record_skipped(struct record *record, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    add_note(record, true, fmt, ap);
    va_end(ap);
}

void record_partial(struct record *record)
{
    LOCKED(&record->lock);
    record->partial = true;
}

void record_retry_at(struct record *record, struct deadline at)
{
    LOCKED(&record->lock);
    record->retry_at.at_ms = MAX_OF(record->retry_at.at_ms, at.at_ms);
}

struct deadline record_retry_deadline(struct record *record)
{
    LOCKED(&record->lock);
    return record->retry_at;
}

void record_vm_started(struct record *record, const char *id, const char *purpose)
{
    LOCKED(&record->lock);
    if (record->vm_count == MAX_VMS)
        return;
    *ARRAY_PUSH(record->vms, record->vm_count) = (struct vm_log){
        .id = xstrdup(id),
        .purpose = xstrdup(purpose),
        .start_ms = elapsed_ms(record),
    };
}

void record_vm_ended(struct record *record, const char *id)
{
    LOCKED(&record->lock);
    for (size_t i = 0; i < record->vm_count; i++) {
        if (span_is(span_of(record->vms[i].id), id))
            record->vms[i].end_ms = elapsed_ms(record);
    }
}

static char *clipped(struct record *record, struct span text)
{
    AUTO_BUF kept = BUF_INIT(OUTPUT_BYTES);
    text_add_clipped(&kept, text,
                     record->output_bytes < OUTPUT_TOTAL_BYTES ? OUTPUT_BYTES
                                                               : OUTPUT_SPARING_BYTES);
    record->output_bytes += kept.len;
    return codec_text(buf_span(&kept));
}

void record_command(struct record *record, const char *vm, const char *command,
                    const struct vm_result *result, const struct error *vm_error)
{
    LOCKED(&record->lock);
    if (record->command_count == MAX_COMMANDS)
        return;
    *ARRAY_PUSH(record->commands, record->command_count) = (struct command_log){
        .vm = xstrdup(vm),
        .command = clipped(record, span_of(command)),
        .start_ms = MAX_OF(elapsed_ms(record) - result->duration_ms, 0),
        .duration_ms = result->duration_ms,
        .exit_code = vm_error == NULL ? result->exit_code : -1,
        .timed_out = result->timed_out,
        .vm_error = vm_error == NULL ? NULL : xstrdup(vm_error->message),
        .output = clipped(record, buf_span(&result->output)),
    };
}

void record_report(struct record *record, struct report *report)
{
    LOCKED(&record->lock);
    report->status = record->partial ? REPORT_PARTIAL : REPORT_COMPLETED;
    for (size_t i = 0; i < record->notes.len; i++)
        strlist_add(&report->notes, record->notes.items[i]);
    for (size_t i = 0; i < record->advice.len; i++)
        strlist_add(&report->advice, record->advice.items[i]);
    report->retry_after_ms = deadline_left_ms(record->retry_at);
    report->has_activity = true;
    report->duration_ms = elapsed_ms(record);
    report->vms = TAKE(record->vms);
    report->vm_count = record->vm_count;
    report->commands = TAKE(record->commands);
    report->command_count = record->command_count;
    record->vm_count = record->command_count = 0;
}
