#include "app/review/checks/describe.h"

#include "base/text.h"

#define MAX_TEXT_BYTES MIB
#define MAX_OUTPUT_BYTES (6 * KIB)
#define MAX_VALUE_BYTES 600
#define MAX_TESTS 15

static void add_value(struct buf *out, const char *before, const json_t *object, const char *key)
{
    buf_add_str(out, before);
    text_add_line(out, text_head(json_span_at(object, key), MAX_VALUE_BYTES));
}

static void add_steps(const json_t *report, struct buf *out)
{
    size_t i = 0;
    const json_t *step = NULL;
    json_array_foreach (json_at(report, "steps"), i, step) {
        if (!json_is_at(step, "side", "head"))
            continue;
        add_value(out, "Step ", step, "name");
        buf_addf(out, " exited %lld on head", (long long)json_int_at(step, "exit_code", 0));
        add_value(out, ". Command: ", step, "command");
        buf_add_byte(out, '\n');
    }
}

static void add_check(const json_t *check, struct buf *out)
{
    add_value(out, "Check ", check, "name");
    add_value(out, ": ", check, "summary");
    add_value(out, ". Command: ", check, "command");
    buf_add_byte(out, '\n');
    const char *verdict = NULL;
    const json_t *names = NULL;
    json_object_foreach (json_at(check, "tests"), verdict, names) {
        for (size_t i = 0; i < MIN_OF(json_array_size(names), MAX_TESTS); i++)
            buf_addf(out, "  %s: %s\n", verdict, json_string_value(json_array_get(names, i)));
    }
}

static void add_observations(const json_t *report, struct buf *out)
{
    size_t i = 0;
    const json_t *item = NULL;
    if (json_at(report, "new_tests") != NULL)
        buf_addf(out, "%s\n", json_str_at(report, "new_tests.summary"));
    json_array_foreach (json_at(report, "refused_egress"), i, item) {
        add_value(out, "The sandbox refused a connection to ", item, "host");
        buf_add_str(out, json_true_at(item, "on_base_too") ? ", on base too.\n" : ".\n");
    }
    json_array_foreach (json_at(report, "findings"), i, item) {
        add_value(out, "Already reported, so do not repeat it: ", item, "title");
        buf_add_byte(out, '\n');
    }
}

/* Indented, so that no line of it can pass for one of ours. */
static void add_output(const json_t *check, struct buf *out)
{
    if (json_int_at(check, "head.failures", 0) == 0)
        return;
    AUTO_BUF clipped = BUF_INIT(MAX_OUTPUT_BYTES);
    AUTO_BUF printable = BUF_INIT(3 * MAX_OUTPUT_BYTES);
    text_add_clipped(&clipped, json_span_at(check, "head.output"), MAX_OUTPUT_BYTES);
    text_add_printable(&printable, buf_span(&clipped));
    add_value(out, "\nOutput of ", check, "name");
    buf_add_str(out, " on head:\n");
    struct span rest = buf_span(&printable);
    for (struct span line; span_take_line(&rest, &line);)
        buf_addf(out, "    %.*s\n", SPAN_ARG(line));
}

void describe_evidence(const json_t *report, const struct strlist *gaps, struct buf *out)
{
    AUTO_BUF text = BUF_INIT(MAX_TEXT_BYTES);
    for (size_t i = 0; i < gaps->len; i++) {
        text_add_line(&text, span_of(gaps->items[i]));
        buf_add_byte(&text, '\n');
    }
    add_steps(report, &text);
    size_t i = 0;
    const json_t *check = NULL;
    json_array_foreach (json_at(report, "checks"), i, check)
        add_check(check, &text);
    add_observations(report, &text);
    json_array_foreach (json_at(report, "checks"), i, check)
        add_output(check, &text);

    static const char cut[] = "\n[the rest is cut]\n";
    size_t room = out->limit - out->len;
    if (text.len <= room) {
        buf_add(out, buf_span(&text));
    } else if (room >= sizeof cut) {
        buf_add(out, text_head(buf_span(&text), room - sizeof cut));
        buf_add_str(out, cut);
    }
}
