#include "app/cli/show/summary.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"

void summary_put_time(json_t *summary, const char *key, int64_t unix_ms)
{
    time_t seconds = unix_ms / SECOND_MS;
    struct tm utc;
    char text[32];
    if (unix_ms > 0 && gmtime_r(&seconds, &utc) != NULL &&
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &utc) > 0)
        json_put_str(summary, key, text);
}

static void put_if_any(json_t *summary, const char *key, const char *text)
{
    if (text != NULL && text[0] != '\0')
        json_put(summary, key, json_text(span_of(text)));
}

static void put_repeat_command(json_t *summary, const struct run *run)
{
    const struct review_request *request = run->request;
    if (request == NULL || request->kind != REQUEST_REVIEW)
        return;
    const char *const options[][2] = {
        {"--repo", request->source.url}, {"--base", request->base_tip}, {"--head", request->head}};
    AUTO_BUF command = BUF_INIT(64 * KIB);
    buf_add_str(&command, "glovebox review");
    for (size_t i = 0; i < ARRAY_LEN(options); i++) {
        buf_addf(&command, " %s ", options[i][0]);
        text_add_shell_word(&command, span_of(options[i][1]));
    }
    if (!command.overflowed)
        put_if_any(summary, "repeat", buf_str(&command));
}

json_t *summary_of(const struct run *run)
{
    json_t *summary = json_object();
    json_put_str(summary, "id", run->id);
    json_put_str(summary, "kind", run_kind_name(run->kind));
    json_put_str(summary, "status", run_state_name(run->state));
    put_if_any(summary, "repository", run->repository);
    if (run->pull_number > 0)
        json_put_int(summary, "pull", run->pull_number);
    if (run->request != NULL && run->request->pull != NULL)
        put_if_any(summary, "title", run->request->pull->title);
    put_if_any(summary, "asked", run->spec.text);
    put_if_any(summary, "head", run->head);
    put_if_any(summary, "delivery", run->delivery);
    summary_put_time(summary, "created", run->created_ms);
    summary_put_time(summary, "started", run->started_ms);
    summary_put_time(summary, "finished", run->finished_ms);
    if (run->started_ms > 0) {
        int64_t end_ms = run->finished_ms > 0 ? run->finished_ms : clock_unix_ms();
        json_put_int(summary, "duration_ms", MAX_OF(end_ms - run->started_ms, 0));
    }
    json_put_int(summary, "input_tokens", run->input_tokens);
    json_put_int(summary, "output_tokens", run->output_tokens);
    put_if_any(summary, "error", run->error);
    put_if_any(summary, "unreadable", run->unreadable);
    put_repeat_command(summary, run);
    if (run->report != NULL)
        json_put(summary, "report", codec_encode(&report_shape, run->report));
    return summary;
}

struct label label_duration(int64_t ms)
{
    struct label label;
    if (ms < SECOND_MS)
        snprintf(label.text, sizeof label.text, "%" PRId64 " ms", MAX_OF(ms, 0));
    else if (ms < MINUTE_MS)
        snprintf(label.text, sizeof label.text, "%.1f s", (double)ms / SECOND_MS);
    else
        snprintf(label.text, sizeof label.text, "%" PRId64 " min %" PRId64 " s", ms / MINUTE_MS,
                 ms % MINUTE_MS / SECOND_MS);
    return label;
}

struct label label_number(int64_t number)
{
    char digits[24];
    struct label label = {0};
    int count = snprintf(digits, sizeof digits, "%" PRId64, MAX_OF(number, 0));
    for (int from = 0, to = 0; from < count; from++) {
        if (from > 0 && (count - from) % 3 == 0)
            label.text[to++] = ',';
        label.text[to++] = digits[from];
    }
    return label;
}

void summary_add_subject(struct buf *out, const json_t *summary)
{
    struct span repository = json_span_at(summary, "repository");
    text_add_line(out, repository.len > 0 ? repository : span_of("-"));
    if (json_at(summary, "pull") != NULL)
        buf_addf(out, "#%" PRId64, json_int_at(summary, "pull", 0));
}

void summary_add_value(struct buf *out, const json_t *value)
{
    if (json_is_string(value))
        buf_add(out, span_bytes(json_string_value(value), json_string_length(value)));
    else if (value != NULL)
        json_add_to_buf(out, value);
}

bool summary_ran_in(const struct command_log *command, const struct vm_log *vm)
{
    return span_is(span_of(command->vm), vm->id);
}

int64_t summary_vm_end_ms(const struct vm_log *vm, const struct report *report)
{
    return vm->end_ms != 0 ? vm->end_ms : report->duration_ms;
}

static void add_tokens(struct buf *out, const json_t *summary, const struct token_usage *usage)
{
    int64_t input = json_int_at(summary, "input_tokens", 0);
    int64_t output = json_int_at(summary, "output_tokens", 0);
    int64_t cached = usage->cached_tokens;
    if (input == 0 && output == 0)
        return;
    buf_addf(out, "%s in", label_number(input).text);
    if (cached > 0)
        buf_addf(out, " (%s cached)", label_number(cached).text);
    buf_addf(out, ", %s out", label_number(output).text);
    if (usage->has_cost)
        buf_addf(out, ", $%.2f", usage->cost_usd);
}

void summary_each_fact(const json_t *summary, const struct report *report,
                       void (*show)(void *context, const char *name, struct span value),
                       void *context)
{
    const char *const texts[][2] = {
        {"Run", json_str_at(summary, "id")},
        {"Kind", json_str_at(summary, "kind")},
        {"Title", json_str_at(summary, "title")},
        {"Asked", json_str_at(summary, "asked")},
        {"Head", json_str_at(summary, "head")},
        {"Merge base", report->base},
        {"Delivery", json_str_at(summary, "delivery")},
        {"Created", json_str_at(summary, "created")},
        {"Model", report->model},
        {"Held back by", skip_reason_names[report->skipped]},
        {"Damaged", json_str_at(summary, "unreadable")},
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        if (span_of(texts[i][1]).len > 0)
            show(context, texts[i][0], span_of(texts[i][1]));
    }
    AUTO_BUF tokens = BUF_INIT(KIB);
    add_tokens(&tokens, summary, &report->usage);
    if (tokens.len > 0)
        show(context, "Tokens", buf_span(&tokens));
    struct label duration = label_duration(json_int_at(summary, "duration_ms", 0));
    if (json_at(summary, "duration_ms") != NULL)
        show(context, "Time", span_of(duration.text));
}
