#include "app/cli/show/summary.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"

static void put_time(json_t *summary, const char *key, int64_t unix_ms)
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
    static const char *const options[][2] = {
        {"--repo", "source.url"}, {"--base", "base_tip"}, {"--head", "head"}};
    if (run->kind != RUN_REVIEW && run->kind != RUN_MERGE)
        return;
    AUTO_BUF command = BUF_INIT(64 * KIB);
    buf_add_str(&command, "glovebox review");
    for (size_t i = 0; i < ARRAY_LEN(options); i++) {
        const char *value = json_str_at(run->request, options[i][1]);
        if (value == NULL)
            return;
        buf_addf(&command, " %s ", options[i][0]);
        text_add_shell_word(&command, span_of(value));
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
    put_if_any(summary, "title", json_str_at(run->request, "pull.title"));
    put_if_any(summary, "asked", json_str_at(run->orders, "text"));
    put_if_any(summary, "head", run->head);
    put_if_any(summary, "delivery", run->delivery);
    put_time(summary, "created", run->created_ms);
    put_time(summary, "started", run->started_ms);
    put_time(summary, "finished", run->finished_ms);
    if (run->started_ms > 0) {
        int64_t end_ms = run->finished_ms > 0 ? run->finished_ms : clock_unix_ms();
        json_put_int(summary, "duration_ms", MAX_OF(end_ms - run->started_ms, 0));
    }
    json_put_int(summary, "input_tokens", run->input_tokens);
    json_put_int(summary, "output_tokens", run->output_tokens);
    put_if_any(summary, "error", run->error);
    put_repeat_command(summary, run);
    if (run->report != NULL)
        json_put(summary, "report", json_incref(run->report));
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

json_t *summary_commands_of(const json_t *report, const json_t *vm)
{
    const json_t *commands = json_at(report, "commands");
    json_t *own = json_array();
    for (size_t i = 0; i < json_array_size(commands); i++) {
        json_t *command = json_array_get(commands, i);
        if (json_equal(json_object_get(command, "vm"), json_object_get(vm, "id")))
            json_array_append(own, command);
    }
    return own;
}

static void add_tokens(struct buf *out, const json_t *summary)
{
    int64_t input = json_int_at(summary, "input_tokens", 0);
    int64_t output = json_int_at(summary, "output_tokens", 0);
    int64_t cached = json_int_at(summary, "report.usage.cached_tokens", 0);
    const json_t *cost = json_at(summary, "report.usage.cost_usd");
    if (input == 0 && output == 0)
        return;
    buf_addf(out, "%s in", label_number(input).text);
    if (cached > 0)
        buf_addf(out, " (%s cached)", label_number(cached).text);
    buf_addf(out, ", %s out", label_number(output).text);
    if (json_is_number(cost))
        buf_addf(out, ", $%.2f", json_number_value(cost));
}

void summary_each_fact(const json_t *summary,
                       void (*show)(void *context, const char *name, struct span value),
                       void *context)
{
    static const char *const texts[][2] = {
        {"Run", "id"},
        {"Kind", "kind"},
        {"Title", "title"},
        {"Asked", "asked"},
        {"Head", "head"},
        {"Merge base", "report.base"},
        {"Delivery", "delivery"},
        {"Created", "created"},
        {"Model", "report.model"},
        {"Held back by", "report.skipped"},
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        if (json_span_at(summary, texts[i][1]).len > 0)
            show(context, texts[i][0], json_span_at(summary, texts[i][1]));
    }
    AUTO_BUF tokens = BUF_INIT(KIB);
    add_tokens(&tokens, summary);
    if (tokens.len > 0)
        show(context, "Tokens", buf_span(&tokens));
    struct label duration = label_duration(json_int_at(summary, "duration_ms", 0));
    if (json_at(summary, "duration_ms") != NULL)
        show(context, "Time", span_of(duration.text));
}
